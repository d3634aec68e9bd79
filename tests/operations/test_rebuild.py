import json
import stat
import threading

import pytest

from streamfilter import Classifier, DamagedError, FormatError
from streamfilter.operations import rebuild
from streamfilter.store.model import cache, draft
from tests.support.site import HAM, SPAM


def described(site):
    return sorted(site.lines("examples"), key=lambda example: example["id"])


def test_export_and_import_restore_the_model_but_not_the_streams(sites, tmp_path):
    source, target, file = sites().train(), sites(), tmp_path / "model.jsonl"
    source.run("configure", "--min-confidence", 0.9, "--partitions", 2)
    source.teach(label="spam", text="x y", id=b"\xff", source="ann")
    source.run("export", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    target.run("configure", "--copy", "to")
    target.run("import", file)
    assert (described(target), target.counts()) == (described(source), source.counts())
    settings = target.json("configure")
    assert (settings["min_confidence"], settings["partitions"], settings["copy"]) == (
        0.9,
        1,
        ["to"],
    )
    expected = source.json("classify", "free lunch")["probability"]
    assert Classifier.load(file).classify("free lunch").probability == pytest.approx(expected)
    assert target.teach(label="ham", text="x y", id=b"\xff")["outcome"] == "relabelled"
    assert "--replace" in target.run("import", file, status=1).stderr
    target.run("import", "-", "--replace", input=file.read_bytes().replace(b"\n", b"\r\n"))
    assert described(target) == described(source)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda lines: lines[:-1], "cut off"),
        (lambda lines: [*lines[:50], lines[50][:20]], "cut off"),
        (lambda lines: lines[:5] + lines[6:], "was changed"),
        (lambda lines: lines + lines, "was changed"),
        (lambda lines: [], "not a streamfilter export"),
        (lambda lines: ['{"label": "ham", "text": "hi"}'], "not a streamfilter export"),
        (lambda lines: [lines[0].replace('"version":2', '"version":3')], "export format 3"),
    ],
)
def test_a_bad_file_changes_nothing(site, tmp_path, spoil, cause):
    lines = site.train().run("export", "-").stdout.splitlines()
    head = site.redis.hgetall(site.key("model"))
    file = site.file("bad.jsonl", "\n".join(spoil(lines)))
    assert cause in site.run("import", file, "--replace", status=1).stderr
    assert site.redis.hgetall(site.key("model")) == head


def test_an_export_made_while_learning_passes_check(sites, tmp_path):
    source, target = sites().train(), sites()
    source.start()
    for n in range(600):
        source.client.label("ham" if n % 3 else "spam", f"note {n}", id=n % 100)
        if n == 300:
            source.run("export", tmp_path / "live.jsonl")
    target.run("import", tmp_path / "live.jsonl")
    assert target.json("check")["examples"] >= 130


@pytest.mark.parametrize("option", [("--tokenizer", "words"), ("--event-model", "textbook")])
def test_new_features_give_the_model_that_training_afresh_would(sites, option):
    changed, fresh = sites().train(), sites()
    changed.teach(action="forget", id="tombstone")
    changed.run("configure", *option)
    fresh.run("configure", *option)
    assert changed.counts() == fresh.train().counts()
    assert changed.ask(text="prize")["probability"] == fresh.ask(text="prize")["probability"]
    assert changed.redis.keys(changed.key("model:0:*")) == []
    assert changed.redis.hexists(changed.key("model:1:examples"), bytes(8) + b"tombstone")


def test_workers_score_through_a_rebuild_and_feedback_lands_after_it(site, monkeypatch):
    site.train().start()
    switch, seen = rebuild.Builder.switch, {}

    def meanwhile(builder):
        seen["feedback"] = site.client.label("spam", "quokka", id="late")
        seen["verdict"] = site.client.ask(SPAM, timeout=30)
        return switch(builder)

    monkeypatch.setattr(rebuild.Builder, "switch", meanwhile)
    site.run("configure", "--tokenizer", "words")
    assert seen["verdict"].label == "spam"
    assert site.client.receipt(seen["feedback"], timeout=30).outcome == "learned"
    assert site.json("check")["examples"] == 131


def test_an_interrupted_rebuild_changes_nothing_and_can_be_run_again(site, monkeypatch):
    before = site.train().counts()
    with monkeypatch.context() as killed:
        killed.setattr(rebuild.Builder, "switch", lambda builder: 1 / 0)
        killed.setattr(rebuild.Builder, "__exit__", lambda *arguments: None)
        with pytest.raises(ZeroDivisionError):
            site.run("configure", "--tokenizer", "words")
    assert (site.counts(), site.json("configure")["tokenizer"]) == (before, "default")
    site.run("configure", "--event-model", "textbook")
    assert site.json("check")["examples"] == 130


