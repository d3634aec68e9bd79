"""What feedback has done to an item's message: erased it, labelled it, or neither."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Literal

from streamfilter.batches import batches
from streamfilter.content import SHARED, digest, tenant_key
from streamfilter.ledger import erasure
from streamfilter.ledger.history import Record, key_of, scored
from streamfilter.records import as_bytes, dated
from streamfilter.settings import Settings
from streamfilter.store.filter import Filter
from streamfilter.store.model.records import StoredRecords, live
from streamfilter.store.review.queue import Item

Standing = Literal["erased", "labelled"] | None


def standings(filter: Filter, items: Iterable[Item]) -> Iterator[Standing]:
    """Only labels from moderators and files count, and only erasures since the message was sent."""
    for batch in batches(items, Item.size, 200):
        stored = live(filter)
        settings, fields = stored.head.settings, _erased_fields(stored, batch)
        keys = [_keys(settings, item, fields) for item in batch]
        records = stored.fetch_all(list(chain.from_iterable(keys)))
        for item, own in zip(batch, keys, strict=True):
            yield _standing(settings, item, [each for each in islice(records, len(own)) if each])


def is_erased(filter: Filter, item: Item) -> bool:
    return next(standings(filter, [item])) == "erased"


def _erased_fields(stored: StoredRecords, items: list[Item]) -> set[str]:
    """Those that have had a value erased, for all tenants or for one of these items'."""
    states = stored.states(list({SHARED, *(tenant_key(item.tenant) for item in items)}))
    return {field for state in states for field in state.erasures} - {erasure.CONTENT}


def _keys(settings: Settings, item: Item, erased_fields: set[str]) -> list[bytes]:
    """Of the records that could hold its label or its tombstone."""
    content = item.content(settings)
    parts = scored(settings, content), erasure.text_of(settings, content)
    ids = {as_bytes(item.example), *map(digest, parts)}
    by_value = erasure.tombstone_keys(settings, item.tenant, item.fields, erased_fields)
    return [*(key_of(item.tenant, id) for id in ids), *by_value]


def _standing(settings: Settings, item: Item, records: list[Record]) -> Standing:
    if not records:
        return None
    sent = item.time if dated((item.time, 0))[0] == item.time else 0  # Its id may be no date.
    events = (event for record in records for event in record.history)
    if any(event.action in ("forget", "erase") and event.time[0] >= sent for event in events):
        return "erased"
    content = scored(settings, item.content(settings))
    labels = (each.example for each in records if each.example and not each.example.reported)
    return "labelled" if any(scored(settings, e.content) == content for e in labels) else None
