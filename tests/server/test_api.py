"""The JSON API and its tokens."""

import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from streamfilter.server import api, checks, limits, service
from streamfilter.store.tokens import Tokens
from tests.server.web import STRANGE, Web, groups, ok, wait_for_counts
from tests.support.servers import eventually
from tests.support.site import HAM, SPAM


def test_a_check_a_label_and_the_next_check(site):
    site.train().start()
    web = Web(site)
    plugin = web.token("blog", "plugin")
    verdict = ok(plugin.post("/v1/check", json={"id": "m1", "text": STRANGE}))
    [entry] = site.entries("verdicts")
    assert verdict.keys() == entry.keys()
    assert (verdict["id"], verdict["entry"], verdict["label"]) == ("m1", entry["entry"], "unsure")
    wait_for_counts(web.token("ann"), "unsure", [1])

    said = {"label": "Spam", "entry": verdict["entry"], "source": "forged", "retry-of": "1-0"}
    assert ok(plugin.post("/v1/feedback", json=said))["outcome"] == "learned"
    assert site.entries("feedback") == [
        {"label": "spam", "entry": entry["entry"], "source": "blog"}
    ]
    assert ok(plugin.post("/v1/check", json={"text": STRANGE}))["label"] == "spam"
    assert ok(plugin.post("/v1/feedback", json={"action": "forget", "id": "m1"}))["removed"] == 1


def test_each_of_many_requests_gets_its_own_verdicts(own):
    own.train().run("configure", "--partitions", 3)
    own.start()
    producer = Web(own).token("gateway", "producer")

    def check(number):
        sent = [{"id": f"{number}.{n}", "text": SPAM if n % 2 else HAM} for n in range(number % 7)]
        own.client.send_many(["someone else's traffic"] * 5)
        got = ok(producer.post("/v1/check", json=sent))
        assert [(v["id"], v["label"]) for v in got] == [
            (m["id"], "spam" if m["text"] == SPAM else "ham") for m in sent
        ]

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(check, range(200)))


def test_json_is_taken_as_people_send_it(web):
    body = b'\xef\xbb\xbf{"id": 123456789012345678901234567891, "text": "hi \\ud83d \xff",'
    body += b' "gone": null, "tags": [1, {"a": true}], "\\udc80": 1}'
    assert ok(web.token("ann").post("/v1/check", content=body))["id"].endswith("67891")
    [message] = web.site.entries("messages")
    assert message["text"] == "hi \ufffd \ufffd"
    assert "gone" not in message
    ok(web.token("bob").post("/v1/check", content='{"text": "héllo"}'.encode("utf-16")))
    assert web.site.entries("messages")[-1] == {"text": "héllo"}


def test_roles(web):
    callers = [web.nobody, web.caller("0" * 40)]
    callers += [web.token(role, role) for role in ("producer", "plugin", "moderator")]
    label, report = {"label": "spam", "text": SPAM}, {"action": "report", "source": "u1"}
    for method, path, body, statuses in [
        ("POST", "/v1/check", {"text": HAM}, [401, 401, 200, 200, 200]),
        ("POST", "/v1/feedback", label | report, [401, 401, 200, 200, 200]),
        ("POST", "/v1/feedback", label, [401, 401, 403, 200, 200]),
        ("POST", "/v1/feedback", {"action": "forget", "id": "x"}, [401, 401, 403, 200, 200]),
        *[
            ("GET", path, None, [401, 401, 403, 403, 200])
            for path in ("/v1/review", "/v1/status", "/", "/search", "/try", "/health")
        ],
        ("GET", "/healthz", None, [200] * 5),
        ("GET", "/openapi.json", None, [200] * 5),
    ]:
        assert [each.request(method, path, json=body).status_code for each in callers] == statuses
    sources = [each["source"] for each in web.site.entries("feedback")]
    assert sources[:4] == ["producer:u1", "plugin:u1", "moderator:u1", "plugin"]
    assert ok(callers[-1].get("/v1/status")).keys() == web.site.json("status").keys()


