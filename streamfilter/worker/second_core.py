"""Scoring a part of each batch on another thread, where that proves faster."""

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
_TRY_EVERY = 6  # Rounds.
_PARTS = (0.0, 1 / 6, 1 / 3, 1 / 2)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class SecondCore:
    """Only the kernels release the interpreter's lock, so more threads would gain little.

    How much a second one should take, if anything, depends on the messages, the model and what else
    needs its core, such as Redis. So under a backlog it times each part, and keeps to the fastest
    but for a trial now and then.
    """

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._pool = ThreadPoolExecutor(1, "scoring") if _cores() > 1 else None
        self._clock, self._part = clock, _PARTS[0]
        self._costs = dict.fromkeys(_PARTS, math.inf)
        self._rounds = self._batches = self._entries = 0
        self._started = 0.0

    def shares(self, entries: Sequence[Entry], *, backlog: bool) -> list[Sequence[Entry]]:
        """The entries whole, or in two parts. Call it once for each batch that is read."""
        if not self._pool or len(entries) < _FEWEST:
            self._batches = 0
            return [entries]
        if backlog and self._batches == _ROUND:
            self._choose((self._clock() - self._started) / self._entries)
        if not backlog or self._batches in (0, _ROUND):
            self._batches, self._entries, self._started = 0, 0, self._clock()
        self._batches, self._entries = self._batches + backlog, self._entries + len(entries)
        kept = len(entries) - math.ceil(self._part * len(entries))
        return [entries[:kept], entries[kept:]] if self._part else [entries]

    def _choose(self, cost: float) -> None:
        """After a round that took this long for each entry. Noise only ever adds time."""
        costs, self._rounds = self._costs, self._rounds + 1
        costs[self._part] = min(cost, (costs[self._part] + cost) / 2)
        if self._rounds < 2 * len(_PARTS):
            self._part = _PARTS[self._rounds % len(_PARTS)]
        elif self._rounds % _TRY_EVERY == 0:
            self._part = _PARTS[self._rounds // _TRY_EVERY % len(_PARTS)]
        else:
            self._part = min(costs, key=costs.__getitem__)

    def map(self, score: Callable[[Item], Result], shares: Sequence[Item]) -> list[Result]:
        """Score what was made of each of the `shares`."""
        if not self._pool or len(shares) < 2:
            return list(map(score, shares))
        other = self._pool.submit(score, shares[1])
        try:
            first = score(shares[0])
            # If the other thread has had no core so far, this one does not wait for it.
            return [first, score(shares[1]) if other.cancel() else other.result()]
        finally:
            if not other.cancel():
                wait([other])  # Even after an error, the model must not change under it.
