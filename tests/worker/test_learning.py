import pytest

from streamfilter.ledger import ledger
from streamfilter.model import Model
from tests.support.servers import eventually
from tests.support.site import HAM, SPAM

SCAM = "Hi mum, I dropped my phone. Can you send me some money for a new one today?"


def test_feedback_by_entry_changes_the_next_verdict_on_every_worker(site):
    site.train()
    other = site.worker()
    other.step()
    mistake = site.ask(text=SCAM, id="m1")
    receipt = site.teach(label=" Spam ", entry=mistake["entry"], source="ann")
    assert (mistake["guess"], receipt["outcome"], receipt["id"]) == ("ham", "learned", "m1")
    site.add("messages", text=SCAM)
    assert other.step() == 1
    for verdict in site.entries("verdicts")[-1], site.ask(text=SCAM):
        assert (verdict["label"], verdict["like"]) == ("spam", "m1")
        assert int(verdict["model"]) >= int(receipt["model"])
    assert site.json("status")["agreement"]["by_label"] == {"spam": {"labels": 1, "agreed": 0}}


@pytest.mark.parametrize("at_once", [False, True])
def test_outcomes_and_forgetting_exactly(site, at_once):
    site.run("configure", "--event-model", "textbook")  # Which re-weighs nothing.
    before = site.train().counts()
    steps = [
        ({"label": "spam", "text": "one two"}, "learned"),
        ({"label": "spam", "text": "one two"}, "duplicate"),
        ({"label": "ham", "text": "one two"}, "relabelled"),
        ({"label": "ham", "text": "edited three"}, "relabelled"),
        ({"action": "forget"}, "forgotten"),
        ({"action": "forget"}, "forgotten"),
    ]
    for fields, _ in steps:
        site.add("feedback", id="x", **fields)
        if not at_once:
            site.work()
    site.work()
    assert [r["outcome"] for r in site.entries("receipts")] == [outcome for _, outcome in steps]
    assert site.counts() == before


@pytest.mark.parametrize("newest", [{"label": "ham", "text": "x y"}, {"action": "forget"}])
def test_the_newest_feedback_wins_when_the_oldest_comes_last(site, newest):
    site.add("feedback", id="x", label="spam", text="x y")
    held = site.strand("feedback")
    site.teach(id="x", **newest)
    site.age("feedback", held)
    site.worker().step()
    assert site.entries("receipts")[-1]["outcome"] == "stale"
    assert site.examples().get("x") == newest.get("label")


def test_a_duplicate_advances_the_stamp(site):
    site.teach(id="x", label="ham", text="x y")
    site.add("feedback", id="x", label="spam", text="x y")
    held = site.strand("feedback")
    assert site.teach(id="x", label="ham", text="x y")["outcome"] == "duplicate"
    site.age("feedback", held)
    site.worker().step()
    assert site.examples() == {"x": "ham"}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"label": "spma", "text": SPAM}, "the labels are ham, spam"),
        ({"text": SPAM}, "no label"),
        ({"label": "spam"}, "none of the filter's fields"),
        ({"label": "spam", "entry": "1-1"}, "no longer in the messages stream"),
        ({"label": "spam", "entry": "+"}, "not the entry of a verdict"),
        ({"label": "spam", "entry": "5:1-1"}, "not the entry of a verdict"),
        ({"label": "spam", "text": SPAM, "action": "erase"}, "unknown action"),
        ({"label": "spam", "text": "x" * 2_000_000}, "too-large"),
    ],
)
def test_bad_feedback_is_rejected_alone(site, fields, reason):
    site.add("feedback", label="ham", text=HAM)
    entry = site.add("feedback", **fields)
    site.teach(label="spam", text="fine")
    receipts, [letter] = site.entries("receipts"), site.entries("dead")
    assert [receipt["outcome"] for receipt in receipts] == ["learned", "rejected", "learned"]
    assert receipts[1]["feedback"] == letter["entry"] == entry
    assert reason in receipts[1]["reason"] == letter["reason"]


def test_forget_erases_the_content_from_the_model(site):
    site.teach(id="x", label="spam", text="a private matter")
    site.run("forget", "--id", "x")
    site.work()
    assert b"private" not in site.redis.hget(site.key("model:0:examples"), bytes(8) + b"x")
    assert b"private" not in repr(site.redis.xrange(site.key("model:log"))).encode()


def test_max_examples_forgets_each_labels_oldest(site):
    site.run("configure", "--max-examples", 3)
    site.teach(id="h", label="ham", text=HAM)
    for n in range(8):
        site.add("feedback", id=f"s{n}", label="spam", text="abcdefgh"[n] * 2)
        if n < 5:
            site.work()
    site.work()
    assert list(site.examples()) == ["h", "s5", "s6", "s7"]
    site.run("configure", "--max-examples", 1)
    assert list(site.examples()) == ["h", "s7"]
    site.run("check")


