import csv
import gzip
import io
import json
import os
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from streamfilter.datasets import Dataset, FileOptions
from streamfilter.errors import InputError
from streamfilter.settings import Settings

MESSAGES = [
    ("ham", "Déjà vu, we met at the café; remember?"),
    ("spam", 'Say "yes" to win £500, or €600'),
    ("ham", "Two lines:\nthe second is here"),
    ("spam", "Réclamez votre prix dès à présent"),
    ("ham", "See you at six"),
]
TABLE = Settings(numeric="age", categorical="channel")


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


CSV = delimited([("label", "text"), *MESSAGES])


def pairs(rows):
    return [(row.label, row.fields["text"]) for row in rows]


SAVED_AS = {
    "csv": CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "cp1252": CSV.encode("cp1252"),
    "gzip": gzip.compress(CSV.encode()),
    "no header": delimited(MESSAGES),
    "no header, text first": delimited(row[::-1] for row in MESSAGES),
    "no header, title": "My messages\n\n" + delimited(MESSAGES),
    "tabs": delimited([("Category", "Message"), *MESSAGES], delimiter="\t"),
    "semicolons": delimited([("label", "text"), *MESSAGES], delimiter=";"),
    "pipes, no header": delimited(MESSAGES, delimiter="|"),
    "all quoted": delimited([("label", "text"), *MESSAGES], quoting=csv.QUOTE_ALL),
    "unusual names": delimited([("Sorte", "Wortlaut"), *MESSAGES]),
    "case and spaces": delimited(
        [(" LABEL ", "Text "), *((f" {label.upper()} ", text) for label, text in MESSAGES)]
    ),
    "title": "Messages, by week\nExported,2024-01-01\n\n" + CSV,
    "title that is a column name": "Messages\n" + CSV,
    "title like a mail's headers": "Subject: spam reports\nDate: 2024-01-01\n\n" + CSV,
    "json array": json.dumps([{"Text": t, "Label": label} for label, t in MESSAGES], indent=1),
    "sep line": "sep=,\n" + CSV,
    "blank rows": CSV.replace("\nspam", "\n\n  \n,\nspam") + ",\n\n",
    "empty last column": delimited([*row, ""] for row in [("label", "text"), *MESSAGES]),
    "index column": delimited([("", "label", "text"), *((i, *m) for i, m in enumerate(MESSAGES))]),
    "space after commas": "label, text\n"
    + "".join(f"{label}, {delimited([[text]])}" for label, text in MESSAGES),
    "json lines": "\n".join(json.dumps({"Body": t, "class": label}) for label, t in MESSAGES),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_rows(read, form):
    assert pairs(read(SAVED_AS[form])) == MESSAGES


def test_rows_know_the_line_they_start_on(read):
    assert [row.line for row in read("Title\n\n" + CSV)] == [4, 5, 6, 8, 9]


def test_stray_quotes_in_tab_separated_text_swallow_no_rows(read):
    rows = [("ham", '"Hello there'), ("spam", "win now"), ("ham", 'he is 6 foot 2"')]
    assert pairs(read("".join(f"{label}\t{text}\n" for label, text in rows))) == rows
    assert pairs(read("".join(f"{text}\t{label}\n" for label, text in rows))) == rows


def test_quoted_tab_separated_text_may_have_indented_lines(read):
    rows = [("ham", "Dear Ann,\n\tthank you"), ("spam", "win now")]
    assert pairs(read(delimited(rows, delimiter="\t"))) == rows


@pytest.mark.parametrize(
    "content", ["v1,v2,,\nham,one, two,\nspam,win,,\nham,ok,,\n", "ham,one, two\nspam,win\nham,ok"]
)
def test_text_that_spills_is_rejoined(read, content):
    assert pairs(read(content)) == [("ham", "one, two"), ("spam", "win"), ("ham", "ok")]


def test_messages_that_look_like_column_names_are_rows(read):
    rows = [("spam", "text"), ("ham", "message"), ("ham", "hello there"), ("spam", "win now")]
    assert pairs(read(delimited(rows))) == rows
    assert pairs(read("text,spam\nhi there,0\nwin now,1\n")) == [
        ("0", "hi there"),
        ("1", "win now"),
    ]


def test_one_message_a_line(read):
    lines = ['Hi, "you', "Yes, sure", "text", "a;b\tc", "Call, text"]
    content = "\n\n".join(lines)
    assert pairs(read(content, label=" Spam")) == [("spam", line) for line in lines]
    assert pairs(read(content, labelled=False)) == [("", line) for line in lines]
    assert pairs(read("text\nhi", labelled=False, file_format="lines")) == [
        ("", "text"),
        ("", "hi"),
    ]


@pytest.mark.parametrize("content", [CSV, delimited(MESSAGES, delimiter="\t")])
def test_a_labelled_file_can_be_classified(read, content):
    assert pairs(read(content, labelled=False)) == [("", text) for _, text in MESSAGES]


def test_a_single_column_with_a_header(read):
    content = 'text\n"Hi, you"\nYes, sure\n'
    assert pairs(read(content, label="ham")) == [("ham", "Hi, you"), ("ham", "Yes, sure")]


def test_unlabelled_rows_keep_ids_copies_and_non_numbers(read):
    settings = Settings(numeric="age", copy="user,absent")
    (row,) = read("id,text,age,user\nm1,hi,old,ann\n", settings, labelled=False)
    assert (row.id, row.fields) == ("m1", {"text": "hi", "age": "old", "user": "ann"})


def test_columns_by_name_or_number(read):
    content = "key,a,b,part\nk1,yes,one two,x\nk2,no,three four,y\n"
    rows = read(content, text_column="B", label_column="2", id_column="key", fold_column="part")
    assert rows[1] == ({"text": "three four"}, "no", "k2", "y", 3)


def test_several_text_fields(read):
    (row,) = read("Subject,Body,label\nHi,How are you,ham\n", Settings(text="subject,body"))
    assert row.fields == {"subject": "Hi", "body": "How are you"}


def test_text_is_optional_beside_other_fields_and_missing_values_are_left_out(read):
    rows = read("label,Age,channel\nham,3, sms \nspam,,\nham,NA,NA\n", TABLE)
    assert [row.fields for row in rows] == [{"age": "3", "channel": "sms"}, {}, {"channel": "NA"}]


def test_json_values_of_every_type(read):
    content = '{"label":1,"text":"a \\ud83d","age":NaN}\n' * 300 + '{"label":0,"channel":true}'
    rows = read(content, TABLE)
    assert (rows[0].label, rows[0].fields) == ("1", {"text": "a \ufffd"})
    assert rows[-1].fields == {"text": "", "channel": "true"}


@pytest.mark.parametrize(
    ("cells", "decimal", "numbers"),
    [
        (["1,234", "2,5", "1.000,5"], None, [1.234, 2.5, 1000.5]),
        (["1,234", "2.5", "-1e3"], None, [1234, 2.5, -1000]),
        (["1\u00a0234,5", "−２"], None, [1234.5, -2]),
        (["1,234"], "comma", [1.234]),
        (["1.234"], None, [1.234]),
    ],
)
def test_numbers_as_people_write_them(read, cells, decimal, numbers):
    content = "label;age\n" + "".join(f"ham;{cell}\n" for cell in cells)
    rows = read(content, Settings(numeric="age"), decimal=decimal)
    assert [float(row.fields["age"]) for row in rows] == numbers


REFUSED = {
    "empty": ("\n \n", {}, "empty"),
    "header alone": ("label,text\n", {}, "line 1: a header and no rows"),
    "cut-off gzip": (gzip.compress(CSV.encode())[:-20], {}, "cut off"),
    "wrong encoding": (CSV.encode("cp1252"), {"encoding": "utf-8"}, "line 2: .*--encoding"),
    "no labels": ("hello there\nwin a prize\n", {}, "--label for the whole file"),
    "contradicted label": (CSV, {"label": "spam"}, "other labels than --label"),
    "two label columns": ("text;a;b\nhi you;1;x\nwin it;2;y\n", {}, "'a' or 'b'.*--label-column"),
    "two text columns": ("label,body,message\nham,a b,c d\n", {}, "--text-column"),
    "header or not": ("red,one two\nblue,three four\nblue,five six\n", {}, "line 1: .*--header"),
    "unknown column": (CSV, {"text_column": "x"}, "no column 'x' among 'label', 'text'"),
    "short row": (CSV + "ham\n", {}, "line 8: expected 2 columns and found 1"),
    "short first row": ("ham\n" + delimited(MESSAGES), {}, "line 1: expected 2"),
    "long row": ("text,label\nhi,ham\na,b,spam\n", {}, "line 3: expected 2"),
    "no label": (CSV + ",hello\n", {}, "line 8: the label is empty"),
    "mistyped label": (CSV + "ham.,hi\n", {}, "line 8: the labels 'ham.' and 'ham' nearly match"),
    "totals": (CSV + "Total,\n", {}, "line 8: .*row of totals"),
    "summed labels": ("text,label\nhi,0\nwin,1\nbuy,1\nTotal,2\n", {}, "line 5: .*row of totals"),
    "units": ("text,label\n,-\nhi there,0\nwin now,1\n", {}, "line 2: .*'-' for a label"),
    "no id": ("id,label,text\n,ham,hi\n", {"id_column": "id"}, "line 2: 'id' is empty"),
    "open quote": (CSV + 'ham,"oops\nspam,win\n', {}, "line 8: a quote.*--no-quotes"),
    "second header": (CSV + CSV, {}, "line 8: the header comes again"),
    "huge line": (CSV + "ham," + "é" * 600_000, {}, "line 8: the row is over 1 MiB"),
    "huge cell": (CSV + 'ham,"' + "a line\n" * 200_000, {}, "line 8: the row is over 1 MiB"),
    "bad json": ('{"label":"ham","text":"a"}\n{"label":', {}, "line 2: not valid JSON"),
    "missing key": ('{"label":"ham","text":"a"}\n{"label":"ham"}', {}, "line 2: .*no 'text'"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_the_file_and_the_cause_in_one_line(read, case):
    content, options, cause = REFUSED[case]
    with pytest.raises(InputError, match=f"data.*{cause}") as caught:
        read(content, **options)
    assert str(caught.value).isprintable()


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("old", "not a number"), ("1e999", "not a number"), ("1,234", "two ways.*--decimal")],
)
def test_a_labelled_row_needs_real_numbers(read, cell, cause):
    with pytest.raises(InputError, match=f"line 3: '{cell}' in 'age' .*{cause}"):
        read(f"label;age\nham;1\nham;{cell}\n", Settings(numeric="age"))


def test_a_row_just_under_the_limit_is_read(read):
    assert len(read(CSV + "ham," + "a" * 1_000_000)[-1].fields["text"]) == 1_000_000


@pytest.mark.parametrize(("name", "cause"), [("absent", "no such file"), ("", "holds no messages")])
def test_paths_with_nothing_to_read(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        Dataset(str(tmp_path / name), Settings(), FileOptions())


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV.encode()))))
    with Dataset("-", Settings(), FileOptions()) as dataset:
        assert pairs(dataset) == pairs(dataset) == MESSAGES
        assert dataset.description == (
            "gzip, utf-8, comma-separated, header on line 1; text from 'text', label from 'label'"
        )


