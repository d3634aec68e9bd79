"""Keeping the review queue: what enters it, what leaves it, and its limits."""

import math
import random
import re
from collections import Counter

import pytest

from streamfilter.operations import rates
from streamfilter.operations.review import contents, keeper
from streamfilter.operations.review.keeper import Keeper
from streamfilter.operations.review.sample import DAY
from streamfilter.operations.review.search import search
from streamfilter.records import as_bytes
from streamfilter.store.filter import Filter
from streamfilter.store.review import verdicts
from streamfilter.store.review.queue import LEASE_SECONDS, Queue
from tests.server.web import STRANGE, WAVE, groups, ok, wait_for_counts
from tests.support.servers import eventually
from tests.support.site import HAM, SPAM

ITEM = re.compile(r'name="item" value="(.*?)"')


class Kept:
    """A queue that is kept only when the test says."""

    def __init__(self, site, *options):
        site.run("configure", *options)
        self.site, self.filter = site.train(), site.enter_context(Filter(site.url, site.name))
        self.keeper, self.queue = Keeper(self.filter), Queue(self.filter)

    def send(self, messages):
        self.site.client.send_many(messages)
        self.site.work()
        assert self.keeper.catch_up()

    def shown(self):
        counts = self.queue.counts()
        return [(item, counts[item.id].copies) for item in self.queue.items(counts)]


def nonsense(count, seed=0):
    rng = random.Random(seed)
    return [
        " ".join("".join(rng.choices("жзклмнфцчшщ", k=6)) for _ in "1234") for _ in range(count)
    ]


def test_near_copies_are_one_item_also_across_a_change_of_keeper(site):
    kept = Kept(site, "--audit", 0, "--partitions", 2)
    kept.send([HAM, SPAM, STRANGE, *(WAVE.format(1000 + n) for n in range(30))])
    other = Keeper(kept.filter)
    assert not other.catch_up()
    site.redis.delete(site.key("review:lease"))
    site.client.send_many([WAVE.format(2000 + n) for n in range(12)])
    site.work()
    assert other.catch_up()
    assert not kept.keeper.catch_up()
    assert sorted(copies for _, copies in kept.shown()) == [1, 42]
    assert site.redis.xinfo_groups(site.key("verdicts")) == []


def test_copies_of_different_tenants_stay_apart(own):
    kept = Kept(own, "--audit", 0, "--tenant-field", "site")
    kept.send([WAVE, *({"text": WAVE, "site": site} for site in "aab")])
    assert {item.tenant: copies for item, copies in kept.shown()} == {"": 1, "a": 2, "b": 1}


def test_one_tenants_flood_pushes_out_only_its_own_single_messages(own, monkeypatch):
    monkeypatch.setattr(contents, "MAX_GROUPS", 150)
    kept = Kept(own, "--audit", 0, "--tenant-field", "site")
    kept.send([{"text": STRANGE, "site": "quiet"}, *[{"text": WAVE, "site": "loud"}] * 9])
    kept.send([{"text": text, "site": "loud"} for text in nonsense(600)])
    shown = {(item.tenant, item.fields["text"]): copies for item, copies in kept.shown()}
    assert 100 < len(shown) == own.redis.hlen(own.key("review:items")) <= 150
    assert (shown["quiet", STRANGE], shown["loud", WAVE]) == (1, 9)


def test_the_largest_messages_go_when_there_is_too_much_text(own, monkeypatch):
    monkeypatch.setattr(contents, "MAX_BYTES", 100_000)
    kept = Kept(own, "--audit", 0)
    kept.send([STRANGE, *(f"{text} " * 700 for text in nonsense(10))])
    texts = [item.fields["text"] for item, _ in kept.shown()]
    assert STRANGE in texts
    assert 10_000 < sum(map(len, texts)) <= 50_000


@pytest.mark.unmanaged
def test_it_takes_a_small_share_of_a_small_redis(own):
    own.redis.config_set("maxmemory", 20 << 20)
    kept = Kept(own, "--audit", 0)
    kept.send([f"{text} \x01\x01" * 400 for text in nonsense(100)])
    assert 500_000 < sum(map(len, own.redis.hvals(own.key("review:items")))) < 1 << 20


def test_an_id_that_is_not_utf8_is_kept_byte_for_byte(own):
    kept = Kept(own, "--audit", 0)
    kept.send([{"id": b"\\\xff\xd0", "text": f"{STRANGE} 🦓"}])
    [(item, _)] = kept.shown()
    assert (as_bytes(item.example), item.fields["text"]) == (b"\\\xff\xd0", f"{STRANGE} 🦓")


