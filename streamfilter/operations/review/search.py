"""Finding a message among the recent verdicts, so that its label can be corrected."""

import time
from typing import NamedTuple

from streamfilter.batches import batches
from streamfilter.operations.review import items
from streamfilter.operations.review.listing import Group
from streamfilter.operations.review.standing import is_erased
from streamfilter.records import Stamp, as_text
from streamfilter.store.filter import Filter
from streamfilter.store.review import verdicts
from streamfilter.store.streams.results import verdict_of

_SECONDS = 2.0
_ENOUGH = 25


class Found(NamedTuple):
    """One page of a search, with each message as a group of its own."""

    groups: list[Group]
    before: str | None
    """Where to go on from, if it stopped before the oldest verdict."""


def search(
    filter: Filter, tenant: str | None, query: str, label: str | None, before: Stamp | None
) -> Found:
    """The newest messages that have every word of the query, in a field or as their entry."""
    settings, words = filter.head().settings, query.casefold().split()
    deadline, found = time.monotonic() + _SECONDS, list[Group]()
    last = b""
    for batch in batches(verdicts.newest_first(filter, settings, before), len, 100):
        parsed = {
            v.entry or "": (id, v) for id, flat in batch for v in [verdict_of(flat, settings.copy)]
        }
        wanted = [
            entry
            for entry, (_, verdict) in parsed.items()
            if label in (None, verdict.label) and tenant in (None, verdict.tenant)
        ]
        messages = dict(zip(wanted, verdicts.messages(filter, settings, wanted), strict=True))
        for entry, (id, verdict) in parsed.items():
            # Partitions can share an id, and the next search starts below it.
            if id != last and (len(found) >= _ENOUGH or time.monotonic() > deadline) and last:
                return Found(found, as_text(last))
            last = id
            if not (fields := messages.get(entry)):
                continue
            text = (
                b"\n".join([entry.encode(), *fields.values()]).decode(errors="replace").casefold()
            )
            if all(word in text for word in words):
                item = items.of_message(settings, f"found:{entry}", fields, verdict.fields())
                if tenant in (None, item.tenant) and not is_erased(filter, item):
                    found.append(Group([item], 1))
    return Found(found, None)
