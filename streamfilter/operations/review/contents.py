"""The queue as its keeper has it in memory: adding to it, and keeping it within its limits."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from streamfilter.batches import batches
from streamfilter.operations.review.copies import NearCopies
from streamfilter.settings import Settings
from streamfilter.store.review.queue import Count, Item, Queue, Write, stored_size

MAX_GROUPS = 5000
"""Of unsure verdicts. The audit sample has its own limit, the setting."""
MAX_BYTES = 32 << 20
SHARE_OF_REDIS = 0.05
"""Shedding does not take from the queue, so it has to stay small in a small Redis."""
_PROTECTED = 100
_LEFT_AFTER_TRIMMING = 0.9


class Contents:
    """Changes are collected until `save`. An item with no count is held but not shown."""

    def __init__(self, queue: Queue, settings: Settings) -> None:
        self._queue = queue
        self.items = {item.id: item for item in queue.items()}
        self.counts = queue.counts()
        self._sizes = {id: stored_size(item) for id, item in self.items.items()}
        self._most_bytes = MAX_BYTES
        self._writes: dict[tuple[str, str], Write] = {}
        self._copies = NearCopies(settings)
        unsure = (item for item in self.items.values() if item.kind == "unsure")
        for batch in batches(unsure, Item.size):
            self._copies.add(batch)
        self.remove(self.counts.keys() - self.items.keys())
        self.fit_redis()

    def write(self, write: Write) -> None:
        self._writes[write[:2]] = write

    def save(self) -> None:
        writes, self._writes = self._writes, {}
        self._queue.write(writes.values())

    def hold(self, item: Item) -> None:
        if item.id not in self.items:
            self.items[item.id] = item
            self._sizes[item.id] = stored_size(item)
            self.write(Write("items", item.id, item))

    def count(self, id: str, copies: int, last: int) -> None:
        earlier = self.counts.get(id) or Count(0, last, self.items[id].tenant)
        self.counts[id] = Count(earlier.copies + copies, max(earlier.last, last), earlier.tenant)
        self.write(Write("counts", id, self.counts[id]))

    def hide(self, id: str) -> None:
        if self.counts.pop(id, None):
            self.write(Write("counts", id))

    def remove(self, ids: Iterable[str]) -> None:
        self._copies.remove(ids := list(ids))
        for id in ids:
            self.hide(id)
            if self.items.pop(id, None):
                del self._sizes[id]
                self.write(Write("items", id))

    def add_unsure(self, items: Sequence[Item], weight: int) -> None:
        """A copy that was sent after its group was answered, and is still unsure, starts anew."""
        firsts = self._copies.group(items)
        answers = self._queue.answers(self.items.keys() & set(firsts))
        later = []
        for item, first in zip(items, firsts, strict=True):
            if first in answers and item.time > answers[first].time and first != item.id:
                self._copies.remove([first])
                later.append(item)
            else:
                if first == item.id:
                    self.hold(item)
                self.count(first, weight, item.time)
        if later:
            self.add_unsure(later, weight)

    def fit_redis(self) -> None:
        """Take up the present size of its memory."""
        self._most_bytes = min(MAX_BYTES, int(SHARE_OF_REDIS * self._queue.capacity()) or MAX_BYTES)
        self.trim()

    def _size(self, item: Item) -> int:
        return self._sizes[item.id]

    def trim(self) -> None:
        """Whichever tenant has the most loses first, so that one cannot push out the others."""
        if sum(self._sizes.values()) > self._most_bytes:
            largest_last = sorted(self.items.values(), key=self._size)
            self._trim(largest_last, self._size, self._most_bytes)
        if len(self.counts) > MAX_GROUPS:
            groups = [self.items[id] for id in self.counts if self.items[id].kind == "unsure"]
            if len(groups) > MAX_GROUPS:
                groups.sort(key=lambda item: -self.counts[item.id].last)
                waves = heapq.nlargest(_PROTECTED, groups, lambda i: self.counts[i.id].copies)
                protected = {item.id for item in waves}
                groups.sort(key=lambda item: item.id not in protected)
                self._trim(groups, lambda item: 1, MAX_GROUPS)

    def _trim(self, items: list[Item], cost: Callable[[Item], int], limit: int) -> None:
        """`items` are in the order in which they deserve to stay."""
        used: Counter[str] = Counter()
        ranked = []
        for item in items:
            used[item.tenant] += cost(item)
            ranked.append((used[item.tenant], item.id))
        ranked.sort()
        total, losers = used.total(), []
        while total > _LEFT_AFTER_TRIMMING * limit:
            losers.append(ranked.pop()[1])
            total -= cost(self.items[losers[-1]])
        self.remove(losers)
