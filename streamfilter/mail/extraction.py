"""What of a mail is scored and kept: its subject, some headers, its text and its files' names."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator

from streamfilter.errors import InputError
from streamfilter.mail.charsets import decode_header
from streamfilter.mail.irregular import parse_irregular
from streamfilter.mail.parts import MAX_HEADER_CHARACTERS, Part
from streamfilter.mail.regular import parse_regular

MAX_MAIL_BYTES = 32 << 20
MAX_TEXT_BYTES = 256 << 10

# Written by the sender, so they mean the same at every site. Nothing that a receiving server or
# another filter adds is here.
HEADERS = ("From", "Reply-To", "To", "Cc", "X-Mailer", "User-Agent")
_HEADER_CHARACTERS = 300
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{60,}+=*+\s*+)++")
_SPACES = re.compile(r"\s{2,}")


def extract(raw: bytes) -> str:
    """The text of a raw mail. It raises `InputError` only for one over `MAX_MAIL_BYTES`.

    HTML stays as it is, since the tokenizer reads it.
    """
    if len(raw) > MAX_MAIL_BYTES:
        raise InputError(
            f"too-large: the mail holds {len(raw):,} bytes and the limit is {MAX_MAIL_BYTES:,}"
        )
    raw = raw.removeprefix(BOM_UTF8).lstrip()
    mail = parse_regular(raw) or parse_irregular(raw)
    headers = {name.lower(): values[0] for name, values in reversed(list(mail.headers.items()))}
    subject = decode_header(headers.get("subject", "")[:MAX_HEADER_CHARACTERS])
    lines = [f"{name}: {_line(value)}" for name in HEADERS if (value := headers.get(name.lower()))]
    # The headers come early, where the tokenizer also takes pairs and grams.
    texts = _within_limit([subject, "\n".join(lines), *_texts(mail)])
    return "\n\n".join(filter(None, texts))


def _line(value: str) -> str:
    return decode_header(value[:MAX_HEADER_CHARACTERS])[:_HEADER_CHARACTERS]


def _texts(part: Part) -> Iterator[str]:
    if part.filename:
        yield f"Attachment: {_line(part.filename)}"
    if part.text and (part.type in ("text/plain", "text/html") or not part.filename):
        text = part.text.replace("\r\n", "\n").strip()
        # Images in `data:` links, and attachments behind a broken boundary.
        yield _BASE64.sub(" ", text) if "base64" in text or "BASE64" in text else text
    children = part.children
    if part.type == "multipart/alternative" and any(map(_has_html, children)):
        children = [child for child in children if child.type != "text/plain"]
    for child in children:
        yield from _texts(child)


def _has_html(part: Part) -> bool:
    shown = part.type == "text/html" and bool(part.text.strip())
    return shown or any(map(_has_html, part.children))


def _within_limit(texts: list[str]) -> list[str]:
    """The longest texts lose their middles, so that a long part cannot push out a short one."""
    if 4 * sum(len(text) + 1 for text in texts) <= MAX_TEXT_BYTES:
        return texts
    encoded = [_SPACES.sub("\n", text).encode() for text in texts]
    room = MAX_TEXT_BYTES - 3 * len(texts)
    for done, index in enumerate(sorted(range(len(texts)), key=lambda i: len(encoded[i]))):
        data, half = encoded[index], room // (len(texts) - done) // 2
        if len(data) > 2 * half:
            encoded[index] = data[:half] + b"\n" + data[-half:]
        room -= min(len(data), 2 * half)
    return [data.decode(errors="ignore") for data in encoded]
