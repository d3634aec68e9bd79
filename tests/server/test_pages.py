"""The pages without a browser: logging in, forged forms, search and the try box."""

import html
import re
import shlex
from pathlib import Path

import pytest

from streamfilter.operations.review import search
from tests.model.length_aware import test_parts
from tests.server.web import STRANGE, Web, ok, wait_for_counts
from tests.support.servers import eventually
from tests.support.site import HAM, SPAM, Site

FOUND = re.compile(r'value="found:(.*?)"')


def log_in(web, secret):
    browser = web.caller(None)
    return browser, browser.post("/login", data={"token": f" {secret}\n"})


def csrf_of(browser):
    return re.search(r'name="csrf" value="(\w+)"', browser.get("/try").text)[1]


def test_a_login_lasts_until_logging_out_or_removing_the_token(web):
    assert log_in(web, "wrong")[1].status_code == 401
    assert log_in(web, web.token("blog", "plugin").secret)[1].status_code == 403
    secret = web.token("ann").secret
    (browser, response), (other, _) = log_in(web, secret), log_in(web, secret)
    [session] = browser.cookies.values()
    assert "httponly" in response.headers["set-cookie"].lower()
    assert secret not in session
    assert web.site.holders_of(session) == []
    assert browser.get("/v1/status").status_code == 401  # Else another site could call the API.

    browser.post("/logout", data={"csrf": csrf_of(browser)})
    assert web.nobody.get("/login", params={"session": session}).status_code == 401
    assert other.get("/").status_code == 200
    web.site.run("tokens", "remove", "ann")
    assert other.get("/").status_code == 401