def test_a_token_is_stored_hashed_and_ends_when_removed(web):
    site, ann = web.site, web.token("ann")
    assert site.holders_of(ann.secret) == []
    assert [(t["name"], t["role"]) for t in site.lines("tokens", "list")] == [("ann", "moderator")]
    for wrong in ["ann"], ["app:*"], ["bob", "--tenant", "b"]:
        site.run("tokens", "add", *wrong, "--role", "plugin", status=1)
    ok(ann.get("/v1/status"))
    site.run("tokens", "remove", "ann")
    assert ann.get("/v1/status").status_code == 401
    site.run("tokens", "remove", "ann", status=1)


def test_bad_input_is_refused_and_nothing_is_sent(web):
    ann = web.token("ann")
    for path, body, status, words in [
        ("check", b"", 400, "not JSON"),
        ("check", b"[" * 100_000, 400, "not JSON"),
        ("check", b'{"text": NaN}', 400, "not JSON"),
        ("check", b'"hello"', 400, "JSON object"),
        ("check", b'[{"text": "a"}, {"body": "b"}]', 400, "message 2 of the list: none of"),
        ("check", b'{"text": "%s"}' % (b"a" * (1 << 20) + b"a"), 413, "limit for a message"),
        ("check", b"[%s]" % b",".join([b'{"text": "a"}'] * 1001), 413, "1,000 messages"),
        ("check", b" " * (limits.MAX_BODY + 1), 413, "body"),
        ("check", iter([b" " * limits.MAX_BODY, b"  "]), 413, "body"),
        ("feedback", b'{"label": "eggs", "text": "a"}', 400, "the labels are ham, spam"),
        ("feedback", b'{"label": "ham"}', 400, "say which message"),
        ("feedback", b'{"label": "ham", "entry": "1-1"}', 404, "no message"),
        ("feedback", b'{"label": "ham", "text": "a", "action": "report"}', 400, "source"),
        ("feedback", b'{"action": "shout"}', 400, "unknown action"),
    ]:
        response = ann.post(f"/v1/{path}", content=body)
        assert (response.status_code, words in response.json()["error"]) == (status, True), words
    assert web.site.entries("messages") == web.site.entries("feedback") == []


def test_headers_without_end_are_refused(web):
    with socket.create_connection(("127.0.0.1", web.port), 30) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"a" * (limits.MAX_HEAD + 1))
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_a_request_that_never_ends_is_dropped(web, monkeypatch):
    monkeypatch.setattr(limits, "SENDING_SECONDS", 0.5)
    whole_head = b"POST /1.1/verify-key HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n"
    for sent, answer in (b"", b""), (whole_head[:30], b""), (whole_head, b"HTTP/1.1 408"):
        with socket.create_connection(("127.0.0.1", web.port), 30) as connection:
            connection.sendall(sent)
            assert connection.recv(12) == answer


