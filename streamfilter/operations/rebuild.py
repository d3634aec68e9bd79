"""Re-tokenizing, repair, migration and import: fill the spare generation, then switch to it.

Until that one write the live model is untouched and workers score from it, so a rebuild can be
interrupted anywhere. It holds the write lease, so feedback waits and is learned afterwards.
"""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

import orjson

from streamfilter.batches import batches
from streamfilter.errors import DamagedError, InputError, StoreError
from streamfilter.ledger.history import Record, size_of
from streamfilter.ledger.ledger import MAX_WORK, Ledger
from streamfilter.ledger.restoring import unweighed
from streamfilter.model import Change, Model
from streamfilter.policy.entries import Entries
from streamfilter.settings import normalized
from streamfilter.store.connection.link import pairs
from streamfilter.store.filter import (
    FORMAT,
    Filter,
    Head,
    example_counts,
    read_settings,
    read_totals,
)
from streamfilter.store.model import counts, policy, records
from streamfilter.store.model.cache import is_outdated
from streamfilter.store.model.learning import Learner
from streamfilter.store.model.lease import Pause, WriteLease
from streamfilter.store.model.records import StoredRecords
from streamfilter.store.model.transaction import ConflictError, Transaction, verify
from streamfilter.text import TOKENIZER_VERSION
from streamfilter.totals import Totals

Advance = Callable[[int], None]

_FIELDS_A_WRITE = 10_000


class Builder:
    """Fills the spare generation under these settings. If it fails, it empties it again."""

    def __init__(self, filter: Filter, head: Head, chosen: Mapping[str, Any]) -> None:
        is_outdated(filter, head)  # Raises for one that is too new.
        self._filter, self._head = filter, head
        self._chosen, self._settings = normalized(chosen)
        self.spare = StoredRecords(filter, head, spare=True)
        self._name = secrets.token_hex(8)
        self._written: set[str] = set()
        self._model, self._owing = Model(self._settings), 0
        self._stored: Counter[str] = Counter()

    def __enter__(self) -> Self:
        """Take the spare over from any rebuild that was interrupted, or is only frozen."""
        head, labels = self._filter.keys.head, self._settings.labels
        earlier = orjson.loads(self._filter.server.call(head, "HGET", head, "spare") or b"[]")
        writes = Transaction(self._filter, self._head)
        writes.delete(*self.spare.keys.all((*earlier, *labels)))
        writes.write("HSET", head, ["builder", self._name, "spare", orjson.dumps(labels)])
        writes.run()
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if kind:  # Give the memory back now if possible; otherwise the next rebuild will.
            with suppress(StoreError, ConflictError):
                self._written.clear()
                writes = self._transaction()
                writes.delete(*self.spare.keys.all(self._settings.labels))
                writes.write("HDEL", self._filter.keys.head, ["builder", "spare"])
                writes.run()

    def _transaction(self) -> Transaction:
        writes = Transaction(self._filter, self._head, self._written)
        writes.guard("builder", self._name)
        return writes

    def fill(self, source: Iterable[Record], advance: Advance) -> None:
        """Of two records with one key, the first stays. Examples with no weights are weighed."""
        keys = self.spare.keys
        for batch in batches(source, lambda record: sum(map(size_of, record.history))):
            while batch:
                ledger, writes = Ledger(self._model, self.spare), self._transaction()
                del batch[: ledger.adopt(batch)]
                ledger.finish()
                records.write(writes, keys, ledger.records)
                writes.run()
                self._owing += ledger.owing
                new = [r.tenant for r in ledger.records.written.values() if r and r.example]
                self._stored.update(new)
                self._written |= {keys.examples, keys.index, keys.tenants} if new else set()
                advance(len(new))

    def stored(self, tenant: str | None = None) -> int:
        """How many examples it has, in all or of one tenant."""
        return self._stored.total() if tenant is None else self._stored[tenant]

    def _pages(self) -> Iterator[Change]:
        features, labels, cells = self._model.table.cells()
        for start in range(0, len(features), MAX_WORK):
            part = slice(start, start + MAX_WORK)
            yield Change(features[part], labels[part], cells[part], {}, {})
        for keys in batches(self._model.sketched(), len, _FIELDS_A_WRITE):
            yield counts.NO_CHANGE._replace(sketches=self._model.sketches_of(keys))

    def _write_policy(self, entries: Entries) -> None:
        for batch in batches(entries.items(), lambda entry: len(entry[1]), _FIELDS_A_WRITE):
            (writes := self._transaction()).assign(self.spare.keys.policy, dict(batch))
            writes.run()
            self._written.add(self.spare.keys.policy)

    def switch(self, entries: Entries | None = None) -> Head:
        """With this policy, or else the live one."""
        entries = policy.entries(self._filter, self._head) if entries is None else entries
        self._write_policy(entries)
        old, keys, spare, labels = (
            self._head,
            self._filter.keys,
            self.spare.keys,
            self._settings.labels,
        )
        for page in self._pages():
            counts.assign(writes := self._transaction(), spare, labels, page)
            writes.run()
            self._written |= {spare.counts(labels[label]) for label in set(page.labels.tolist())}
            self._written |= {spare.sketches} if page.sketches else set()
        writes = self._transaction()
        writes.delete(*keys.generation(old.generation).all(old.settings.labels), keys.agreement)
        writes.totals(spare, self._model.totals)
        writes.write("HDEL", keys.head, ["builder", "spare"])
        head = writes.advance(
            None,
            chosen=self._chosen,
            settings=self._settings,
            format=FORMAT,
            tokenizer=TOKENIZER_VERSION,
            generation=old.generation + 1,
            revision=old.revision + 1,
            owing=self._owing,
            policies=len(entries),
        )
        writes.run()
        return head


