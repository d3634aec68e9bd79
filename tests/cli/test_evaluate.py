import json
from html.parser import HTMLParser
from pathlib import Path

import pytest
from click.testing import CliRunner

from streamfilter.cli import main

HAM = [f"see you at lunch on day {word}" for word in "abcdefgh"]
SPAM = [f"claim your cash prize with code {word}" for word in "stuv"]
ROWS = [{"label": "ham", "text": t} for t in HAM] + [{"label": "spam", "text": t} for t in SPAM]


def write(rows, name="data.jsonl"):
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name


def run(*arguments, status=0, **options):
    result = CliRunner().invoke(main, ["evaluate", *arguments], catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def summary(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(ROWS)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), {}, ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(attrs)
        if tag == "polyline":
            assert "nan" not in self.attributes["points"]

    def handle_data(self, data):
        self.text += data


def test_json():
    result = summary("data.jsonl", "--folds", "4")
    assert (result["examples"], result["errors"], result["accuracy"]) == (12, 0, 1)
    assert result["confusion"] == {"ham": {"ham": 8, "spam": 0}, "spam": {"ham": 0, "spam": 4}}
    assert [fold["examples"] for fold in result["folds"]] == [3] * 4


def test_the_terminal_shows_every_measure_and_the_columns_taken():
    result = run("data.jsonl")
    for words in ("mean", "as rates", "Precision", "MCC", "unsure", "ROC", "spam=0.5", "training"):
        assert words in result.stdout
    assert "text from 'text', label from 'label'" in result.stderr


def test_standard_input():
    assert summary("-", input=Path("data.jsonl").read_bytes())["examples"] == 12


def test_a_label_for_each_file():
    Path("a").write_text("\n".join(HAM))
    Path("b").write_text("\n".join(SPAM))
    result = summary("a", "b", "--label", "ham", "--label", "spam")
    assert [own["examples"] for own in result["labels"].values()] == [8, 4]


def test_a_fold_column():
    path = write({**row, "part": [10, 2][index % 2]} for index, row in enumerate(ROWS))
    assert [f["fold"] for f in summary(path, "--fold-column", "part")["folds"]] == ["2", "10"]


def test_a_test_file_with_a_label_that_was_never_learned():
    test = write([ROWS[0], {"label": "Other", "text": "lunch"}], "test.jsonl")
    result = summary("data.jsonl", "--test", test, "--min-confidence", "other=0.9")
    assert (result["examples"], result["errors"], result["also_in_training"]) == (2, 1, 1)
    assert result["labels"]["spam"] == {"examples": 0, "precision": None, "recall": None}
    assert result["warnings"][0].startswith("test.jsonl, line 2: the only row labelled 'other'")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("absent.csv", 1, "absent.csv: no such file"),
        ("data.jsonl --folds 13", 1, "lower --folds"),
        ("data.jsonl --labels ham,junk", 1, "line 9: unknown label 'spam'"),
        ("data.jsonl --label a --label b", 1, "once for each file"),
        ("data.jsonl --report no/page.html", 1, "folder does not exist"),
        ("ham.jsonl", 1, "every row is labelled 'ham'"),
        ("ham.jsonl --test data.jsonl", 1, "one label"),
        ("data.jsonl --report data.jsonl", 2, "overwrite"),
        ("data.jsonl --folds 2 --online", 2, "keep one"),
        ("data.jsonl --online --vocabulary 5", 2, "--online"),
        ("data.jsonl --encoding klingon", 2, "--encoding"),
    ],
)
def test_refusals(arguments, status, cause):
    write(ROWS[:8], "ham.jsonl")
    assert cause in run(*arguments.split(), status=status).stderr


def test_users_text_stays_text():
    text = '</div></svg><script>alert(1)</script><img src="x" onerror="y"> \x1b[2J'
    label = '[red]<i a="b">\u202e'
    rows = [{"label": "ham", "text": t, "<u>": "<s>"} for t in [*HAM, f"{SPAM[0]} {text}"]]
    rows += [{"label": label, "text": t, "<u>": "<q>"} for t in SPAM * 3]
    rows[8]["<u>"] = "<q>"
    result = run(write(rows, "<em>\x1b.jsonl"), "--categorical", "<u>", "--report", "page.html")
    assert '[red]<i a="b">\\u202e' in result.stdout
    assert "\x1b" not in result.output
    page = Page("page.html")
    assert text.replace("\x1b", "\ufffd") in page.text
    assert page.tags.isdisjoint({"script", "img", "link", "i", "u", "s", "q", "em"})
    assert page.attributes.keys().isdisjoint({"src", "href", "onerror", "a"})


def test_the_report_has_every_part():
    path = write({**row, "age": 7 if row["label"] == "ham" else i} for i, row in enumerate(ROWS))
    run(
        path,
        "--numeric",
        "age",
        "--tokenizer",
        "words",
        "--vocabulary",
        "9",
        "--report",
        "page.html",
    )
    text = Page("page.html").text
    for words in (
        *("Confusion matrix", "Trade-off", "Learning curve", "Calibration", "cut-off: 9"),
        *("Strongest features", "Priors", "9.5 ± 1.29", "Worst mistakes"),
    ):
        assert words in text


MANY = [{"label": f"l{i % 12}", "text": f"w{chr(97 + i % 11)}", "age": i} for i in range(48)]


@pytest.mark.parametrize(
    ("rows", "arguments"),
    [
        ([ROWS[0], ROWS[-1]], ""),
        ([ROWS[0], ROWS[-1]], "--online"),
        (ROWS, "--test data.jsonl --labels ham,spam,unused"),
        ([{**row, "text": ""} for row in ROWS], ""),
        ([{"label": row["label"], "age": 1e308} for row in ROWS], "--numeric age"),
        (MANY, "--numeric age"),
    ],
)
def test_reports_of_odd_data(rows, arguments):
    result = run(write(rows), *arguments.split(), "--report", "page.html")
    assert result.stdout.startswith(f"{len(rows)} rows tested")
    assert "Worst mistakes" in Page("page.html").text