def test_items_expire(own, monkeypatch):
    kept = Kept(own, "--audit", 5)
    kept.send([STRANGE, HAM])
    now = kept.filter.server.now(own.key("model"))
    for days in 1, 9:
        assert own.holders_of("quokka").count(own.key("review:items").encode())
        monkeypatch.setattr(kept.filter.server, "now", lambda key, d=days: now + d * DAY + 1000)
        kept.keeper.catch_up()
    assert list(kept.queue.items()) == kept.shown() == []


@pytest.mark.parametrize(
    "forget", [["--id", "m1"], [STRANGE], ["--where", "author=eve"]], ids=["id", "text", "where"]
)
@pytest.mark.parametrize("seen_first", [True, False])
def test_it_follows_erasing(own, forget, seen_first, monkeypatch):
    monkeypatch.setattr(keeper, "_CHECKS_A_SECOND", 10**9)
    kept = Kept(own, "--keep", "author")
    own.teach(label="ham", text=HAM, author="zed")
    own.ask(id="m1", text=STRANGE, author="eve")
    own.ask(text=WAVE, author="zed")
    if seen_first:
        kept.keeper.catch_up()
        assert len(kept.shown()) == 4
    own.run("forget", *forget)
    own.work()
    eventually(kept.keeper.catch_up)
    assert own.key("review:items").encode() not in own.holders_of("quokka")
    assert sorted(item.kind for item, _ in kept.shown()) == ["audit", "unsure"]


def test_it_looks_less_often_until_there_is_a_verdict(own, monkeypatch):
    kept, pauses = Kept(own, "--audit", 0), []

    def wait(seconds):
        pauses.append(seconds)
        if len(pauses) == 20:
            own.client.send(STRANGE)
            own.work()
        if len(pauses) == 21:
            kept.keeper.stop()

    monkeypatch.setattr(keeper, "_WORTH_A_REST", math.inf)
    monkeypatch.setattr(kept.keeper._stopping, "wait", wait)
    kept.keeper.run(lambda: None)
    assert pauses[:20] == sorted(pauses[:20])
    assert 4 * pauses[0] < pauses[19] < LEASE_SECONDS / 2
    assert pauses[20] == pauses[0]
    assert len(kept.shown()) == 1


def test_far_behind_it_reads_a_fair_sample(own, monkeypatch):
    monkeypatch.setattr(verdicts, "MOST_BEHIND", 500)
    monkeypatch.setattr(verdicts, "_SAMPLE", 300)
    stream, pipeline = own.key("verdicts"), own.redis.pipeline()
    for number in range(1000):  # A burst in every tenth millisecond, and a trickle in the others.
        for sequence in range(1 if number % 10 else 21):
            pipeline.xadd(
                stream,
                {"label": "burst" if not number % 10 else "trickle"},
                f"{1 + number * 7}-{sequence}",
            )
    pipeline.execute()
    random.seed(5)
    totals, read = Counter(), 0
    with Filter(own.url, own.name) as filter:
        for _ in range(100):
            pages = list(verdicts.since(filter.server, stream, verdicts.Cursor("0-0", 0)))
            assert list(verdicts.since(filter.server, stream, pages[-1].cursor)) == []
            for page in pages:
                read += len(page.verdicts)
                totals.update(
                    {k: page.weight * n for k, n in Counter(f[1] for _, f in page.verdicts).items()}
                )
    assert read / 100 < 400
    assert totals[b"burst"] / 100 == pytest.approx(2100, rel=0.15)
    assert totals[b"trickle"] / 100 == pytest.approx(900, rel=0.05)


def test_the_audit_from_sample_to_rates_after_the_streams_have_moved_on(web):
    site, ann = web.site, web.token("ann")
    ok(ann.post("/v1/check", json=[{"text": HAM}] * 700 + [{"text": SPAM}] * 300))
    eventually(lambda: b",1000]" in b"".join(site.redis.hvals(site.key("review:cursors"))))
    audit = wait_for_counts(ann, "audit", [1] * 50)
    assert Counter(group["fields"]["text"] for group in audit) == {HAM: 25, SPAM: 25}
    assert all(
        group.keys() == {"kind", "count", "id", "entry", "fields", "time"} for group in audit
    )
    assert "<mark" not in ann.get("/?kind=audit").text
    assert "too few" in site.run("status").stdout

    # Complaints come only about mistakes, so they must not count as answers.
    complaint = {"label": "ham", "entry": audit[0]["entry"]}
    ok(web.token("blog", "plugin").post("/v1/feedback", json=complaint))
    assert site.json("status")["true_rates"]["answered"] == 0

    site.redis.xtrim(site.key("messages"), 0, approximate=False)
    missed = [group for group in audit if group["fields"]["text"] == HAM][:5]
    for group in audit:
        label = "spam" if group in missed or group["fields"]["text"] == SPAM else "ham"
        ok(ann.post("/v1/feedback", json={"label": label, "entry": group["entry"]}))
    found = site.json("status")["true_rates"]["rates"]
    assert found["spam_missed"]["share"] == pytest.approx(140 / 440)
    assert found["ham_blocked"]["share"] == 0
    assert rates.percent(140 / 440) in ann.get("/health").text

    ok(ann.post("/v1/check", json=[{"text": STRANGE}] * 100))
    wait_for_counts(ann, "unsure", [100])
    assert groups(ann, "audit") == []  # The day's fifty are used up.
    ann.post("/undo-source", data={"source": "ann", "confirmed": ""})
    assert site.json("status")["true_rates"]["answered"] == 0


