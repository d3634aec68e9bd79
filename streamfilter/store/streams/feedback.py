"""Reading feedback entries as requests, which may mean looking up the messages that they name."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from streamfilter.batches import batches
from streamfilter.content import scorable, tenant_of, with_mail_read
from streamfilter.errors import InputError, StoreError
from streamfilter.ledger.history import Request, size_of
from streamfilter.ledger.requests import action_of, request_of
from streamfilter.records import IMPORTED, parse_stamp
from streamfilter.settings import RETRY_FIELD, Settings
from streamfilter.store.filter import Filter
from streamfilter.store.streams.group import Entry, Flat
from streamfilter.store.streams.messages import named_fields, reason_for

_ENTRY = re.compile(rb"(?:(\d{1,3}):)?(\d{1,19}-\d{1,19})")
_LOOKUPS = 100


class Feedback(NamedTuple):
    """An entry with what it asks for, or with why it is rejected."""

    entry: Entry
    request: Request | None
    rejection: str = ""


class _Parsed(NamedTuple):
    """A feedback entry, read as far as it can be without the message that it names."""

    fields: dict[str, bytes]
    place: tuple[int, bytes] | None
    """The partition and id of that message."""


def _parse(settings: Settings, flat: Flat) -> _Parsed:
    fields = with_mail_read(settings, named_fields(settings, flat))
    named = fields.get("entry", b"").strip()
    has_more_to_say = settings.tenant_field or settings.keep
    if not named or (_stands_alone(settings, fields) and not has_more_to_say):
        return _Parsed(fields, None)
    match = _ENTRY.fullmatch(named)
    if not match or int(match[1] or 0) >= settings.partitions:
        raise InputError("`entry` is not the entry of a verdict of this filter")
    return _Parsed(fields, (int(match[1] or 0), match[2]))


def _request(settings: Settings, entry: bytes, parsed: _Parsed, flat: Flat) -> Request:
    fields = parsed.fields
    stamp = parse_stamp(entry)
    if first := _ENTRY.fullmatch(fields.get(RETRY_FIELD, b"")):
        stamp = min(stamp, max(parse_stamp(first[2]), IMPORTED))
    if parsed.place and flat:
        message = with_mail_read(settings, named_fields(settings, flat))
        if tenant_of(settings, fields) not in ("", tenant_of(settings, message)):
            raise InputError("that entry is another tenant's")
        number, place = parsed.place
        id = fields.get("id") or message.get("id") or (b"%d:" % number if number else b"") + place
        named = {
            name: message[name] for name in (*settings.stored, *settings.columns) if name in message
        }
        fields = named | fields | {"id": id}
        if action_of(fields) != "forget":
            scorable(settings, fields)
        if settings.tenant_field:
            fields[settings.tenant_field] = message.get(settings.tenant_field, b"")
    elif parsed.place and not _stands_alone(settings, fields):
        # A bad label is the likelier mistake.
        request_of(settings, fields | {"id": b"?", "tenant": b""}, stamp)
        raise InputError("that entry is no longer in the messages stream; send its text")
    return request_of(settings, fields, stamp)


def _stands_alone(settings: Settings, fields: dict[str, bytes]) -> bool:
    """Whether feedback says enough without its message."""
    has_content = not fields.keys().isdisjoint(settings.fields)
    has_tenant = not settings.tenant_field or settings.tenant_field in fields
    return bool(fields.get("id")) and has_tenant and (has_content or action_of(fields) == "forget")


def _size(feedback: Feedback) -> int:
    return size_of(feedback.request.event) if feedback.request else sum(map(len, feedback.entry[1]))


class FeedbackReader:
    """Remembers which shards are down, so that one cannot hold up the rest of the feedback."""

    def __init__(self, filter: Filter) -> None:
        self._filter = filter
        self._down: dict[int, float] = {}
        self.waiting = False
        """Set when an entry is left pending to be tried again shortly."""

    def read(self, settings: Settings, entries: Sequence[Entry]) -> list[Feedback]:
        """The first of these entries, as many as make one batch."""
        return next(batches(self._each(settings, entries), _size), [])

    def _each(self, settings: Settings, entries: Sequence[Entry]) -> Iterator[Feedback]:
        for start in range(0, len(entries), _LOOKUPS):
            part = entries[start : start + _LOOKUPS]
            readings: list[_Parsed | str] = []
            for _, flat in part:
                try:
                    readings.append(_parse(settings, flat))
                except InputError as error:
                    readings.append(reason_for(error))
            places = [r.place for r in readings if not isinstance(r, str) and r.place]
            messages = self._look_up(settings, places)
            for entry, parsed in zip(part, readings, strict=True):
                if isinstance(parsed, str):
                    yield Feedback(entry, None, parsed)
                elif parsed.place and parsed.place not in messages:
                    self.waiting = True
                else:
                    message = messages[parsed.place] if parsed.place else []
                    try:
                        yield Feedback(entry, _request(settings, entry[0], parsed, message))
                    except InputError as error:
                        yield Feedback(entry, None, reason_for(error))

    def _look_up(
        self, settings: Settings, places: list[tuple[int, bytes]]
    ) -> dict[tuple[int, bytes], Flat]:
        """Leaves out the messages of a partition that cannot be read now."""
        found: dict[tuple[int, bytes], Flat] = {}
        for number in {number for number, _ in places}:
            if time.monotonic() < self._down.get(number, 0):
                continue
            stream = self._filter.keys.partition(settings, number).messages
            wanted = [place for place in places if place[0] == number]
            started = time.monotonic()
            try:
                replies = self._filter.server.pipeline(
                    stream, [("XRANGE", stream, entry, entry) for _, entry in wanted]
                )
            except StoreError:  # A shard that hangs is asked seldom, so as not to delay the rest.
                self._down[number] = time.monotonic() + 5 * (time.monotonic() - started)
                continue
            found |= {
                p: reply[0][1] if reply else [] for p, reply in zip(wanted, replies, strict=True)
            }
        return found
