"""Getting verdicts for many requests at once.

One sender adds all the messages that have come since its last round trip. For each partition, one
reader follows the verdicts while anything waits, and hands each to its request.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any

from streamfilter.batches import BATCH_BYTES
from streamfilter.errors import NoAnswerError, RejectedError
from streamfilter.records import parse_stamp
from streamfilter.server.limits import MAX_LIST, MAX_WAITING, Result, busy
from streamfilter.settings import MAX_PARTITIONS
from streamfilter.store.filter import Filter
from streamfilter.store.keys import Partition
from streamfilter.store.streams import dead, results
from streamfilter.store.streams.group import Entry, Flat
from streamfilter.store.streams.producer import Producer


@dataclass(slots=True)
class _Check:
    """One request's messages."""

    messages: list[Flat]
    size: int
    """Of the messages, in bytes."""
    done: asyncio.Future[None]
    verdicts: dict[bytes, Flat] = field(default_factory=dict)
    entries: list[bytes] = field(default_factory=list)
    start: bytes = b""
    """A position in the verdicts that is before any of its own."""
    partition: Partition | None = None

    def fail(self, error: Exception) -> None:
        if not self.done.done():
            self.done.set_exception(error)


class Checks:
    """For use in one event loop."""

    def __init__(self, filter: Filter, producer: Producer, timeout: float) -> None:
        self._server, self._producer, self._timeout = filter.server, producer, timeout
        self._threads = ThreadPoolExecutor(1 + MAX_PARTITIONS)
        self._unsent: deque[_Check] = deque()
        self._waiting: dict[Partition, dict[bytes, _Check]] = {}
        self._count = 0
        self._has_sender = False
        self._sending = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    async def ask(self, messages: list[Flat]) -> list[dict[str, Any]]:
        """The fields of each one's verdict."""
        if self._count + len(messages) > MAX_WAITING:
            raise busy()
        loop = asyncio.get_running_loop()
        check = _Check(messages, sum(map(len, chain.from_iterable(messages))), loop.create_future())
        self._unsent.append(check)
        if not self._has_sender:
            self._has_sender = True
            self._start(self._send())
        timer = loop.call_later(self._timeout, self._give_up, check)
        self._count += len(messages)
        try:
            await check.done
        finally:
            timer.cancel()
            self._count -= len(messages)
            if check.partition and len(check.verdicts) < len(check.entries):
                for entry in check.entries:
                    self._waiting.get(check.partition, {}).pop(entry, None)
        return [_fields(check.verdicts[entry]) for entry in check.entries]

    def _give_up(self, check: _Check) -> None:
        cause = "no worker is running, or they are behind" if check.entries else "Redis is slow"
        check.fail(NoAnswerError(f"no verdict in {self._timeout:g} s: {cause}; try again shortly"))

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _in_thread(self, call: Callable[[], Result]) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(self._threads, call)

    def _next_batch(self) -> list[_Check]:
        batch, count, size = [], 0, 0
        while self._unsent and count < MAX_LIST and size < BATCH_BYTES:
            if not (check := self._unsent.popleft()).done.done():
                batch.append(check)
                count += len(check.messages)
                size += check.size
        return batch

    async def _send(self) -> None:
        while batch := self._next_batch():
            messages = [message for check in batch for message in check.messages]
            add = partial(self._producer.add, messages, awaited=True)
            try:
                async with self._sending:
                    self._expect(batch, *await self._in_thread(add))
            except Exception as error:  # Each request raises it.
                for check in batch:
                    check.fail(error)
        self._has_sender = False

    def _expect(
        self, batch: list[_Check], partition: Partition, ids: list[bytes], now: int
    ) -> None:
        if partition not in self._waiting:
            self._waiting[partition] = {}
            self._start(self._read(partition))
        prefix, start, unclaimed = partition.prefix, results.just_before(now), iter(ids)
        for check in batch:
            check.entries = [prefix + id for id in islice(unclaimed, len(check.messages))]
            check.partition, check.start = partition, start
            if not check.done.done():
                self._waiting[partition].update(dict.fromkeys(check.entries, check))

    async def _read(self, partition: Partition) -> None:
        waiting = self._waiting[partition]
        positions = dict.fromkeys((partition.verdicts, partition.dead), b"0-0")
        tail = results.Tail(self._server, positions)
        try:
            while waiting:
                oldest = next(iter(waiting.values())).start  # What came before is others' traffic.
                positions |= {s: max(at, oldest, key=parse_stamp) for s, at in positions.items()}
                found = await self._in_thread(partial(tail.read, self._timeout))
                async with self._sending:  # A verdict can come before its message's entry is known.
                    _hand_out(partition, found, waiting)
        except Exception as error:
            for check in waiting.values():
                check.fail(error)
        finally:
            del self._waiting[partition]

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._threads.shutdown(cancel_futures=True)


def _fields(verdict: Flat) -> dict[str, Any]:
    """As JSON has them. Every verdict starts with the same six, and going by place is quickest."""
    fields = {
        "id": verdict[1].decode("utf-8", "replace"),
        "entry": verdict[3].decode(),
        "label": verdict[5].decode(),
        "guess": verdict[7].decode() or None,
        "probability": float(verdict[9]) if verdict[9] else None,
        "model": int(verdict[11]),
    }
    if len(verdict) > 12:
        rest = (part.decode("utf-8", "replace") for part in verdict[12:])
        fields.update(zip(rest, rest, strict=True))
    return fields


def _hand_out(
    partition: Partition, found: list[tuple[str, Entry]], waiting: dict[bytes, _Check]
) -> None:
    for stream, (place, flat) in found:
        if len(flat) < 4 or (check := waiting.get(entry := flat[3])) is None:
            continue
        if stream == partition.verdicts:
            del waiting[entry]
            check.verdicts[entry] = flat
            if len(check.verdicts) == len(check.entries) and not check.done.done():
                check.done.set_result(None)
        elif (letter := dead.parse(b"", (place, flat))).stream == partition.messages:
            check.fail(RejectedError(f"message {letter.entry} is a dead letter: {letter.reason}"))
