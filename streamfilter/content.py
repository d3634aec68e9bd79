"""A message's fields: how callers give them, and what an example keeps of them."""

import hashlib
import math
from collections.abc import Mapping
from itertools import chain

import orjson

from streamfilter.errors import InputError
from streamfilter.records import as_bytes
from streamfilter.settings import Settings

MAX_BYTES = 1 << 20
"""The most that the fields of one message or feedback entry may hold."""

BARE_TEXT = ""
"""As a field's name, stands for the filter's first text field."""

Message = str | bytes | Mapping[str, object]
"""A message's text, or its fields by name."""


def fields_of(settings: Settings, message: Message | None, /, **more: object) -> dict[str, bytes]:
    """A message as named fields. Bare text goes in the first text field, and None is missing."""
    if isinstance(message, str | bytes):
        message = {BARE_TEXT: message}
    elif not isinstance(message, Mapping | None):
        raise InputError(f"a message is text or a mapping of fields, not {type(message).__name__}")
    given = chain((message or {}).items(), more.items())
    first = settings.text[0] if settings.text else "text"
    return {name or first: as_bytes(value) for name, value in given if value is not None}


def parse_number(value: bytes) -> float:
    """The finite number that a field holds, else NaN."""
    try:
        number = float(value)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def content_of(settings: Settings, fields: Mapping[str, bytes]) -> dict[str, str]:
    """What an example keeps: the declared fields that are not blank."""
    content = {}
    for name in settings.fields:
        value = fields.get(name, b"")
        if not value or value.isspace():
            continue
        if name in settings.numeric and math.isnan(parse_number(value)):
            raise InputError(f"field {name!r} is not a number")
        content[name] = value.decode(errors="replace")
    if not content and not any(name in fields for name in settings.fields):
        raise InputError(no_fields(settings))
    return content


def no_fields(settings: Settings) -> str:
    return f"none of the filter's fields is there: {', '.join(settings.fields)}"


def too_large(size: int) -> InputError:
    return InputError(f"too-large: the message holds {size:,} bytes and the limit is {MAX_BYTES:,}")


def digest(content: Mapping[str, str]) -> bytes:
    """The identity of an example that has no id."""
    canonical = orjson.dumps(content, option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(canonical, digest_size=12).hexdigest().encode()
