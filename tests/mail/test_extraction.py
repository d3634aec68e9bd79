import base64
import random
import subprocess
import sys
from email.message import EmailMessage

import pytest

from streamfilter.errors import InputError
from streamfilter.mail import MAX_MAIL_BYTES, extract
from streamfilter.mail.extraction import MAX_TEXT_BYTES
from streamfilter.mail.parts import MAX_DEPTH, MAX_LINES, MAX_PARTS

HTML = '<p>Réclamez <a href="https://prize.example/x">your prize</a></p>'
ENCODED = base64.encodebytes(HTML.encode())
HTML_PART = b"Content-Type: text/html\nContent-Transfer-Encoding: base64\n\n" + ENCODED
NOISE = base64.encodebytes(random.Random(0).randbytes(5700))
FILE_PART = (
    b"Content-Type: application/pdf; name=bill.pdf\nContent-Transfer-Encoding: base64\n\n" + NOISE
)


def multipart(*parts, kind=b"mixed", declared=b"b", used=b"b"):
    body = b"".join(b"--%s\n%s\n" % (used, part) for part in parts)
    return b'Content-Type: multipart/%s; boundary="%s"\n\n%s--%s--\n' % (kind, declared, body, used)


def nested(depth, inner):
    level = b"Content-Type: multipart/mixed; boundary=b%dx\n\n--b%dx\n"
    return b"".join(level % (n, n) for n in range(depth)) + inner


def ordinary():
    mail = EmailMessage()
    mail["Received"] = "from relay.example by mx.example; Thu, 1 Jan 2026 10:00:00 +0000"
    mail["X-Spam-Status"] = "Yes"
    mail["Date"] = "Thu, 1 Jan 2026 10:00:00 +0000"
    mail["From"] = "Zoë <zoe@sender.example>"
    mail["Subject"] = "Выигрыш for you"
    mail.set_content(HTML, subtype="html", cte="base64")
    mail.add_attachment(b"secret words " * 50, "application", "pdf", filename="reçu.pdf")
    return mail.as_bytes()


def test_a_mail_gives_its_subject_text_file_names_and_sender():
    assert extract(ordinary()).split("\n\n") == [
        "Выигрыш for you",
        "From: Zoë <zoe@sender.example>",
        HTML,
        "Attachment: reçu.pdf",
    ]


@pytest.mark.parametrize(
    "saved",
    [
        lambda raw: raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.replace(b"\n", b"\r"),
        lambda raw: b"\xef\xbb\xbf\n" + raw,
        lambda raw: b"From zoe@sender.example Thu Jan  1 10:00:00 2026\n" + raw,
        lambda raw: raw.replace(b"base64", b"Base64 "),
    ],
)
def test_the_way_it_was_saved_changes_nothing(saved):
    assert extract(saved(ordinary())) == extract(ordinary())


SHOWS_THE_HTML = {
    "harmless alternative": multipart(b"\nlunch at noon", HTML_PART, kind=b"alternative"),
    "after an attachment": multipart(FILE_PART, HTML_PART),
    "wrong boundary": multipart(FILE_PART, HTML_PART, declared=b"other"),
    "wrong inner boundary": multipart(multipart(HTML_PART, declared=b"x", used=b"y")),
    "no boundary": multipart(FILE_PART, HTML_PART).replace(b'; boundary="b"', b""),
    "not closed": multipart(FILE_PART, HTML_PART).removesuffix(b"--b--\n"),
    "false close": multipart(b"\nhello\n--b--not", HTML_PART),
    "semicolon in the boundary": multipart(HTML_PART, declared=b"a;b", used=b"a;b"),
    "broken header in a part": multipart(b" oops\n\nhello", HTML_PART),
    "no padding": HTML_PART.rstrip(b"=\n"),
    "stray signs in base64": HTML_PART.replace(ENCODED, ENCODED[:9] + b"!*" + ENCODED[9:]),
    "comment in the type": HTML_PART.replace(b"html", b"html (web)"),
    "unknown charset": HTML_PART.replace(b"html", b"html; charset=x-unheard-of"),
    "charset that is a codec": HTML_PART.replace(b"html", b"html; charset=punycode"),
    "forwarded": multipart(b"Content-Type: message/rfc822\n\nSubject: x\n" + HTML_PART),
    "attached page": multipart(b"Content-Disposition: attachment; filename=a.htm\n" + HTML_PART),
    "deep": nested(MAX_DEPTH, HTML_PART),
    "many parts": multipart(*[b"\nhi"] * (MAX_PARTS - 1), HTML_PART),
    "after a long part": multipart(b"\n" + b"filler " * 100_000, HTML_PART),
    "many headers": b"A: b\n" * 20_000 + HTML_PART,
    "open encoded words": b"Subject:" + b" =?a?q?b" * 200_000 + b"\n" + HTML_PART,
}


