"""Records kept in memory, as `Classifier` keeps them, with the model that they make."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, takewhile

from sortedcontainers import SortedSet

from streamfilter.ledger.history import History, Record, Request
from streamfilter.ledger.index import TenantState
from streamfilter.ledger.ledger import Ledger, Result
from streamfilter.model import Model
from streamfilter.settings import Settings

_BATCH = 1000


class MemoryStore:
    """A store for the ledger."""

    def __init__(self, settings: Settings) -> None:
        self.model, self.revision = Model(settings), 0
        self.records: dict[bytes, Record] = {}
        self._states: dict[bytes, TenantState] = {}
        self._index: SortedSet[bytes] = SortedSet()
        self._owing = 0

    def fetch(self, keys: Sequence[bytes]) -> list[Record | None]:
        return list(map(self.records.get, keys))

    def states(self, tenants: Sequence[bytes]) -> list[TenantState]:
        return [self._states.get(tenant) or TenantState() for tenant in tenants]

    def page(self, prefix: bytes, after: bytes, count: int) -> list[bytes]:
        following = islice(self._index.irange(after, inclusive=(False, True)), count)
        return list(takewhile(lambda member: member.startswith(prefix), following))

    @contextmanager
    def changing(self) -> Iterator[Ledger]:
        yield (ledger := Ledger(self.model, self))
        ledger.finish()
        for key, record in ledger.records.written.items():
            if record:
                self.records[key] = record
            else:
                self.records.pop(key, None)
        self._states |= ledger.records.states
        self._index -= ledger.records.unindexed
        self._index |= ledger.records.indexed
        self.revision += ledger.changes
        self._owing += ledger.owing
        self.model.tidy()

    def apply(self, requests: Sequence[Request]) -> list[Result]:
        results: list[Result] = []
        while len(results) < len(requests):
            with self.changing() as ledger:
                results += ledger.apply(requests[len(results) : len(results) + _BATCH])
        self.reweigh()
        return results

    def rewrite(
        self, keys: Sequence[bytes], edit: Callable[[Record], History]
    ) -> list[tuple[Record | None, Record | None]]:
        pairs: list[tuple[Record | None, Record | None]] = []
        while len(pairs) < len(keys):
            with self.changing() as ledger:
                pairs += ledger.rewrite(keys[len(pairs) : len(pairs) + _BATCH], edit)
        self.reweigh()
        return pairs

    def adopt(self, records: Iterable[Record]) -> None:
        remaining, batch = iter(records), list[Record]()
        while batch := batch + list(islice(remaining, _BATCH - len(batch))):
            with self.changing() as ledger:
                del batch[: ledger.adopt(batch)]
        self.reweigh()

    def reweigh(self) -> None:
        while self._owing:
            with self.changing() as ledger:
                ledger.reweigh()