def test_a_link_cannot_log_in_from_another_site_or_over_a_login(own):
    web = Web(own)
    ann, eve = (log_in(web, web.token(name).secret)[0] for name in ("ann", "eve"))
    link, visitor = f"/login?session={next(iter(eve.cookies.values()))}", web.caller(None)
    assert visitor.get(link, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert not visitor.cookies
    for browser, name in (ann, "ann"), (visitor, "eve"):
        assert browser.get(link).status_code == 303
        assert f"<span>{name}</span>" in browser.get("/try").text


def test_a_form_from_elsewhere_changes_nothing(web):
    ann = web.token("ann")
    browser, other = log_in(web, ann.secret)[0], log_in(web, ann.secret)[0]
    entry = ok(ann.post("/v1/check", json={"text": STRANGE}))["entry"]
    form = {"item": f"found:{entry}", "label": "spam", "source": "*", "confirmed": ""}
    for path in "/label", "/undo", "/undo-source", "/try", "/logout", "/add-rule", "/remove-rule":
        for csrf, headers in [
            ("", {}),
            (csrf_of(other), {}),
            (csrf_of(browser), {"Sec-Fetch-Site": "same-site"}),
            (csrf_of(browser), {"Origin": "http://elsewhere.example"}),
        ]:
            assert (
                browser.post(path, data=form | {"csrf": csrf}, headers=headers).status_code == 403
            )
    assert web.site.entries("feedback") == []
    done = browser.post("/label", data=form | {"csrf": csrf_of(browser)}, follow_redirects=True)
    assert 'action="undo"' in done.text
    assert web.site.examples()[entry] == "spam"


def test_search_finds_each_message_once_over_its_pages(web, monkeypatch):
    monkeypatch.setattr(search, "_ENOUGH", 4)
    web.site.run("configure", "--partitions", 2)
    ann = web.token("ann")
    entries = web.site.client.send_many([{"text": HAM, "from": "Zoë"}, {"text": SPAM}] * 10)
    eventually(lambda: len(FOUND.findall(ann.get("/search", params={"q": entries[9]}).text)))
    eventually(lambda: len(FOUND.findall(ann.get("/search", params={"q": entries[-1]}).text)))
    found, address = [], "/search?q=LUNCH+zoË"
    while address:
        text = ann.get(address).text
        found += FOUND.findall(text)
        address = (older := re.search(r'href="(search\?.*?)"', text)) and html.unescape(older[1])
    assert sorted(found) == sorted(entries[::2])
    assert FOUND.findall(ann.get("/search?q=lunch&label=spam").text) == []
    assert ann.get("/search?before=x").status_code == 400


def test_trying_a_text_marks_its_words_and_stores_nothing(web):
    text = web.token("ann").post("/try", data={"field:text": "quokka claim your prize"}).text
    assert re.search(r'<mark class="bad"[^>]*>(prize|claim)</mark>', text)
    assert web.site.holders_of("quokka") == []


def test_trying_padded_spam_shows_the_part_as_the_command_does(own):
    rows = "".join(f"{label},{text}\n" for label, text in test_parts.examples())
    own.run("configure", "--min-confidence", 0.6)
    own.run("train", own.file("rows.csv", f"label,text\n{rows}"))
    padded, part = f"{test_parts.FILLER} {test_parts.SPAM}", f"[part: {test_parts.SPAM}]"
    assert part in Web(own).token("ann").post("/try", data={"field:text": padded}).text
    assert own.run("classify", "--explain", padded).stdout.splitlines()[1].strip() == part


def test_undoing_a_source_asks_first(web):
    ann = web.token("ann")
    ok(web.token("bob").post("/v1/feedback", json={"label": "spam", "id": "m1", "text": HAM}))
    assert 'value="bob"' in ann.get("/health").text
    assert ann.post("/undo-source", data={"source": "bob"}).status_code == 200
    assert "m1" in web.site.examples()
    ann.post("/undo-source", data={"source": "bob", "confirmed": ""})
    assert "m1" not in web.site.examples()


def test_undoing_a_source_leaves_its_namesakes_in_other_tenants(tenants):
    web, ann, _ = tenants
    for site in "a", "b", "":
        web.site.client.receipt(web.site.client.label("spam", HAM, source="eve", tenant=site))
    operator, form = web.token("cat"), {"source": "eve", "confirmed": ""}

    def left():
        return sorted(e.get("tenant", "") for e in web.site.lines("examples", "--source", "eve"))

    assert operator.get("/health").text.count('name="source" value="eve"') == 3
    assert "in the shared model" in operator.post("/undo-source", data=form).text
    assert left() == ["a", "b"]
    ann.post("/undo-source", data=form | {"tenant": "b"})
    assert left() == ["b"]
    operator.post("/undo-source", data=form | {"tenant": "b"})
    assert left() == []


def test_a_tenant_has_only_its_own_rules(tenants):
    web, ann, bob = tenants
    rule = {"label": "spam", "kind": "phrase", "value": "lunch tomorrow", "for": "for a day"}
    assert ann.post("/add-rule", data=rule | {"tenant": "b"}).status_code == 303
    assert ann.post("/add-rule", data=rule | {"kind": "domain"}).status_code == 400
    [added] = web.site.lines("rules", "list")
    verdicts = [ok(each.post("/v1/check", json={"text": HAM})) for each in (ann, bob)]
    assert [each.get("rule") for each in verdicts] == [added["id"], None]
    assert ["lunch tomorrow" in each.get("/health").text for each in (ann, bob)] == [True, False]
    removals = [each.post("/remove-rule", data={"id": added["id"]}) for each in (bob, ann)]
    assert [response.status_code for response in removals] == [404, 303]
    assert web.site.lines("rules", "list") == []


@pytest.mark.unmanaged
def test_the_manuals_acl_user_is_enough_to_serve(server, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/production.md").read_text().replace("\\\n", " ")
    server.redis.execute_command(*shlex.split(re.search(r"ACL SETUSER worker .*", manual)[0]))
    url = server.url.replace("//", "//worker:PASSWORD@")
    with Site(url, "streamfilter", tmp_path, server.redis) as site:
        site.train().start()
        ann = (web := Web(site)).token("ann")
        ok(ann.post("/v1/check", json={"text": STRANGE}))
        [group] = wait_for_counts(ann, "unsure", [1])
        browser = log_in(web, ann.secret)[0]
        assert {browser.get(path).status_code for path in ("/", "/search", "/health")} == {200}
        form = {"item": f"unsure:{group['entry']}", "label": "ham", "csrf": csrf_of(browser)}
        for path in "/label", "/undo", "/logout":
            assert browser.post(path, data=form).status_code == 303


MAIL = "Subject: =?utf-8?b?cXVva2th?=\r\n\r\nxylophone"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], {"text": STRANGE}),
        (["--labels", "ham,junk,joke,spam"], {"text": STRANGE}),
        (["--mail-field", "raw"], {"raw": MAIL}),
        (["--text", "", "--categorical", "animal"], {"animal": "quokka"}),
        (["--text", "title,body", "--numeric", "age"], {"body": STRANGE, "age": "unknown"}),
        (["--json-field", "data", "--copy", "rule"], {"text": STRANGE, "rule": "mine"}),
    ],
    ids=["new", "labels", "mail", "no-text", "fields", "json"],
)
def test_any_kind_of_filter_can_be_taught_from_nothing(own, options, message):
    if options:
        own.run("configure", *options)
    own.start()
    ann = Web(own).token("ann")
    assert ok(ann.post("/v1/check", json=message))["reason"] == "untrained"
    [group] = wait_for_counts(ann, "unsure", [1])
    for _ in "before", "after":
        assert "quokka" in ann.get("/").text
        assert "quokka" in ann.get("/search?q=quokka").text
        assert ann.get("/health").status_code == ann.post("/try").status_code == 200
        form = {"item": f"unsure:{group['entry']}", "label": "spam"}
        assert ann.post("/label", data=form).status_code == 303
    assert own.examples() == {group["id"]: "spam"}
