"""Scoring a part of each batch on another thread, where that proves faster."""

import math
import os
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from streamfilter.store.streams.group import Entry

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST = 32  # Entries. With fewer, handing them over costs more than it saves.
_ROUND = 6  # Batches that are timed together.
_LONGEST_REST = 32  # Rounds between trials.
_PARTS = (0.0, 1 / 6, 1 / 3, 1 / 2)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _search() -> Generator[float, float, None]:
    """Yields the part for each round, and is sent what that round took for each entry.

    A neighbouring part is tried between two rounds of the present one, since the machine's speed
    drifts. A trial that fails costs time, so the next comes later.
    """
    place, step, rest = 0, 1, 1
    while True:
        for _ in range(rest):
            before = yield _PARTS[place]
        step = step if 0 <= place + step < len(_PARTS) else -step
        tried = yield _PARTS[place + step]
        after = yield _PARTS[place]
        if tried < min(before, after):
            place, rest = place + step, 1
        else:
            step, rest = -step, min(2 * rest, _LONGEST_REST)


class SecondCore:
    """Only the kernels release the interpreter's lock, so more threads would gain little.

    How much a second one should take, if anything, depends on the messages, the model and what else
    needs its core, such as Redis. So under a backlog it searches for the fastest part.
    """

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._pool = ThreadPoolExecutor(1, "scoring") if _cores() > 1 else None
        self._clock, self._search = clock, _search()
        self._part = next(self._search)
        self._batches = self._entries = 0
        self._started = 0.0

    def shares(self, entries: Sequence[Entry], *, backlog: bool) -> list[Sequence[Entry]]:
        """The entries whole, or in two parts. Call it once for each batch that is read."""
        if not self._pool or len(entries) < _FEWEST:
            self._batches = 0
            return [entries]
        if backlog and self._batches == _ROUND:
            self._part = self._search.send((self._clock() - self._started) / self._entries)
        if not backlog or self._batches in (0, _ROUND):
            self._batches, self._entries, self._started = 0, 0, self._clock()
        self._batches, self._entries = self._batches + backlog, self._entries + len(entries)
        kept = len(entries) - math.ceil(self._part * len(entries))
        return [entries[:kept], entries[kept:]] if self._part else [entries]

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