def afresh(stored: StoredRecords) -> Iterator[Record]:
    """The records in the order in which they were learned, to be weighed again."""
    return map(unweighed, stored.by_age(stored.scan()))


def retokenize(filter: Filter, head: Head, chosen: Mapping[str, Any], advance: Advance) -> Head:
    """Learn the examples again, under settings that make other features."""
    totals = filter.state()[1]
    verify(filter, head, totals)
    read: list[bool] = []

    def counted(record: Record) -> Record:
        read.append(bool(record.example))
        return record

    with Builder(filter, head, chosen) as builder:
        builder.fill(map(counted, afresh(StoredRecords(filter, head))), advance)
        if sum(read) != sum(example_counts(head, totals).values()):
            verify(filter, head, totals)
            if filter.token() != head.token:
                raise ConflictError
            raise filter.damaged("part of the examples")
        return builder.switch()


def repair(filter: Filter, advance: Advance) -> tuple[int, int]:
    """Count the stored examples afresh. Returns how many there are, and how many were lost."""
    result = None
    with WriteLease(filter).held():
        while not result:
            head, totals = salvage(filter)
            stored = StoredRecords(filter, head, lenient=True)
            with suppress(ConflictError), Builder(filter, head, head.chosen) as builder:
                source = afresh(stored) if is_outdated(filter, head) else stored.scan()
                builder.fill((_with_known_label(head, record) for record in source), advance)
                builder.switch()
                expected = sum(example_counts(head, totals).values())
                result = builder.stored(), max(0, expected - builder.stored())
    Learner(filter).finish()
    return result


def migrate(filter: Filter, pause: Pause, advance: Advance) -> bool:
    """Bring what an older streamfilter stored up to date. Returns whether this call did."""
    if not is_outdated(filter, filter.head()):
        return False
    with WriteLease(filter, pause).held():
        while is_outdated(filter, head := filter.head()):
            with suppress(ConflictError):
                retokenize(filter, head, head.chosen, advance)
                return True
    return False


def _with_known_label(head: Head, record: Record) -> Record:
    if record.example and record.example.label not in head.settings.labels:
        raise InputError(
            f"an example has the label {record.example.label!r}, but the filter's settings were "
            "lost; import a backup with --replace"
        )
    return record


def salvage(filter: Filter) -> tuple[Head, Totals]:
    """The head and totals, or what the other keys still tell of them."""
    with suppress(DamagedError):
        return filter.state()
    server, keys = filter.server, filter.keys
    stored = [pairs(server.call(keys.head, "HGETALL", keys.generation(n).totals)) for n in (0, 1)]
    try:
        head = filter.head()
    except DamagedError:
        head = Head()
    if not head.token:
        sizes = [server.call(keys.head, "HLEN", keys.generation(n).examples) for n in (0, 1)]
        live = max((0, 1), key=lambda n: (bool(stored[n]), sizes[n]))
        chosen, settings = read_settings(stored[live].get(b"settings", b"{}"))
        first = next(records.scan_hash(server, keys.generation(live).examples, 1000))
        format = 1 if first and first[1].startswith(b"[") else FORMAT
        head = Head(filter.token(), chosen, settings, generation=live, format=format)
    with suppress(DamagedError):
        return head, read_totals(stored[head.generation % 2])
    return head, {}
