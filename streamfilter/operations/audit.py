"""Checking that the model, the index and the tenants' states all follow from the stored records."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from streamfilter.batches import batches
from streamfilter.content import SHARED
from streamfilter.errors import DamagedError, OutdatedError
from streamfilter.ledger import counting, index
from streamfilter.ledger.history import size_of
from streamfilter.ledger.index import TenantState
from streamfilter.ledger.stored_form import state_row
from streamfilter.model import Model
from streamfilter.model.arrays import Integers
from streamfilter.store.filter import Filter, Head
from streamfilter.store.model import cache
from streamfilter.store.model.lease import WriteLease
from streamfilter.store.model.records import StoredRecords
from streamfilter.store.model.transaction import verify


def audit(filter: Filter, advance: Callable[[int], None]) -> tuple[int, list[str]]:
    """How many examples there are, and what is wrong. Feedback waits while it runs."""
    with WriteLease(filter).held():
        while True:
            token = filter.token()
            try:
                found = _compare(filter, advance)
            except DamagedError as error:
                found = 0, [error.cause]
            except OutdatedError:
                found = 0, ["the filter was stored by an older streamfilter"]
            if filter.token() == token:
                return found


def _compare(filter: Filter, advance: Callable[[int], None]) -> tuple[int, list[str]]:
    stored, head, _ = cache.load(filter)
    verify(filter, head, stored.totals)
    summed, problems = _sum_records(filter, head, advance)
    wrong = np.maximum(_differences(stored, summed), _differences(summed, stored))
    for label, cells in zip(head.settings.labels, wrong.tolist(), strict=True):
        if cells:
            problems.append(f"{cells:,} counts of label {label!r} differ from its examples' sum")
    for name in sorted(stored.totals.keys() | summed.totals.keys()):
        if stored.totals.get(name, 0) != summed.totals.get(name, 0):
            problems.append(f"the total '{name}' differs from the examples' sum")
    pages = batches(keys := stored.sketched(), len)
    if keys != summed.sketched() or any(
        stored.sketches_of(p) != summed.sketches_of(p) for p in pages
    ):
        problems.append("the sketches do not match the examples")
    return int(summed.examples.sum()), problems


def _sum_records(
    filter: Filter, head: Head, advance: Callable[[int], None]
) -> tuple[Model, list[str]]:
    live, summed, call = StoredRecords(filter, head), Model(head.settings), filter.server.call
    key, states = live.keys.index, defaultdict[bytes, TenantState](TenantState)
    seen: set[int] = set()
    expected = found = 0
    for batch in batches(live.scan(), lambda record: sum(map(size_of, record.history)), 500):
        fresh = list({r.key: r for r in batch if hash(r.key) not in seen}.values())
        seen.update(hash(record.key) for record in fresh)  # A scan may repeat one.
        members: list[bytes] = []
        for record in fresh:
            if record.example and record.example.label not in head.settings.labels:
                raise DamagedError(f"an example has the unknown label {record.example.label!r}")
            members += (its := index.members_of(head.settings, record))
            states[record.key[: len(SHARED)]].add(record, its, 1)
        for some in batches(members, len):
            found += len(some) - call(key, "ZMSCORE", key, *some).count(None)
        expected += len(members)
        counting.count(summed, examples := counting.keyed(fresh))
        advance(len(examples))
    problems, stored = [], live.all_states()
    owing = sum(bool(state.owed) for state in stored.values())
    if not expected == found == call(key, "ZCARD", key) - owing:
        problems.append("the index does not match the examples")
    if _tallies(stored) != _tallies(states):
        problems.append("the tenants' numbers of examples do not match the examples")
    return summed, problems


def _tallies(states: dict[bytes, TenantState]) -> dict[bytes, object]:
    rows = {key: state_row(replace(s, name="", owed=0, cursor="")) for key, s in states.items()}
    return {key: row for key, row in rows.items() if row}


def _differences(one: Model, other: Model) -> Integers:
    """By label, how many of one model's counts the other does not share."""
    features, labels, counts = one.table.cells()
    differ = other.table.counts[other.table.find(features), labels] != counts
    return np.bincount(labels[differ], minlength=len(one.settings.labels))
