"""The review page in headless Chromium."""

import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.web import STRANGE, WAVE, missing, ok, wait_for_counts
from tests.support.servers import eventually

HOSTILE = (
    '</p></form><script>document.title="run"</script><img src=x onerror="document.title=1">'
    '<a href="/logout">http://link.example</a> {{ 7*7 }} &lt; "\'<style>*{display:none}</style>'
)
OFFLINE = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a page and logs in. Any error in it fails the test, as does a breach of its policy."""
    faults, pages = [], []

    def opened(url, secret=None, **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(120_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        page.goto(url)
        if secret:
            page.get_by_label("token").fill(secret)
            with page.expect_navigation():
                page.keyboard.press("Enter")
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []


def test_one_key_clears_a_wave_and_one_undoes_it(web, visit):
    web.site.run("configure", "--audit", 0)
    ann = web.token("ann")

    def next_copy():
        return ok(ann.post("/v1/check", json={"text": WAVE.format(7777)}))["label"]

    web.site.client.send_many([STRANGE, *(WAVE.format(1000 + n) for n in range(500))])
    wait_for_counts(ann, "unsure", [500, 1])
    page = visit(web.url, ann.secret)
    current = page.locator(".card.current")
    expect(current).to_contain_text("500 copies")
    page.keyboard.press("s")
    expect(page.get_by_role("status")).to_contain_text("Labelled 500 copies spam")
    expect(current).not_to_contain_text("Zorblax")
    assert len(web.site.entries("feedback")) == 1
    assert next_copy() == "spam"
    wait_for_counts(ann, "unsure", [1])

    page.keyboard.press("u")
    expect(current).to_contain_text("500 copies")
    assert next_copy() == "unsure"
    wait_for_counts(ann, "unsure", [501, 1])


def test_labelling_an_item_again_leaves_the_rest_of_its_earlier_group(web, visit):
    site, ann = web.site, web.token("ann")

    def report(id):
        said = {"action": "report", "label": "spam", "source": f"u{id}", "id": id}
        ok(ann.post("/v1/feedback", json=said | {"text": WAVE.format(1000 + id)}))

    def answer(key, said):
        expect(page.locator(".card.current:not([hidden])")).to_contain_text("Zorblax")
        page.keyboard.press(key)
        expect(page.get_by_role("status")).to_contain_text(said)

    for id in range(3):
        report(id)
    [group] = wait_for_counts(ann, "reported", [3])
    page = visit(f"{web.url}/?kind=reported", ann.secret)
    answer("h", "Labelled 3 copies ham")
    report(int(first := group["id"]))
    answer("s", "Labelled spam")
    labels = {id: site.examples().get(id) for id in group["ids"]}
    assert labels == dict.fromkeys(group["ids"], "ham") | {first: "spam"}


def test_markup_stays_text_on_every_page_of_a_phone(web, visit):
    ann = web.token("ann")
    message = {"id": HOSTILE, "text": HOSTILE + "ж" * 300, HOSTILE: HOSTILE}
    ok(ann.post("/v1/check", json=message))
    said = {"action": "report", "label": "spam", "source": HOSTILE}
    ok(ann.post("/v1/feedback", json=message | said))
    page = visit(web.url, ann.secret, viewport={"width": 360, "height": 700})

    def check():
        assert HOSTILE[:80] in page.locator("main").inner_text()
        assert page.locator("main :is(script, img, style, a[href*=logout])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.title().endswith(web.site.name)

    for path in "/", "/search", "/health":
        assert "default-src 'none'" in page.goto(web.url + path).headers["content-security-policy"]
        check()
    page.get_by_role("row").filter(has_text="script").get_by_role("button").click()
    page.wait_for_url("**/undo-source")
    check()
    page.goto(f"{web.url}/try")
    page.get_by_role("textbox").fill(f"</textarea>{HOSTILE}")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    check()


def test_one_tenant_sees_nothing_of_another(tenants, visit):
    web, ann, bob = tenants
    for caller, text in (ann, STRANGE), (bob, WAVE):
        ok(caller.post("/v1/check", json={"text": text}))
        wait_for_counts(caller, "unsure", [1])
    page = visit(web.url, bob.secret)
    for path in "/", "/search":
        page.goto(web.url + path)
        expect(page.locator(".card")).to_contain_text("Zorblax")
        assert "quokka" not in page.content()


def test_a_label_that_fails_puts_its_card_back(web, visit):
    ann = web.token("ann")
    ok(ann.post("/v1/check", json={"text": STRANGE}))
    wait_for_counts(ann, "unsure", [1])
    page = visit(f"{web.url}/?kind=unsure", ann.secret)
    web.site.run("tokens", "remove", "ann")
    before = page.locator(".card:visible").count()
    page.locator(".card").first.get_by_role("button", name="ham").click()
    expect(page.get_by_role("status")).to_contain_text("Not done")
    expect(page.locator(".card:visible")).to_have_count(before)


def test_the_demos_link_logs_in_to_a_queue_with_a_wave(program, visit):
    command = [sys.executable, "-m", "streamfilter", "demo", "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            page = visit(next(line for line in demo.stdout if "/login?" in line).strip())
            eventually(lambda: page.reload() and page.locator(".copies").count(), 120)
            assert int(page.locator(".card").first.get_attribute("data-copies")) >= 400
        finally:
            demo.terminate()
            demo.communicate()
    assert demo.returncode == 0
