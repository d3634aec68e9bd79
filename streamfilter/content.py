"""A message's fields: how callers give them, and what an example keeps of them."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from numbers import Integral, Real
from typing import cast

import orjson

from streamfilter.errors import InputError
from streamfilter.records import as_bytes
from streamfilter.settings import FEEDBACK_FIELDS, Settings

MAX_BYTES = 1 << 20
"""The most that the fields of one message or feedback entry may hold."""

# Field names and the values that steer feedback do not count against it, but have this allowance.
_ALLOWANCE = 64 << 10

TOO_LARGE = "too-large"

BARE_TEXT = ""
"""As a field's name, stands for text that was given without one."""

Id = str | bytes | int

Message = str | bytes | Mapping[str, object]
"""A message's text, or its fields by name."""


def fields_of(settings: Settings, message: Message | None, /, **more: object) -> dict[str, bytes]:
    """A message as named fields. None is missing, and bare text takes the first free text field."""
    if message is None and ("text" not in settings.fields or isinstance(more.get("text"), Mapping)):
        message = cast(Message | None, more.pop("text", None))
    if settings.tenant_field and more.get("tenant") is not None:
        more[settings.tenant_field] = more.pop("tenant")
    if isinstance(message, str | bytes):
        message = {BARE_TEXT: message}
    elif not isinstance(message, Mapping | None):
        raise InputError(f"a message is text or a mapping of fields, not {type(message).__name__}")
    fields = {}
    for name, value in chain((message or {}).items(), more.items()):
        if not isinstance(value, str | bytes) and name not in settings.numeric:
            value = _table_cell(value)
        if value is not None:
            fields[str(name)] = as_bytes(value)
    if BARE_TEXT not in fields:
        return fields
    for name in settings.text or ("text",):
        if name not in fields:
            return {name: fields.pop(BARE_TEXT)} | fields
    raise InputError(f"the text is given twice: by itself, and as the field {name!r}")


def _table_cell(value: object) -> object:
    """Data frames spell a missing value NaN or <NA>, and turn a column's integers into floats."""
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        return None if math.isnan(number) else int(number) if number.is_integer() else value
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def several(messages: Iterable[Message]) -> list[Message]:
    """Refuses what iterates as something other than messages."""
    if isinstance(messages, str | bytes | Mapping):
        raise InputError("this takes a list of messages, and was given one")
    if hasattr(messages, "columns"):
        raise InputError("give a data frame's rows, as from frame.to_dict('records')")
    return list(messages)


class TooLargeError(InputError):
    """A message is past MAX_BYTES."""


def within_limit(settings: Settings, fields: dict[str, bytes]) -> dict[str, bytes]:
    """Raw mail has a larger limit of its own, also when it comes inside JSON."""
    size = 0
    for name, value in fields.items():  # With few fields, this is twice as fast as `sum`.
        size += len(name) + len(value)
    if size <= MAX_BYTES:
        return fields
    sizes = {name: len(value) for name, value in fields.items()}
    if settings.mail_field:
        from streamfilter.mail import MAX_MAIL_BYTES

        if sizes.pop(settings.mail_field, 0) + sizes.pop(settings.json_field, 0) > MAX_MAIL_BYTES:
            raise TooLargeError(f"{TOO_LARGE}: the limit for a mail is {MAX_MAIL_BYTES:,} bytes")
    content = sum(size for name, size in sizes.items() if name not in FEEDBACK_FIELDS)
    if content > MAX_BYTES or sum(map(len, sizes)) + sum(sizes.values()) > MAX_BYTES + _ALLOWANCE:
        raise TooLargeError(f"{TOO_LARGE}: the limit for a message is {MAX_BYTES:,} bytes")
    return fields


def with_mail_read(settings: Settings, fields: dict[str, bytes]) -> dict[str, bytes]:
    """A raw mail gives way to its text, which goes in the first text field."""
    if not settings.mail_field or settings.mail_field not in fields:
        return fields
    from streamfilter.mail import extract

    fields, first = dict(fields), settings.text[0]
    text = extract(fields.pop(settings.mail_field)).encode(errors="replace")
    fields[first] = b"\n".join(filter(None, (fields.get(first), text)))
    return fields


def scorable(settings: Settings, fields: dict[str, bytes]) -> dict[str, bytes]:
    if fields.keys().isdisjoint(settings.fields):
        raise InputError(f"none of the filter's fields is there: {', '.join(settings.fields)}")
    return fields


def message_of(settings: Settings, fields: dict[str, bytes]) -> dict[str, bytes]:
    """The fields as they are scored. Raises if a worker would make them a dead letter."""
    return scorable(settings, with_mail_read(settings, within_limit(settings, fields)))


def tenant_of(settings: Settings, fields: Mapping[str, bytes]) -> str:
    """Empty for none."""
    name = fields.get(settings.tenant_field, b"") if settings.tenant_field else b""
    return name.decode(errors="replace")


def check_tenant_named(settings: Settings, fields: Mapping[str, object]) -> None:
    """Verdicts and exports call it `tenant`, so a label may come with it under that name."""
    if (field := settings.tenant_field) and fields.get("tenant") and field not in fields:
        raise InputError(f"name the tenant in the field {field!r}, or this would teach all")


def columns_for(
    settings: Settings, messages: Sequence[Mapping[str, bytes]], also: Sequence[str]
) -> dict[str, list[bytes]]:
    """By field: each of the filter's own, and those in `also` that any message has."""
    present = set(also).intersection(chain.from_iterable(messages)) if also else ()
    return {name: [m.get(name, b"") for m in messages] for name in (*settings.columns, *present)}


def parse_number(value: bytes) -> float:
    """The finite number that a field holds, else NaN."""
    try:
        number = float(value)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def content_of(settings: Settings, fields: dict[str, bytes]) -> dict[str, str]:
    """What an example keeps: the declared and kept fields that are not blank."""
    scorable(settings, fields)
    content = {}
    for name in settings.stored:
        value = fields.get(name, b"")
        if not value or value.isspace():
            continue
        if name in settings.numeric and math.isnan(parse_number(value)):
            raise InputError(f"field {name!r} is not a number")
        content[name] = value.decode(errors="replace")
    return content


def digest(content: Mapping[str, str]) -> bytes:
    """The identity of an example that has no id."""
    canonical = orjson.dumps(content, option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(canonical, digest_size=12).hexdigest().encode()


SHARED = bytes(8)
"""The key of no tenant: of the model that every tenant starts from."""


def spelled(value: object) -> str | None:
    """A tenant or another value as a message's field would have it. Callers may give a number."""
    value = _table_cell(value)
    return None if value is None else as_bytes(value).decode(errors="replace")


def tenant_key(name: str | bytes) -> bytes:
    """Eight bytes that stand for a tenant in keys and features."""
    text = name if isinstance(name, str) else name.decode(errors="replace")
    return hashlib.blake2b(as_bytes(text), digest_size=8).digest() if text else SHARED