@pytest.mark.parametrize("case", SHOWS_THE_HTML)
def test_what_a_mail_program_would_show_is_read(case):
    text = extract(SHOWS_THE_HTML[case])
    assert HTML in text
    assert NOISE[:20].decode() not in text


def test_a_plain_alternative_counts_only_when_the_html_is_empty():
    assert "lunch" not in extract(SHOWS_THE_HTML["harmless alternative"])
    empty = b"Content-Type: text/html\n\n "
    assert extract(multipart(b"\nlunch", empty, kind=b"alternative")) == "lunch"


@pytest.mark.parametrize(
    ("text", "codec", "label"),
    [
        ("привет", "koi8-r", "KOI8-R"),
        ("免费", "gbk", "gb2312"),
        ("무료", "cp949", "ks_c_5601-1987"),
        ("無料", "iso2022_jp", "iso-2022-jp"),
        ("“café”", "cp1252", "iso-8859-1"),
        ("café", "utf-8", "x-unheard-of"),
        ("café", "cp1252", "unknown-8bit"),
    ],
)
def test_charsets(text, codec, label):
    data = text.encode(codec)
    head = f"Subject: =?{label}?B?{base64.b64encode(data).decode()}?=\n"
    head += f'Content-Type: text/plain; charset="{label}"\n\n'
    assert extract(head.encode() + data) == f"{text}\n\n{text}"


def test_an_image_in_a_link_is_not_words():
    text = extract(b'Content-Type: text/html\n\n<img src="data:image/png;base64,%s">hi' % NOISE)
    assert text == '<img src="data:image/png;base64, ">hi'


@pytest.mark.parametrize(
    "raw",
    [
        nested(100_000, b"\nthe end"),
        b"Content-Type: message/rfc822\n\n" * 50_000 + b"\nthe end",
        multipart(b"\nthe end", *[b"\nhi"] * 50_000),
        b"\nthe end" + b"\n" * 2 * MAX_LINES + b".",
        b"Subject: x\n\n" + "é ".encode() * 1_000_000 + b"the end",
    ],
    ids=["nesting", "forwards", "parts", "lines", "text"],
)
def test_a_mail_past_a_limit_still_gives_a_text(raw):
    text = extract(raw)
    assert "the end" in text
    assert len(text.encode()) <= MAX_TEXT_BYTES


def test_the_size_limit():
    raw = multipart(FILE_PART + NOISE * 4000, HTML_PART).ljust(MAX_MAIL_BYTES)
    assert extract(raw) == f"Attachment: bill.pdf\n\n{HTML}"
    with pytest.raises(InputError, match="too-large"):
        extract(raw + b" ")


def test_damaged_mail_always_gives_valid_text():
    rng = random.Random(0)
    mails = [ordinary(), *(raw for raw in SHOWS_THE_HTML.values() if len(raw) < 2000)]
    junk = [
        *b"\n \r \0 \xff ; \" ' = =? ?= * -- ( : %ff".split(b" "),
        *(b"; name*0*=a'b'%ff; name*=x", b"; boundary*=idna''%ff", b"; filename*=\0''a"),
        *(b"=?utf-16?b?2A==?=", b"\nContent-Type: message/delivery-status\n", b"\n\n"),
        b"\nContent-Transfer-Encoding: x-uuencode\n\nbegin 644 a\n\xff\n",
    ]
    for _ in range(3000):
        raw = bytearray(rng.choice(mails))
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(raw) + 1)
            at = rng.choice([at, max(raw.find(b"\n", at), 0)])
            raw[at : at + rng.choice([0, 0, 1, 20])] = rng.choice(junk)
        assert len(extract(bytes(raw)).encode()) <= MAX_TEXT_BYTES


def test_extraction_does_not_import_numba():
    code = "import sys, streamfilter.mail; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