def test_a_bounded_model_keeps_bounded_tombstones(site, monkeypatch):
    monkeypatch.setattr(ledger, "KEPT_DROPPED", 5)
    site.run("configure", "--max-examples", 2)
    for n in range(30):
        site.teach(id=n, label="spam", text=f"offer {n}")
    assert site.redis.hlen(site.key("model:0:examples")) == 2 + 5
    site.run("check")


def test_undo_by_source_and_time(site):
    site.run("configure", "--event-model", "textbook")
    before = site.train().counts()
    site.redis.xadd(site.key("feedback"), {"label": "spam", "text": "a b", "source": "eve"}, "1-1")
    site.teach(label="spam", text=HAM + "!", source="eve")
    site.teach(id="kept", label="spam", text="c d", source="eve")
    site.teach(id="kept", label="ham", text="c d", source="ann")
    assert site.json("forget", "--source", "eve", "--since", "1h")["forgotten"] == 1
    assert site.json("forget", "--source", "eve")["forgotten"] == 1
    assert site.examples()["kept"] == "ham"
    site.run("forget", "--source", "ann")
    assert site.counts() == before


def test_retried_feedback_keeps_its_place_and_a_message_its_id(site):
    site.teach(id="x", label="scam", text="x y")
    site.teach(id="y", label="scam", text="y z")
    site.teach(id="x", label="ham", text="x y")
    entry = site.add("messages", body="x y")
    site.work()
    site.run("configure", "--labels", "ham,spam,scam", "--text", "text,body")
    assert site.json("dead", "retry") == {"retried": 3, "left": 0}
    site.work()
    assert site.examples() == {"x": "ham", "y": "scam"}
    assert [verdict["id"] for verdict in site.entries("verdicts")] == [entry]
    assert site.lines("dead", "list") == []


def test_neither_stream_starves_the_other(site):
    site.client.send_many([HAM] * 1500)
    for n in range(1500):
        site.add("feedback", label="spam", text=f"offer {n}")
    site.worker().step()
    assert 0 < len(site.entries("verdicts")) < 1500
    assert 0 < len(site.entries("receipts")) < 1500


def test_filters_with_alike_names_are_independent(sites):
    first = sites()
    second = sites(first.name + ".b")
    first.teach(label="spam", text=SPAM)
    assert second.examples() == {}
    for name in "a:1", "a[1]", "":
        assert "cannot name a filter" in first.run("status", "--name", name, status=2).stderr


def test_an_entry_that_crashes_learning_after_tokenizing_is_a_dead_letter(site, monkeypatch):
    learn = Model.learn

    def fragile(model, batch):
        assert not any(key.endswith(b"poison") for key in batch.keys)
        return learn(model, batch)

    monkeypatch.setattr(Model, "learn", fragile)
    for id in "before", "poison", "after":
        site.add("feedback", id=id, label="spam", text=f"{id} words")
    site.work()
    outcomes = {receipt["id"]: receipt["outcome"] for receipt in site.entries("receipts")}
    assert outcomes == {"before": "learned", "poison": "rejected", "after": "learned"}
    assert site.entries("dead")[0]["reason"].startswith("crashed")


def test_blank_feedback_changes_no_count(site):
    before = site.train().counts(), site.json("status")["examples"]
    assert "blank" in site.teach(label="spam", text=" \n")["reason"]
    assert (site.counts(), site.json("status")["examples"]) == before


def test_workers_reweigh_in_the_background_and_then_go_quiet(site):
    site.train().start()
    for n in range(50):
        site.client.label("spam", f"offer number {n} for you")
    site.wait_for("receipts", 50)
    eventually(lambda: site.json("status")["to_reweigh"] == 0)
    assert site.redis.hget(site.key("model"), "owing") == b"0"
    site.run("check")


@pytest.mark.parametrize("repeats", [3, 40])
def test_one_label_corrects_a_text_that_a_file_repeats(site, repeats):
    text = "Your parcel is ready for collection at the front desk"
    rows = "label,text\nham,Lunch at one?\n" + f"spam,{text}\n" * repeats
    site.run("train", site.file("rows.csv", rows))
    assert site.json("classify", text)["label"] == "spam"
    site.teach(id="seen-later", label="ham", text=text, source="ann")
    assert site.json("classify", text)["like"] == "seen-later"
    site.run("check")
    site.run("forget", "--source", "ann")
    assert site.json("classify", text)["label"] == "spam"
