"""Reading past verdicts and their messages, with no consumer group to hold trimming back."""

import heapq
import json
import math
import random
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from streamfilter.batches import batches
from streamfilter.content import with_mail_read
from streamfilter.records import Stamp, parse_stamp
from streamfilter.settings import Settings
from streamfilter.store.connection.link import NoStreamError, pairs
from streamfilter.store.connection.server import Server
from streamfilter.store.filter import Filter
from streamfilter.store.streams.group import Entry, Flat
from streamfilter.store.streams.messages import named_fields
from streamfilter.store.streams.results import just_before

MOST_BEHIND = 100_000
"""A reader with more verdicts than this ahead of it reads only a sample of them."""

_SAMPLE = 10_000
_SLICES = 50
_PAGE = 1000
_LOOKUPS = 100
_ENTRY = re.compile(r"(?:([0-9]{1,3}):)?([0-9]{1,19}-[0-9]{1,19})")


class Cursor(NamedTuple):
    """How far a stream has been read."""

    position: str
    passed: int
    """How many entries had been added to the stream by then."""


class Page(NamedTuple):
    """Verdicts that were read together, and the cursor after them."""

    verdicts: list[Entry]
    weight: int
    """How many verdicts each of these stands for: 1, unless they are a sample."""
    cursor: Cursor


def since(server: Server, stream: str, cursor: Cursor) -> Iterator[Page]:
    """The verdicts from the cursor to the present end of the stream.

    If there are too many, their time is cut into slices, and one of every n slices is read, chosen
    at random. Each verdict is then read with a chance of exactly 1/n, however uneven the traffic.
    """
    try:
        info = pairs(server.call(stream, "XINFO", "STREAM", stream))
    except NoStreamError:
        return
    end = Cursor(info[b"last-generated-id"].decode(), info[b"entries-added"])
    if end == cursor:
        return
    position, last = cursor.position.encode(), end.position.encode()
    new = end.passed - cursor.passed
    behind = min(new, info[b"length"]) if new > 0 else info[b"length"]
    if behind <= MOST_BEHIND:
        for page in _pages(server, stream, position, last):
            cursor = Cursor(page[-1][0].decode(), cursor.passed + len(page))
            yield Page(page, 1, cursor)
    elif first := server.call(stream, "XRANGE", stream, b"(" + position, last, "COUNT", 1):
        weight = behind // _SAMPLE
        start, stop = parse_stamp(first[0][0])[0], parse_stamp(last)[0] + 1
        width = math.ceil((stop - start) / (_SLICES * weight))
        for run in range(start, stop, width * weight):
            time = run + width * random.randrange(weight)
            after = max(position, just_before(time), key=parse_stamp)
            until = min(last, just_before(time + width), key=parse_stamp)
            for page in _pages(server, stream, after, until):
                yield Page(page, weight, cursor._replace(position=page[-1][0].decode()))
    yield Page([], 1, end)


def _pages(server: Server, stream: str, after: bytes, until: bytes) -> Iterator[list[Entry]]:
    while parse_stamp(after) < parse_stamp(until) and (
        page := server.call(stream, "XRANGE", stream, b"(" + after, until, "COUNT", _PAGE)
    ):
        yield page
        after = page[-1][0]


def newest_first(filter: Filter, settings: Settings, before: Stamp | None) -> Iterator[Entry]:
    """The verdicts of all partitions."""

    def backwards(stream: str) -> Iterator[Entry]:
        start = b"(%d-%d" % max(before, (0, 1)) if before else b"+"  # Redis refuses "(0-0".
        while page := filter.server.call(stream, "XREVRANGE", stream, start, "-", "COUNT", _PAGE):
            yield from page
            start = b"(" + page[-1][0]

    each = [backwards(partition.verdicts) for partition in filter.keys.partitions(settings)]
    return heapq.merge(*each, key=lambda entry: parse_stamp(entry[0]), reverse=True)


def messages(
    filter: Filter, settings: Settings, entries: Sequence[str]
) -> Iterator[dict[str, bytes] | None]:
    """The fields of the message at each entry, or None where there is none any more."""
    for batch in batches(entries, len, _LOOKUPS):
        found: dict[str, dict[str, bytes]] = {}
        by_partition: dict[int, dict[str, str]] = {}
        for entry in batch:
            if (match := _ENTRY.fullmatch(entry)) and int(match[1] or 0) < settings.partitions:
                by_partition.setdefault(int(match[1] or 0), {})[entry] = match[2]
        for number, places in by_partition.items():
            stream = filter.keys.partition(settings, number).messages
            commands = [("XRANGE", stream, place, place) for place in places.values()]
            for entry, reply in zip(places, filter.server.pipeline(stream, commands), strict=True):
                with suppress(ValueError, TypeError, RecursionError):  # Gone, or a dead letter.
                    found[entry] = _all_fields(settings, reply[0][1] if reply else [])
        yield from map(found.get, batch)


def _all_fields(settings: Settings, flat: Flat) -> dict[str, bytes]:
    """Also those inside JSON that the filter does not declare, since erasing may go by them."""
    wrapped = pairs(flat).get(settings.json_field.encode()) if settings.json_field else None
    inner = json.loads(wrapped.decode(errors="replace")) if wrapped else ()
    return with_mail_read(settings, named_fields(settings, flat, list(inner)))
