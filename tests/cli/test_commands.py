import os
import subprocess
import sys

import pytest

from streamfilter.cli.commands.demo import SAMPLE
from streamfilter.store.connection.private import free_port
from tests.support.servers import connect
from tests.support.site import HAM, SPAM, Site

ROWS = f"label,text\nspam,free prize\nspam,free prize\nham,{HAM}\n"


def test_train_counts_repeats_and_a_second_run_changes_nothing(site):
    file = site.file("rows.csv", ROWS)
    assert site.json("train", file)["examples"] == {"ham": 1, "spam": 2}
    head = site.redis.hgetall(site.key("model"))
    assert site.json("train", file)["duplicate"] == 3
    assert site.redis.hgetall(site.key("model")) == head


def test_train_never_overrides_feedback(site):
    file = site.file("rows.csv", ROWS)
    site.run("train", file)
    assert site.teach(label="ham", text="free prize")["outcome"] == "relabelled"
    site.teach(action="forget", text=HAM)
    result = site.json("train", file)
    assert (result["stale"], result["examples"]) == (2, {"ham": 1, "spam": 1})


def test_a_file_can_be_undone_by_its_name_and_trained_again(site):
    file = site.file("rows.csv", ROWS)
    site.run("train", file)
    assert site.json("forget", "--source", "rows.csv")["forgotten"] == 3
    assert site.counts() == {}
    assert site.json("train", file)["learned"] == 3


def test_train_under_a_limit_keeps_the_last_rows_and_settles(site):
    site.run("configure", "--max-examples", 10)
    first, second = site.json("train", SAMPLE), site.json("train", SAMPLE)
    assert first["examples"] == {"ham": 10, "spam": 10}
    assert (second["duplicate"], second["model"]) == (20, first["model"])


def test_a_new_filter_takes_the_files_labels_and_a_bad_row_learns_nothing(site):
    site.run(
        "train", site.file("a.csv", "id,label,text\n1,OK,hi\n2,scam,pay\n"), "--id-column", "id"
    )
    assert site.examples() == {"1": "ok", "2": "scam"}
    bad = site.file("b.csv", "label,text\nok,hello\nscma,pay now\n")
    assert "line 3" in site.run("train", bad, status=1).stderr
    assert "blank" in site.run("train", site.file("c.csv", "label,text\nok,\n"), status=1).stderr
    assert len(site.examples()) == 2
    assert "has 1 example;" in site.run("configure", "--labels", "ok,spam", status=2).stderr


def test_classify_a_file_and_explain(site):
    file = site.train().file("new.txt", f"{SPAM}\n{HAM}\n")
    assert [v["label"] for v in site.lines("classify", "--file", file)] == ["spam", "ham"]
    why = site.json("classify", "Claim your PRIZE", "--explain")
    assert sum(item["weight"] for item in why["evidence"]) == pytest.approx(why["score"])
    assert "PRIZE" in site.run("classify", "Claim your PRIZE", "--explain").stdout


def test_send_label_and_watch(site):
    site.train().start()
    entry = site.json("send", SPAM, "--id", "m1", "--field", "to=ann", "--wait")["entry"]
    assert site.json("label", "ham", "--entry", entry, "--wait")["outcome"] == "learned"
    assert "the labels are" in site.run("label", "spma", SPAM, "--wait", status=1).stderr
    assert "dead letter" in site.run("send", "--field", "body=x", "--wait", status=1).stderr
    watched = site.lines("watch", "--from-start", "--count", 3)
    assert {"m1", None} == {line.get("id") for line in watched}
    [letter, _] = site.lines("dead", "list")
    site.run("dead", "delete", letter["letter"])
    assert site.json("status")["dead_letters"] == 1


def test_users_text_cannot_drive_the_terminal(site):
    hostile = "\x1b[2J\x9b\u202e[red]x[/red]\nfake line"
    site.train().teach(label="spam", text=hostile, id=hostile, source=hostile)
    site.ask(text=hostile, id=hostile)
    site.teach(label=hostile, text=hostile)
    for command in (
        ["examples", "--id", hostile],
        ["dead", "list"],
        ["watch", "--from-start", "--count", 2],
        ["classify", hostile, "--explain"],
    ):
        output = site.run(*command).stdout
        assert output and not set(output) & set("\x1b\x9b\u202e")
        assert "\nfake" not in output


def test_status_says_what_is_wrong_with_the_server(launch, tmp_path):
    with Site(launch("--maxmemory-policy", "allkeys-lru").url, "f", tmp_path) as site:
        site.client.send_many([HAM] * 3)
        assert site.json("status")["backlog"] == 3
        screen = site.run("status").stdout
    for words in "appendonly yes", "maxmemory-policy noeviction", "no worker", "3 unread":
        assert words in " ".join(screen.split())