def test_check_finds_and_repairs_a_wrong_count(site):
    before = site.train().counts()
    first, second = [f for f, count in before[b"spam"].items() if int(count) > 1][:2]
    site.redis.hincrby(site.key("model:0:counts:spam"), first, 1)
    site.redis.hincrby(site.key("model:0:counts:spam"), second, -1)
    assert "2 counts of label 'spam'" in site.run("check", status=1).stderr
    assert site.json("check", "--repair")["repaired"]
    assert site.counts() == before
    site.run("check")


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda sketch: sketch[:-1], "unreadable"),
        (lambda sketch: b"ab" * 64 + sketch[128:], "match"),
    ],
)
def test_check_finds_and_repairs_a_wrong_sketch(site, spoil, problem):
    key = site.train().key("model:0:sketches")
    before = site.redis.hgetall(key)
    site.redis.hset(key, max(before), spoil(before[max(before)]))
    assert problem in site.run("check", status=1).stderr
    site.run("check", "--repair")
    assert site.redis.hgetall(site.key("model:1:sketches")) == before


@pytest.mark.parametrize("key", ["model", "model:0:totals", "model:0:counts:ham", "model:0:index"])
def test_a_partly_evicted_model_is_never_scored_from(site, key):
    site.train().run("configure", "--min-confidence", 0.7)
    before, running = site.examples().keys(), site.worker()
    running.step()
    site.redis.delete(site.key(key))
    site.add("feedback", label="spam", text="waits", id="w")
    site.add("feedback", action="forget", id="w")
    site.add("messages", text=HAM)
    for worker in running, site.worker():
        with pytest.raises(DamagedError, match="evicted"):
            worker.step()
    assert "evicted" in site.json("status")["warnings"][0]
    site.run("classify", HAM, status=1)
    assert site.entries("verdicts") == site.entries("receipts") == []
    site.run("check", "--repair")
    while running.step():
        pass
    assert [verdict["label"] for verdict in site.entries("verdicts")] == ["ham"]
    assert (site.examples().keys(), site.json("configure")["min_confidence"]) == (before, 0.7)
    site.run("check")


def test_evicted_examples_are_not_exported_as_an_empty_backup(site, tmp_path):
    site.train().run("export", tmp_path / "good")
    site.redis.delete(site.key("model:0:examples"))
    site.run("export", tmp_path / "good", status=1)
    site.run("import", tmp_path / "good", "--replace")
    assert site.json("check")["examples"] == 130


@pytest.mark.parametrize("version", ["format", "tokenizer"])
def test_newer_data_is_refused_by_name(site, version):
    site.train().redis.hset(site.key("model"), version, 99)
    with pytest.raises(FormatError, match=f"{version} 99"):
        site.worker().run()
    assert f"{version} 99" in site.run("check", "--repair", status=1).stderr


def test_an_older_tokenizer_is_upgraded_by_repair(site, monkeypatch):
    site.train()
    for module in cache, draft, rebuild:
        monkeypatch.setattr(module, "TOKENIZER_VERSION", 99)
    assert "older streamfilter" in site.run("check", status=1).stderr
    site.run("check", "--repair")
    assert site.redis.hget(site.key("model"), "tokenizer") == b"99"
    assert site.json("classify", SPAM)["label"] == "spam"


def test_a_deeply_nested_header_is_one_line(site):
    header = '{"format":"streamfilter-export","version":2,"settings":{"x":%s}}\n'
    file = site.file("deep.jsonl", header % ("[" * 900 + "]" * 900))
    assert "not a streamfilter export" in site.run("import", file, status=1).stderr


def test_train_and_feedback_at_once_keep_the_sum(site):
    rows = "".join(json.dumps({"label": "ham", "text": f"row {n}"}) + "\n" for n in range(3000))
    site.start(), site.start()
    labelling = threading.Thread(
        target=lambda: [site.client.label("spam", f"row {n}") for n in range(0, 3000, 10)]
    )
    labelling.start()
    site.run("train", site.file("rows.jsonl", rows))
    labelling.join()
    site.wait_for("receipts", 300)
    assert site.json("status")["examples"] == {"ham": 2700, "spam": 300}
    site.run("check")


def test_a_repair_of_a_lost_head_never_looks_like_a_new_filter(site, monkeypatch):
    site.train().run("configure", "--min-confidence", 0.7)
    site.redis.delete(site.key("model"))
    with monkeypatch.context() as killed:
        killed.setattr(rebuild.Builder, "switch", lambda builder: 1 / 0)
        killed.setattr(rebuild.Builder, "__exit__", lambda *arguments: None)
        with pytest.raises(ZeroDivisionError):
            site.run("check", "--repair")
    with pytest.raises(DamagedError):
        site.worker().step()
    assert site.json("check", "--repair")["examples"] == 130
    assert site.json("configure")["min_confidence"] == 0.7


def test_a_mistyped_name_does_not_overwrite_a_backup(site, tmp_path):
    site.train().run("export", tmp_path / "backup")
    site.run("export", tmp_path / "backup", "--name", "mistyped", status=1)
    assert Classifier.load(tmp_path / "backup").examples == {"ham": 80, "spam": 50}
