"""Stream entries as messages: their fields, their ids, and why one cannot be used."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import orjson

from streamfilter.batches import BATCH_BYTES, batches
from streamfilter.content import (
    MAX_BYTES,
    TOO_LARGE,
    TooLargeError,
    columns_for,
    scorable,
    with_mail_read,
    within_limit,
)
from streamfilter.errors import InputError
from streamfilter.settings import Settings
from streamfilter.store.connection.link import pairs
from streamfilter.store.streams.group import Entry, Flat

LOST = "lost: the entry was deleted from its stream before it was answered"
CRASHED = "crashed: the entry stops every worker that tries it"

# A backslash or a whole surrogate pair, which stay; or else half of a pair.
_ESCAPES = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][\da-f]{2}", re.IGNORECASE)


def size_of(entry: Entry) -> int:
    return sum(map(len, entry[1]))


def reason_for(error: InputError) -> str:
    """What a dead letter says of it."""
    return TOO_LARGE if isinstance(error, TooLargeError) else str(error)


def named_fields(settings: Settings, flat: Flat, also: Sequence[str] = ()) -> dict[str, bytes]:
    """An entry's fields. With `json_field`, those of that object go over those beside it."""
    if not flat:
        raise InputError(LOST)
    fields = within_limit(
        settings, {name.decode(errors="replace"): v for name, v in pairs(flat).items()}
    )
    if not settings.json_field or settings.json_field not in fields:
        return fields
    names = "id", *settings.stored, *settings.columns, settings.mail_field, *settings.copy, *also
    try:
        fields |= json_fields(fields.pop(settings.json_field), names)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError(f"field {settings.json_field!r} does not hold a JSON object") from None
    return within_limit(settings, fields) if settings.mail_field else fields


def json_fields(payload: bytes, names: Sequence[str]) -> dict[str, bytes]:
    """Those members of a JSON object that are not null: strings as text, the rest as JSON."""
    text = payload.decode(errors="replace")
    try:
        return _members(orjson.loads(text), names, exact=False)
    except ValueError:
        return _members(_parse_exactly(text), names, exact=True)


def _members(parsed: Any, names: Sequence[str], *, exact: bool) -> dict[str, bytes]:
    fields = {}
    for name in names:
        if isinstance(value := parsed.get(name), str):
            fields[name] = value.encode()
        elif value is not None:
            is_rounded = isinstance(value, float) and (name == "id" or abs(value) >= 2**63)
            if not exact and (is_rounded or isinstance(value, list | dict)):
                raise ValueError("orjson may have rounded a long number")
            fields[name] = orjson.dumps(value)
    return fields


def _parse_exactly(text: str) -> Any:
    """Slower than orjson, but it keeps every digit, and takes half an emoji or a NaN."""
    return json.loads(
        _ESCAPES.sub(lambda found: found[1] or "\ufffd", text.removeprefix("\ufeff")),
        parse_int=orjson.Fragment,
        parse_float=lambda digits: orjson.Fragment(digits) if len(digits) > 15 else float(digits),
        parse_constant=lambda name: None,
    )


class Batch(NamedTuple):
    """Entries that one script can commit."""

    entries: Sequence[Entry]
    entry_ids: Sequence[bytes]
    columns: dict[str, list[bytes]]
    """By field, with an empty value where a message has none."""
    ids: list[bytes] | None
    """The producers' own, empty where a message has none."""
    copies: Flat
    """The names and values that verdicts repeat from their messages, one message after another."""
    widths: list[int]
    """How many of those each message has. Empty if none has any."""
    problems: dict[int, str]
    """Why the entry at this place is a dead letter."""
    size: int


def decode(
    settings: Settings, entries: Sequence[Entry], also: Sequence[str] = ()
) -> Iterator[Batch]:
    """With a column for each of the filter's own, and for those in `also` that any entry has."""
    entry_ids, rows = zip(*entries, strict=True)
    flat = list(chain.from_iterable(rows))
    size = sum(map(len, flat))
    if size > BATCH_BYTES:
        for part in batches(entries, size_of):
            yield decode_each(settings, part, also)
    elif values := _columns_if_alike(settings, rows, flat, size):
        columns = values | {n: [b""] * len(rows) for n in settings.columns if n not in values}
        copies, widths = _copies_by_column(settings, values, len(rows))
        yield Batch(entries, entry_ids, columns, values.get("id"), copies, widths, {}, size)
    else:
        yield decode_each(settings, entries, also)


def _copied(settings: Settings) -> list[tuple[bytes, str]]:
    """Each name in a verdict, with the field of its message that it is copied from."""
    copied = {name: name for name in settings.copy}
    if settings.tenant_field:
        copied.pop("tenant", None)
        copied["tenant"] = settings.tenant_field
    return [(name.encode(), field) for name, field in copied.items()]


def _copies_by_column(
    settings: Settings, values: dict[str, list[bytes]], count: int
) -> tuple[Flat, list[int]]:
    present = [(name, field) for name, field in _copied(settings) if field in values]
    width = 2 * len(present)
    copies = [b""] * (width * count)
    for place, (name, field) in enumerate(present):
        copies[2 * place :: width], copies[2 * place + 1 :: width] = [name] * count, values[field]
    if not (settings.tenant_field and b"" in values.get(settings.tenant_field, ())):
        return copies, [width] * count if width else []
    widths = [width if tenant else width - 2 for tenant in values[settings.tenant_field]]
    return [c for n, own in enumerate(widths) for c in copies[n * width : n * width + own]], widths


def _columns_if_alike(
    settings: Settings, rows: Sequence[Flat], flat: Flat, size: int
) -> dict[str, list[bytes]] | None:
    """The usual case, a column at a time: small entries with the same fields in the same order."""
    count, width = len(rows), len(rows[0])
    if settings.json_field or len(flat) != count * width or max(map(len, rows)) != width:
        return None
    if size > MAX_BYTES and width * max(map(len, flat)) > MAX_BYTES:
        return None
    values = {}
    for place in range(0, width, 2):
        if flat[place::width].count(flat[place]) != count:
            return None
        values[flat[place].decode(errors="replace")] = flat[place + 1 :: width]
    if settings.mail_field and settings.mail_field in values:
        return None
    try:
        scorable(settings, {name: column[0] for name, column in values.items()})
    except InputError:
        return None
    return values


def decode_each(settings: Settings, entries: Sequence[Entry], also: Sequence[str] = ()) -> Batch:
    messages, problems = [], {}
    for place, (_, flat) in enumerate(entries):
        try:
            fields = with_mail_read(settings, named_fields(settings, flat, also))
            messages.append(scorable(settings, fields))
        except InputError as error:
            messages.append({})
            problems[place] = reason_for(error)
    columns = columns_for(settings, messages, also)
    ids = [message.get("id", b"") for message in messages]
    each: list[Flat] = []
    if copied := _copied(settings):
        for message in messages:
            if not message.get(settings.tenant_field, True):
                del message[settings.tenant_field]
        each = [[p for name, f in copied if f in m for p in (name, m[f])] for m in messages]
    entry_ids = [entry_id for entry_id, _ in entries]
    size = sum(map(size_of, entries))
    copies = list(chain.from_iterable(each)), list(map(len, each))
    return Batch(entries, entry_ids, columns, ids if any(ids) else None, *copies, problems, size)