def streamfilter(*arguments, **options):
    command = [sys.executable, "-m", "streamfilter", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


@pytest.mark.parametrize("command", [["status"], ["worker"], ["send", "hi"], ["train", SAMPLE]])
def test_failures_are_one_line_with_no_password(launch, command):
    locked = launch("--requirepass", "right").port
    for port, cause in (free_port(), "cannot reach"), (locked, "refused the user name or password"):
        result = streamfilter(*command, "--url", f"redis://:hunter2@127.0.0.1:{port}")
        [line] = result.stderr.splitlines()
        assert result.returncode == 1
        assert cause in line
        assert "hunter2" not in line


@pytest.mark.parametrize("command", [["train"], ["import"], ["classify", "--file"]])
def test_a_missing_file_is_named(site, command):
    [line] = site.run(*command, site.folder / "absent.csv", status=1).stderr.splitlines()
    assert "absent.csv" in line


def test_commands_that_do_not_score_do_not_load_numpy(site):
    for command in (
        ["--help"],
        ["status"],
        ["send", "x"],
        ["examples"],
        ["configure", "--copy", "a"],
    ):
        environment = {"PYTHONPROFILEIMPORTTIME": "1", "STREAMFILTER_URL": site.url}
        result = streamfilter(
            *command, env=os.environ | environment | {"STREAMFILTER_NAME": site.name}
        )
        assert result.returncode == 0
        assert "click" in result.stderr
        assert "numpy" not in result.stderr


@pytest.mark.parametrize("path", ["", os.environ["PATH"]])
def test_the_demo_shows_a_correction_take_effect(path):
    result = streamfilter("demo", env=os.environ | {"PATH": path})
    assert result.returncode == 0, result.stderr
    assert path or "fakeredis" in result.stdout
    labels = [line.split()[1] for line in result.stdout.splitlines() if "->" in line]
    assert labels[:4] == ["ham", "spam", "spam", "unsure"]
    before, after = result.stdout.split("4. ")[1].split("5. ")
    assert "-> spam" not in before
    assert "-> spam" in after.splitlines()[2]


def test_the_demo_serves_until_stopped():
    command = [sys.executable, "-m", "streamfilter", "demo", "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = next(line for line in demo.stdout if "redis://" in line).split("=")[1].strip()
            assert streamfilter("send", SPAM, "--wait", "--url", url).stdout.split()[1] == "spam"
        finally:
            demo.terminate()
            demo.communicate()
    assert demo.returncode == 0
    with connect(url) as redis, pytest.raises(Exception, match="refused"):
        redis.ping()


def test_training_again_after_a_change_of_fields_replaces_the_rows(site):
    file = site.file("rows.csv", "label,text,age\nspam,prize,1\nspam,prize,2\nham,lunch,\n")
    site.run("train", file)
    for fields, content in ("age", {"text": "prize", "age": "2"}), ("", {"text": "prize"}):
        site.run("configure", "--numeric", fields)
        assert site.json("train", file)["examples"] == {"ham": 1, "spam": 2}
        assert site.lines("examples", "--label", "spam")[1]["content"] == content
    assert "no example has any" in site.run("configure", "--text", "body").stderr


def test_a_column_of_sentences_is_not_left_out_in_silence(site):
    site.run("configure", "--numeric", "age")
    file = site.file("rows.csv", f"label,wording,age\nham,{HAM},1\nspam,You have won a prize,2\n")
    assert "--text-column" in site.run("train", file, status=1).stderr


def test_files_that_number_their_rows_alike_are_refused_before_any_change(site):
    one = site.file("a.csv", "id,label,text\n0,ham,lunch at one\n1,spam,win cash\n")
    other = site.file("b.csv", "id,label,text\n0,ham,see you\n1,spam,cheap loans\n")
    assert "id '0'" in site.run("train", one, other, "--id-column", "id", status=1).stderr
    assert site.examples() == {}
    assert site.json("train", one, one, "--id-column", "id")["duplicate"] == 2


def test_a_dash_is_standard_input(site):
    site.run("label", "spam", "-", input="win cash\n")
    site.run("send", "-", input="two\nlines\r\n")
    site.work()
    assert site.json("examples")["content"] == {"text": "win cash"}
    assert site.entries("messages") == [{"text": "two\nlines"}]


def test_the_second_of_two_text_fields_may_be_named_text(site):
    site.run("configure", "--text", "subject,text")
    client, both = site.client, {"subject": "Hello", "text": "my bike"}
    client.send(**both)
    site.run("send", "my bike", "--field", "subject=Hello")
    client.label("ham", **both)
    client.forget(**both)
    sent = site.entries("messages") + site.entries("feedback")
    assert [{name: each.get(name) for name in both} for each in sent] == [both] * 4


def test_a_wait_that_runs_out_is_not_taken_for_a_failed_write(site):
    said = site.run("send", "hello", "--wait", "--timeout", 0.01, status=1).stderr
    assert said.endswith("start a worker if none is running\n")


@pytest.mark.unmanaged
def test_status_says_when_the_address_is_a_replicas(own, launch):
    replica = launch("--replicaof", "127.0.0.1", str(own.redis.info()["tcp_port"]))
    for url, is_replica in (own.url, False), (replica.url, True):
        assert ("is a replica" in own.run("status", "--url", url).stdout) == is_replica
