"""Exporting a filter, and importing an export in place of what it has."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import orjson

from streamfilter.batches import batches
from streamfilter.content import tenant_key
from streamfilter.errors import InputError, StoreError
from streamfilter.ledger import export_file, restoring
from streamfilter.ledger.export_file import Backup
from streamfilter.ledger.history import Record
from streamfilter.ledger.stored_form import Row
from streamfilter.operations.rules import of_tenant
from streamfilter.policy import entries
from streamfilter.settings import Settings
from streamfilter.store.filter import FORMAT, Filter
from streamfilter.store.model.lease import WriteLease
from streamfilter.store.model.records import StoredRecords, live
from streamfilter.store.model.transaction import ConflictError
from streamfilter.totals import Kind
from streamfilter.units import plural

Advance = Callable[[int], None]


def export(filter: Filter, file: str, advance: Advance, tenant: str | None = None) -> int:
    """Write to a file, or with `-` to standard output. Returns how many examples."""
    stored = live(filter)
    head, written = stored.head, 0
    policy = of_tenant(filter, head, lambda t: tenant in (None, t))
    if Path(file).is_file() and Path(file).stat().st_size:
        instead = f"to put in place of {file}"
        if not head.token:
            raise InputError(f"there is no filter {filter.name!r} {instead}; check --name")
        if tenant and not (policy or any(stored.scan(tenant))):
            raise InputError(f"there is no tenant {tenant!r} {instead}; check --tenant")

    def rows() -> Iterator[Row]:
        nonlocal written
        yield from map(orjson.loads, policy.values())
        for record in stored.scan(tenant):
            if record.example:
                written += 1
                advance(1)
            if record.statements or restoring.tombstones_of(record):
                yield export_file.row_of(record)
        if not set(live(filter).head.settings.labels) <= set(head.settings.labels):
            raise StoreError("the labels changed meanwhile; run export again")

    header = {"settings": head.chosen, "tokenizer": head.tokenizer}
    header["time"] = filter.server.now(filter.keys.head)
    header |= {} if tenant is None else {"tenant": tenant}
    if file == "-":
        export_file.write(sys.stdout.buffer, header, rows())
    else:
        export_file.save(Path(file), header, rows())
    return written


class Restored(NamedTuple):
    """What an import did."""

    examples: int
    erased: int
    """The export's examples that stay out, because they were erased here."""
    dropped: int
    """The filter's labels that the export does not have."""


def restore(
    filter: Filter, saved: Callable[[], Backup], advance: Advance, *, replace: bool
) -> Restored:
    """Put an export in place of the model; or one tenant's export in place of that tenant."""
    from streamfilter.operations import rebuild
    from streamfilter.store.model.learning import Learner
    from streamfilter.text import TOKENIZER_VERSION

    result = None
    with WriteLease(filter).held():
        while not result:
            (head, totals), backup = rebuild.salvage(filter), saved()
            if head.format < FORMAT:
                raise filter.outdated()
            old, tenant = StoredRecords(filter, head, lenient=True), backup.tenant
            held = sum(n for name, n in totals.items() if name.kind == Kind.EXAMPLES)
            streams = Settings().values("streams")
            chosen = {name: value for name, value in backup.chosen.items() if name not in streams}
            chosen |= {name: value for name, value in head.chosen.items() if name in streams}
            records = restoring.imported(backup, TOKENIZER_VERSION)
            rules = of_tenant(filter, head, tenant.__eq__ if tenant is not None else lambda _: True)
            if tenant is not None and head.token:
                _check_fit(head.settings, backup.settings)
                chosen, held = (
                    dict(head.chosen),
                    old.states([tenant_key(tenant)])[0].examples.total(),
                )
            if (held or rules) and not replace:
                whose = f"filter {filter.name!r}" if tenant is None else f"tenant {tenant!r}"
                count = sum(name.startswith(entries.RULE) for name in rules)
                what = f"{held:,} examples" + f" and {plural(count, 'rule')}" * bool(count)
                raise InputError(f"{whose} has {what}; add --replace to discard them")
            erasures = restoring.Erasures(head.settings, old)
            with suppress(ConflictError), rebuild.Builder(filter, head, chosen) as builder:
                builder.fill(chain(erasures.applied_to(records), _staying(old, tenant)), advance)
                dropped = _count_dropped(old, builder.spare, tenant)
                others = {} if tenant is None else of_tenant(filter, head, tenant.__ne__)
                theirs = entries.of_rows(Settings.of(chosen), backup.policy)
                gone = erasures.tenants(set(map(entries.tenant_in, theirs.values())), backup.time)
                builder.switch(
                    others | {n: v for n, v in theirs.items() if entries.tenant_in(v) not in gone}
                )
                result = Restored(builder.stored(tenant), erasures.kept_out, dropped)
    Learner(filter).finish()
    return result


def _check_fit(ours: Settings, theirs: Settings) -> None:
    same = ours.values("features") == theirs.values("features")
    if not (same and ours.tenant_field and set(theirs.labels) <= set(ours.labels)):
        raise InputError(
            "that tenant was exported under other settings; give this filter the same fields, "
            "labels and --tenant-field"
        )


def _staying(old: StoredRecords, tenant: str | None) -> Iterator[Record]:
    """What a restore leaves of the filter: its erasures, and any tenants that are not replaced."""
    for record in old.scan():
        if tenant not in (None, record.tenant):
            yield record
        elif tombstones := restoring.tombstones_of(record):
            yield Record(record.key, record.tenant, tombstones)


def _count_dropped(old: StoredRecords, new: StoredRecords, tenant: str | None) -> int:
    dropped = 0
    for batch in batches((each for each in old.scan(tenant) if each.example), len, 200):
        for before, after in zip(batch, new.fetch_all([each.key for each in batch]), strict=True):
            last = max(statement.time for statement in before.statements)
            dropped += not after or last not in {statement.time for statement in after.statements}
    return dropped
