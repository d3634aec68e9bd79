import json

import pytest

from streamfilter.content import MAX_BYTES
from tests.support.site import HAM, SPAM


def test_a_backlog_from_before_the_first_worker_is_scored(site):
    site.train()
    first, second = site.add("messages", text=SPAM, id="m1"), site.add("messages", text=HAM)
    site.work()
    spam, ham = site.entries("verdicts")
    assert list(spam) == ["id", "entry", "label", "guess", "probability", "model"]
    assert (spam["id"], spam["entry"], spam["label"]) == ("m1", first, "spam")
    assert (ham["id"], ham["entry"], ham["label"]) == (second, second, "ham")
    assert site.redis.xpending(site.key("messages"), site.name)["pending"] == 0


def test_the_worker_and_classify_agree(site):
    verdict = site.train().ask(text="free lunch tomorrow")
    direct = site.json("classify", "free lunch tomorrow")
    assert float(verdict["probability"]) == pytest.approx(direct["probability"], abs=1e-7)
    assert (verdict["guess"], int(verdict["model"])) == (direct["guess"], direct["model"])


def test_untrained_until_two_labels_have_examples(site):
    site.teach(label="spam", text=SPAM)
    assert site.ask(text=SPAM)["label"] == "spam"  # As a copy.
    verdict = site.ask(text=HAM)
    assert (verdict["label"], verdict["reason"]) == ("unsure", "untrained")
    assert verdict["guess"] == verdict["probability"] == ""
    assert "none of ham" in " ".join(site.json("status")["warnings"])


@pytest.mark.parametrize("text", ["", "   ", "xylophone quokka"])
def test_nothing_known_is_no_evidence(site, text):
    verdict = site.train().ask(text=text)
    assert (verdict["label"], verdict["reason"]) == ("unsure", "no-evidence")


def test_running_workers_follow_the_settings(site):
    assert site.train().ask(text=SPAM, to="ann")["label"] == "spam"
    site.run("configure", "--min-confidence", "spam=1,ham=0.5", "--copy", "to")
    verdict = site.ask(text="prize", to="ann")
    assert (verdict["label"], verdict["reason"]) == ("unsure", "low-confidence")
    assert (verdict["guess"], verdict["to"]) == ("spam", "ann")


def test_bad_entries_alone_are_dead_letters(site):
    site.train().run("configure", "--copy", "to")
    site.add("messages", text=SPAM, to="a")
    unnamed = site.add("messages", body=SPAM, id="b")
    site.add("messages", text="x" * (MAX_BYTES + 1))
    site.add("messages", text="x" * (MAX_BYTES - len(HAM) - 1) + " " + HAM, id="whole")
    site.work()
    verdicts = site.entries("verdicts")
    assert [(v["guess"], v.get("to")) for v in verdicts] == [("spam", "a"), ("ham", None)]
    no_text, large = site.entries("dead")
    assert no_text == {
        "stream": site.key("messages"),
        "entry": unnamed,
        "reason": "none of the filter's fields is there: text",
        "original.body": SPAM,
        "original.id": "b",
    }
    assert large["reason"] == "too-large"
    assert len(large["original.text"]) == MAX_BYTES + 1


def test_a_dead_letter_keeps_the_first_hundred_fields(site):
    site.add("messages", **{f"f{n}": n for n in range(9000)})
    site.work()
    assert list(site.entries("dead")[0])[3:] == [f"original.f{n}" for n in range(100)]


def test_bytes_that_are_not_utf8(site):
    identity = b'\xff\x00"\\,\r\n'
    site.train().ask(text=b"\xff\xfe " + SPAM.encode(), id=identity)
    [(_, verdict)] = site.redis.xrange(site.key("verdicts"))
    assert (verdict[b"id"], verdict[b"label"]) == (identity, b"spam")


def test_entries_of_mixed_shapes_keep_their_own_fields(site):
    site.train()
    expected = []
    for n in range(1200):
        text, label = (SPAM, "spam") if n % 3 else (HAM, "ham")
        fields = {"id": f"m{n}", "text": text} if n % 2 else {"text": text, "other": "x"}
        entry = site.add("messages", **fields)
        expected.append((fields.get("id", entry), label))
    site.work()
    assert [(v["id"], v["label"]) for v in site.entries("verdicts")] == expected


def test_a_message_in_a_json_field(site):
    site.train().run("configure", "--json-field", "payload", "--copy", "user")
    verdict = site.ask(payload=json.dumps({"text": SPAM, "id": 7, "user": {"name": "x"}}))
    assert (verdict["id"], verdict["label"], verdict["user"]) == ("7", "spam", '{"name":"x"}')
    assert site.teach(label="ham", entry=verdict["entry"])["id"] == "7"
    site.add("messages", payload="[not json")
    site.client.send(HAM, id="sent")
    site.work()
    assert "JSON object" in site.entries("dead")[0]["reason"]
    assert site.entries("verdicts")[-1]["id"] == "sent"


def test_several_fields_of_each_kind(site):
    site.run("configure", "--text", "subject,body", "--numeric", "age", "--categorical", "country")
    for n in range(8):
        site.teach(label="ham", subject="lunch", body=f"at one {n}", age=100 + n, country="se")
        site.teach(label="spam", subject="prize", body=f"call {n}", age=n, country="xx")
    assert site.ask(subject="prize")["guess"] == "spam"
    assert site.ask(age=101)["label"] == "ham"
    assert site.ask(country="XX")["guess"] == "spam"
    assert site.ask(body="call", age="abc")["probability"] == site.ask(body="call")["probability"]
    assert site.teach(label="spam", body="x", age="nan")["outcome"] == "rejected"
    site.run("check")


@pytest.mark.unmanaged
def test_named_streams_and_two_filters_on_one(sites):
    one, other = sites().train(), sites()
    inbox = f"{one.name}-inbox"
    for site in one, other:
        site.run("configure", "--messages-stream", inbox)
    one.run("configure", "--verdicts-stream", f"{{{inbox}}}:out")
    one.client.send(SPAM)
    one.redis.xadd(inbox, {"body": "no text"})
    one.work()
    other.work()
    assert [v["label"] for v in one.entries(f"{{{inbox}}}:out")] == ["spam"]
    assert [v["label"] for v in other.entries("verdicts")] == ["unsure"]
    assert len(one.entries(f"{{{inbox}}}:{one.name}:dead")) == len(one.lines("dead", "list")) == 1


def test_partitions_share_one_model(site):
    site.train().work()
    site.run("configure", "--partitions", 3)
    entries = site.client.send_many([f"zebra crossing {n}" for n in range(6)])
    site.work()
    assert {entry.rpartition(":")[0] for entry in entries} == {"", "1", "2"}
    last = [v["entry"] for v in site.entries(f"{{{site.name}:2}}:verdicts")]
    assert last == [entry for entry in entries if entry.startswith("2:")]
    receipt = site.teach(label="spam", entry=last[0])
    assert (receipt["outcome"], receipt["id"]) == ("learned", last[0])
    assert "cannot be lowered" in site.run("configure", "--partitions", 2, status=2).stderr


def test_scoring_leaves_the_model_alone(site):
    site.train()
    before = site.counts()
    site.client.send_many([f"word{n} other{n}" for n in range(500)])
    site.work()
    assert site.counts() == before
