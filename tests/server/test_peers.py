"""Other people's clients against the server: Akismet's, and one made from the OpenAPI document."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from streamfilter.server.akismet import HELP_HEADER, THANKS
from tests.server.web import STRANGE, missing, wait_for_counts
from tests.support.site import HAM, SPAM

DIRECT = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}

# This client sends its key only as the first part of the host name. Every name is made loopback.
SCRIPT = """
const dns = require("dns"), lookup = dns.lookup, { promisify } = require("util");
dns.lookup = (name, options, done) => lookup("127.0.0.1", options, done);
const [port, apiKey, ham, spam, strange] = process.argv.slice(1);
const client = (apiKey) =>
  require("akismet").client({ blog: "https://blog.example", host: "localhost", port, apiKey });
const call = (method, key, ...given) => promisify(client(key)[method]).apply(client(key), given);
const send = (method, text) =>
  call(method, apiKey, { user_ip: "192.0.2.1", comment_content: text });
(async () => {
  const answers = [await call("verifyKey", apiKey), await call("verifyKey", "wrong")];
  for (const text of [ham, spam, strange]) answers.push(await send("checkComment", text));
  for (const method of ["submitSpam", "submitHam"]) {
    await send(method, strange);
    answers.push(await send("checkComment", strange));
  }
  console.log(JSON.stringify(answers));
})();
"""


def node(*arguments):
    command = ["node", "-e", *map(str, arguments)]
    return subprocess.run(command, env=DIRECT, capture_output=True, text=True, timeout=120)


def test_the_akismet_client_from_npm(web):
    if not shutil.which("node") or node("require('akismet')").returncode:
        missing("node, with the package akismet on NODE_PATH")
    done = node(SCRIPT, web.port, web.token("blog", "plugin").secret, HAM, SPAM, STRANGE)
    assert json.loads(done.stdout or "0") == [True, False, False, True, False, True, False], done
    said = [(each["label"], each["source"]) for each in web.site.entries("feedback")]
    assert said == [("spam", "blog"), ("ham", "blog")]


def test_akismet_with_the_key_in_the_form(web):
    def post(path, key, **form):
        return web.nobody.post(f"/1.1/{path}", data={"api_key": key, **form})

    plugin, producer = (web.token(role, role).secret for role in ("plugin", "producer"))
    more = {"HTTP_COOKIE": "private", "comment_author": "Zoë"}
    assert post("comment-check", producer, comment_content=STRANGE, **more).text == "false"
    [group] = wait_for_counts(web.token("ann"), "unsure", [1])
    assert group["fields"] == {"text": STRANGE, "comment_author": "Zoë"}
    assert web.site.holders_of(producer) == web.site.holders_of("private") == []

    assert post("comment-check", plugin, comment_author="akismet-guaranteed-spam").text == "true"
    assert post("comment-check", plugin, comment_type="signup").text == "false"
    unknown = post("comment-check", "wrong", comment_content=SPAM)
    assert (unknown.status_code, unknown.text) == (401, "invalid")
    assert "tokens add" in unknown.headers[HELP_HEADER]
    assert post("submit-spam", producer, comment_content=SPAM).status_code == 403
    assert post("submit-spam", plugin, comment_content=SPAM, is_test="1").text == THANKS
    assert web.site.entries("feedback") == []

    in_cp1251 = f"key={plugin}&blog_charset=windows-1251&comment_content=%EF%F0%E8%E2%E5%F2"
    assert web.nobody.post("/1.1/submit-ham", content=in_cp1251).text == THANKS
    assert web.site.entries("feedback")[0]["text"] == "привет"


def test_akismet_refuses_a_comment_that_is_no_form_rather_than_pass_it(web):
    plugin = web.token("blog", "plugin")
    for body in {"files": {"comment_content": (None, SPAM)}}, {"json": {"comment_content": SPAM}}:
        refused = plugin.post("/1.1/comment-check", **body)
        assert (refused.status_code, refused.text) == (400, "invalid")
        assert "urlencoded" in refused.headers[HELP_HEADER]


def test_schemathesis_finds_no_fault(web, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{web.url}/openapi.json"]
    command += "--checks", f"{checks},response_schema_conformance", "--seed", "1"
    command += "--max-examples", "25", "--phases", "examples,coverage,fuzzing"
    command += "--header", f"Authorization: Bearer {web.token('ann').secret}"
    done = subprocess.run(command, env=DIRECT, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert web.site.entries("verdicts")
    assert web.site.entries("receipts")