def test_reports_of_copies_are_one_item_that_one_label_answers(web):
    site, ann = web.site, web.token("ann")
    for number in range(3):
        said = {"action": "report", "label": "spam", "source": f"u{number}"}
        ok(ann.post("/v1/feedback", json=said | {"text": WAVE.format(1000 + number)}))
    [group] = groups(ann, "reported")
    assert (group["count"], group["label"], len(group["ids"])) == (3, "spam", 3)
    form = {"item": ITEM.findall(ann.get("/?kind=reported").text), "label": "ham"}
    assert ann.post("/label", data=form).status_code == 303
    assert groups(ann, "reported") == []
    assert [site.examples()[id] for id in group["ids"]] == ["ham"] * 3
    assert ann.post("/undo", data=form).status_code == 303
    assert groups(ann, "reported") == [group]


def test_an_unsure_message_that_is_reported_is_listed_once(web):
    ann = web.token("ann")
    entry = ok(ann.post("/v1/check", json={"text": STRANGE}))["entry"]
    wait_for_counts(ann, "unsure", [1])
    report = {"action": "report", "label": "spam", "entry": entry, "source": "u1"}
    ok(ann.post("/v1/feedback", json=report))
    assert [group["kind"] for group in groups(ann)] == ["reported", "audit"]


def test_erasing_a_tenant_takes_its_answers_too(tenants):
    web, ann, bob = tenants
    for caller in ann, bob:
        entry = ok(caller.post("/v1/check", json={"text": STRANGE}))["entry"]
        assert caller.post("/label", data={"item": f"found:{entry}", "label": "spam"}).is_redirect
    web.site.run("forget", "--where", "site=a")
    [left] = web.site.redis.hvals(web.site.key("review:answers"))
    assert b'"bob"' in left


def test_a_doubted_label_leaves_once_it_is_confirmed(web):
    ann = web.token("ann")
    for number in range(4):
        web.site.client.label("spam", SPAM, id=number, source="cat")
    web.site.client.label("ham", SPAM, id="slip", source="bob")
    eventually(lambda: "slip" in [group["id"] for group in groups(ann, "doubted")])
    ok(ann.post("/v1/feedback", json={"label": "ham", "id": "slip"}))
    assert "slip" not in [group["id"] for group in groups(ann, "doubted")]


@pytest.mark.parametrize(
    "forget",
    [["--where", "author=eve"], ["--where", "author=eve", "--tenant", "a"], ["--where", "site=a"]],
    ids=["person", "person-of-tenant", "tenant"],
)
def test_what_was_unanswered_at_an_erasure_never_enters(own, forget):
    kept = Kept(own, "--keep", "author", "--tenant-field", "site")
    own.teach(label="ham", text=HAM, author="zed")
    own.add("messages", text=STRANGE, author="eve", site="a")
    own.add("messages", text=STRANGE, site="a")  # The same text without the field is theirs too.
    own.add("messages", text=WAVE, author="zed", site="b")
    assert own.json("forget", *forget)["unanswered"] == 2
    kept.send([])
    assert own.key("review:items").encode() not in own.holders_of("quokka")
    assert sorted(item.kind for item, _ in kept.shown()) == ["audit", "unsure"]
    assert [g.items[0].tenant for g in search(kept.filter, None, "", None, None).groups] == ["b"]


@pytest.mark.parametrize("forget", [["--id", "m1"], [STRANGE], ["--where", "author=eve"]])
def test_what_is_sent_after_an_erasure_is_reviewed(own, forget):
    kept = Kept(own, "--keep", "author", "--audit", 0)
    own.teach(label="spam", id="m1", text=STRANGE, author="eve")
    own.run("forget", *forget)
    own.work()
    erased = kept.filter.server.now(own.key("model"))
    eventually(lambda: kept.filter.server.now(own.key("model")) > erased)
    kept.send([{"id": "m1", "text": STRANGE, "author": "eve"}])
    assert [item.example for item, _ in kept.shown()] == ["m1"]