def test_the_command_listens_on_loopback_until_it_is_stopped(own):
    command = [sys.executable, "-m", "streamfilter", "serve", "--url", own.url, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            warning, serving = (json.loads(process.stderr.readline()) for _ in range(2))
            assert "token" in warning["event"]
            assert serving["host"] == "127.0.0.1"
            ok(httpx.get(f"{serving['page']}/healthz", trust_env=False, timeout=60))
            taken = subprocess.run([*command[:-1], str(serving["port"])], capture_output=True)
            assert (taken.returncode, b"cannot listen" in taken.stderr) == (1, True)
        finally:
            process.terminate()
    assert process.returncode == 0


def test_too_many_waiting_are_refused(web, monkeypatch):
    monkeypatch.setattr(checks, "MAX_WAITING", 2)
    ann = web.token("ann")
    refused = ann.post("/v1/check", json=[{"text": HAM}] * 3)
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    for _ in range(3):
        ok(ann.post("/v1/check", json=[{"text": HAM}] * 2))


@pytest.mark.parametrize(
    ("limit", "owner", "slow"),
    [("MAX_READS", api, "confined_report"), ("MAX_REQUESTS", Tokens, "get")],
    ids=["status", "token"],
)
def test_too_many_waiting_reads_are_refused(own, monkeypatch, limit, owner, slow):
    monkeypatch.setattr(service, limit, 4)
    ann, go_on, call = Web(own).token("ann"), threading.Event(), getattr(owner, slow)
    monkeypatch.setattr(owner, slow, lambda *arguments: go_on.wait(60) and call(*arguments))
    with ThreadPoolExecutor(10) as threads:
        sent = [threads.submit(ann.get, "/v1/status") for _ in range(10)]
        try:
            eventually(lambda: sum(each.done() for each in sent) >= 6)
        finally:
            go_on.set()
    assert {each.result().status_code for each in sent} == {200, 503}
    eventually(lambda: ann.get("/v1/status").status_code == 200)


@pytest.mark.parametrize("path", ["/login", "/1.1/comment-check"])
def test_strangers_cannot_use_up_the_budget_for_bodies(web, monkeypatch, path):
    monkeypatch.setattr(limits, "MAX_REQUESTS", 2)
    ann = web.token("ann")
    with ExitStack() as connections:
        for _ in range(2):
            unfinished = f"POST {path} HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n"
            connection = socket.create_connection(("127.0.0.1", web.port), 30)
            connections.enter_context(connection).sendall(unfinished.encode())
        eventually(lambda: web.nobody.post(path).status_code == 503)
        ok(ann.post("/v1/check", json={"text": HAM}))
    eventually(lambda: web.nobody.post(path).status_code == 401)


def test_no_worker_is_a_503(own):
    ann = Web(own.train(), timeout=0.5).token("ann")
    for path in "/v1/check", "/v1/feedback":
        response = ann.post(path, json={"text": HAM, "label": "ham"})
        assert response.status_code == 503
        assert "worker" in response.json()["error"]


@pytest.mark.parametrize(("stop", "resume"), [("kill", "start"), ("freeze", "thaw")])
def test_redis_away_is_a_503_until_it_is_back(own, server, stop, resume):
    own.train().start()
    web = Web(own, timeout=1)
    ann = web.token("ann")
    ann.post("/v1/check", json={"text": HAM})
    getattr(server, stop)()
    try:
        for response in ann.post("/v1/check", json={"text": HAM}), ann.get("/v1/status"):
            assert response.status_code == 503
            assert "Redis" in response.json()["error"]
            assert str(server.port) not in response.text
        ok(web.nobody.get("/healthz"))
    finally:
        getattr(server, resume)()
    eventually(lambda: ann.post("/v1/check", json={"text": HAM}).status_code == 200)


def test_a_tenant_is_forced_on_every_read_and_write(tenants):
    web, ann, bob = tenants
    anyone = web.token("root")
    verdict = ok(ann.post("/v1/check", json={"id": "m1", "text": STRANGE, "site": "b"}))
    shared = ok(anyone.post("/v1/check", json={"text": HAM}))
    assert verdict["tenant"] == "a"
    [group] = wait_for_counts(ann, "unsure", [1])
    assert groups(anyone, "unsure") == [group]

    absent = bob.post("/v1/feedback", json={"label": "ham", "entry": "1-1"})
    for entry in verdict["entry"], shared["entry"]:
        for action in "learn", "report", "forget":
            said = {"action": action, "label": "ham", "entry": entry, "site": "a", "source": "u"}
            response = bob.post("/v1/feedback", json=said)
            assert (response.status_code, response.text) == (404, absent.text)
        for kind in "unsure", "audit", "found":
            form = {"item": f"{kind}:{entry}", "label": "ham"}
            assert bob.post("/label", data=form).status_code == 404

    ok(ann.post("/v1/feedback", json={"label": "spam", "entry": verdict["entry"]}))
    report = {"action": "report", "label": "spam", "text": "quokka secrets", "source": "u9"}
    ok(ann.post("/v1/feedback", json=report))
    assert ok(bob.post("/v1/feedback", json={"action": "forget", "id": "m1"}))["removed"] == 0
    assert bob.post("/undo", data={"item": f"unsure:{verdict['entry']}"}).status_code == 404
    bob.post("/undo-source", data={"source": "*", "confirmed": ""})
    labels = [ok(c.post("/v1/check", json={"text": STRANGE}))["label"] for c in (ann, anyone)]
    assert labels == ["spam", "unsure"]
    assert ok(ann.get("/v1/status"))["examples"] == {"ham": 0, "spam": 1}
    assert [group["kind"] for group in groups(ann)] == ["reported"]
    for path in "/", "/search", "/health", "/v1/review", "/v1/status":
        text = bob.get(path).text
        assert not any(secret in text for secret in ("quokka", "ann:u9", ">ann<", '"ann"')), path
    assert sum(ok(bob.get("/v1/status"))["examples"].values()) == 0


def test_a_tenants_status_tells_nothing_of_others_or_of_the_service(tenants):
    web, ann, bob = tenants
    ok(bob.post("/v1/feedback", json={"label": "spam", "text": SPAM}))
    before = [bob.get(path).text for path in ("/v1/status", "/health")]
    assert json.loads(before[0])["examples"] == {"ham": 0, "spam": 1}

    ok(ann.post("/v1/check", json=[{"text": STRANGE}] * 10))
    ok(ann.post("/v1/feedback", json={"label": "spam", "text": STRANGE}))
    web.site.add("messages", site="a", body="a dead letter")
    web.site.wait_for("dead", 1)
    worker = web.site.start(consumer="second-worker")
    eventually(lambda: len(web.site.json("status")["workers"]) == 2 and worker.ready)
    assert [bob.get(path).text for path in ("/v1/status", "/health")] == before
    assert not any(word in before[0] for word in ("worker", "stream", "server", "memory"))


def test_a_token_for_all_names_the_tenant_that_it_means(tenants):
    web, ann, bob = tenants
    anyone, said = web.token("root"), {"label": "spam", "text": STRANGE, "tenant": "a"}
    refused = anyone.post("/v1/feedback", json=said)
    assert (refused.status_code, "'site'" in refused.text) == (400, True)
    assert web.site.entries("feedback") == []

    entry = ok(ann.post("/v1/check", json={"text": STRANGE}))["entry"]
    wait_for_counts(ann, "unsure", [1])
    wrong = {"label": "spam", "entry": entry, "site": "b"}
    assert anyone.post("/v1/feedback", json=wrong).status_code == 422
    for path in "/v1/review", "/v1/status":
        assert ok(anyone.get(f"{path}?tenant=a")) == ok(ann.get(path))
        assert ok(anyone.get(f"{path}?tenant=b")) == ok(bob.get(f"{path}?tenant=a"))
        assert ok(bob.get(f"{path}?tenant=a")) != ok(ann.get(path))


def test_a_tenant_cannot_be_changed_from_inside_json(tenants):
    web, ann, _ = tenants
    web.site.run("configure", "--json-field", "payload")
    wrapped = {"payload": {"text": HAM, "site": "b"}, "label": "spam", "text": HAM}
    eventually(lambda: ann.post("/v1/check", json=wrapped).status_code == 400)
    assert ann.post("/v1/feedback", json=wrapped).status_code == 400
    assert ok(ann.post("/v1/check", json={"text": HAM, "site": "b"}))["tenant"] == "a"


def test_a_tenants_token_is_refused_once_there_are_no_tenants(tenants):
    web, ann, _ = tenants
    web.site.run("configure", "--tenant-field", "")
    eventually(lambda: ann.get("/v1/review").status_code == 403)
