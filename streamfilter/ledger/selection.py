"""Picking events or examples by source, time, tenant and id."""

import fnmatch
import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from streamfilter.content import spelled
from streamfilter.errors import InputError
from streamfilter.ledger.history import Event, Example, Record, Request, Tombstone, precedes
from streamfilter.records import LATEST, Stamp


@lru_cache(64)
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(re.sub(r"[?[]", r"[\g<0>]", source)))


class Selection(NamedTuple):
    """What is None is not asked about. In `source`, `*` stands for any characters."""

    source: str | None = None
    since: Stamp = (0, 0)
    until: Stamp = LATEST
    tenant: str | None = None
    id: bytes | None = None

    def has_record(self, record: Record | Request) -> bool:
        return self.tenant in (None, record.tenant) and self.id in (None, record.id)

    def has(self, item: Event | Example) -> bool:
        if isinstance(item, Tombstone) and (item.action == "drop" or item.field):
            return False  # Those are not feedback.
        if not self.since <= item.time <= self.until:
            return False
        return self.source is None or bool(_pattern(self.source).match(item.source))


def to_undo(source: str | None, since: datetime | None, tenant: str) -> Selection:
    if source is None and since is None:
        raise InputError("say what to undo, by its source or since when")
    return Selection(
        source, (int(1000 * since.timestamp()) if since else 0, 0), tenant=spelled(tenant) or ""
    )


class Undo(NamedTuple):
    """An undo, remembered so that it also applies to feedback that was still queued."""

    selection: Selection
    time: Stamp
    stamp: Stamp
    """The last feedback entry at that time."""

    def cancels(self, request: Request) -> bool:
        later = precedes(Tombstone("forget", "", self.time, self.stamp), request.event)
        return (
            not later and self.selection.has_record(request) and self.selection.has(request.event)
        )
