"""The manual's examples run, and its links lead somewhere."""

import csv
import gzip
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from streamfilter.cli.commands.demo import SAMPLE
from streamfilter.store.connection.private import free_port
from tests.support.servers import eventually
from tests.support.site import Site

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "deploy/README.md"]
URL = "redis://localhost:6379/0"


def examples(page):
    """Python blocks, and the lines of shell blocks that use a filter and then end."""
    for language, block in re.findall(r"(?ms)^```(python|sh)\n(.*?)^```", page.read_text()):
        if language == "python":
            yield language, block
            continue
        for line in block.replace("\\\n", " ").splitlines():
            if re.match(r"redis-cli -u|streamfilter (?!worker|demo|serve)", line):
                yield language, line


def write_files(folder):
    """Those that the examples name, made from the demo's sample."""
    rows = [line.split("\t") for line in SAMPLE.read_text().splitlines()[1:]]

    def table(name, header, cells):
        with (gzip.open if name.endswith(".gz") else open)(folder / name, "wt") as file:
            csv.writer(file).writerows([header, *(cells(n, *row) for n, row in enumerate(rows))])

    table("messages.csv", ["label", "text"], lambda n, label, text: [label, text])
    table("export.csv.gz", ["Row", "Message", "Kind"], lambda n, label, text: [n, text, label])
    sizes = [f"{part}_{size}" for part in ("sepal", "petal") for size in ("length", "width")]
    table("iris.csv", ["label", "fold", *sizes], lambda n, label, text: [label, n % 4, *[n] * 4])
    shutil.copy(SAMPLE, folder / "SMSSpamCollection")
    for kind in "ham", "spam":
        (folder / f"{kind}.txt").write_text("".join(f"{t}\n" for y, t in rows if y == kind))
    more = {"subject": "hello", "recipients": 1, "country": "se"}
    mail = [json.dumps({"label": label, "body": text, **more}) for label, text in rows]
    (folder / "mail.jsonl").write_text("\n".join(mail))


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, server, tmp_path):
    if not shutil.which("redis-cli") and "redis-cli" in page.read_text():
        pytest.skip("needs redis-cli")
    write_files(tmp_path)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"STREAMFILTER_URL": server.url, "PATH": path}
    with Site(server.url, "streamfilter", tmp_path) as site:
        site.train().start()
        for language, code in examples(page):
            assert not re.search(rf'(Client|Worker)\((?!"{URL}")', code), "it must name its server"
            runner = [sys.executable, "-c"] if language == "python" else ["sh", "-c"]
            command = [*runner, code.replace(URL, server.url)]
            done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True)
            assert done.returncode == 0, (code, done.stderr)
            assert b"ERR" not in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_guides_javascript_client_works(own):
    if not shutil.which("node"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Node.js")
    [code] = re.findall(r"(?ms)^```js\n(.*?)^```", (ROOT / "docs/guide.md").read_text())
    own.train().start()
    port, token = str(free_port()), own.json("tokens", "add", "app", "--role", "producer")["token"]
    serve = [sys.executable, "-m", "streamfilter", "serve", "--url", own.url, "--name", own.name]
    server = own.enter_context(subprocess.Popen([*serve, "--port", port, "--timeout", "30"]))
    own.callback(server.kill)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(port))) == 0

    eventually(is_listening, 120)
    command = ["node", "--input-type=module", "--eval", code.replace("8025", port)]
    subprocess.run(command, env=os.environ | {"TOKEN": token}, check=True)
    assert own.json("examples", "--id", "m1")["history"][0]["source"] == "app:user-17"