def test_a_pipe_can_be_read_twice(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CSV.encode()], daemon=True).start()
    with Dataset(str(pipe), Settings(), FileOptions()) as dataset:
        assert pairs(dataset) == pairs(dataset) == MESSAGES


def test_reading_does_not_import_numba():
    code = "import sys, streamfilter.datasets; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif("STREAMFILTER_CORPORA" not in os.environ, reason="needs the public corpora")
@pytest.mark.parametrize(
    ("name", "options", "examples", "spam"),
    [
        ("SMSSpamCollection", {}, 5574, 747),
        ("spam.csv", {}, 5572, 747),
        ("TurkishSMSCollection.csv", {"label_column": "GroupText"}, 4751, 2536),
        ("dataset_sms_spam_v1.csv", {}, 1143, 0),
        ("ham-samples.txt", {"label": "ham"}, 438, 0),
        ("spam-samples.txt", {"label": "spam"}, 182, 182),
    ],
)
def test_corpora_as_published(name, options, examples, spam):
    path = Path(os.environ["STREAMFILTER_CORPORA"], "as-published", name)
    with Dataset(str(path), Settings(), FileOptions(**options)) as dataset:
        labels = Counter(row.label for row in dataset)
    assert (labels.total(), labels["spam"]) == (examples, spam)
