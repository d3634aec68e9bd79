"""Scoring half of each batch on another thread, where that proves faster."""

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from streamfilter.store.streams.group import Entry

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST = 32  # Entries. With fewer, handing them over costs more than it saves.
_ROUND = 6  # Batches that are timed together.
_TRY_EVERY = 20  # Rounds.


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class SecondCore:
    """Only the kernels release the interpreter's lock, so more threads would gain little.

    Whether a second one gains depends on the messages, the model and what else needs the cores,
    such as Redis. So under a backlog it times both ways, and tries the slower now and then.
    """

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._pool = ThreadPoolExecutor(1, "scoring") if _cores() > 1 else None
        self._clock, self._is_sharing = clock, False
        self._costs = {False: math.inf, True: math.inf}
        self._rounds = self._batches = self._entries = 0
        self._started = 0.0

    def shares(self, entries: Sequence[Entry], *, backlog: bool) -> list[Sequence[Entry]]:
        """The entries whole, or in two halves. Call it once for each batch that is read."""
        if not self._pool or len(entries) < _FEWEST:
            self._batches = 0
            return [entries]
        if backlog and self._batches == _ROUND:
            self._choose((self._clock() - self._started) / self._entries)
        if not backlog or self._batches in (0, _ROUND):
            self._batches, self._entries, self._started = 0, 0, self._clock()
        self._batches, self._entries = self._batches + backlog, self._entries + len(entries)
        half = len(entries) // 2
        return [entries[:half], entries[half:]] if self._is_sharing else [entries]

    def _choose(self, cost: float) -> None:
        """After a round that took this long for each entry. Noise only ever adds time."""
        costs, self._rounds = self._costs, self._rounds + 1
        costs[self._is_sharing] = min(cost, (costs[self._is_sharing] + cost) / 2)
        is_trial = self._rounds in (1, 3) or self._rounds % _TRY_EVERY == 0
        self._is_sharing = not self._is_sharing if is_trial else costs[True] < costs[False]

    def map(self, score: Callable[[Item], Result], batches: Sequence[Item]) -> list[Result]:
        if not self._pool or len(batches) < 2:
            return list(map(score, batches))
        half = len(batches) // 2
        other = self._pool.submit(lambda: list(map(score, batches[half:])))
        try:
            return list(map(score, batches[:half])) + other.result()
        finally:
            wait([other])  # Even after an error, the model must not change under it.
