"""Adding messages and feedback to the streams."""

import random
import time
from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import orjson

from streamfilter.errors import StoreError, UnavailableError
from streamfilter.records import as_bytes, parse_stamp
from streamfilter.settings import Settings
from streamfilter.store.connection.link import Command, UnreachableError, is_out_of_memory
from streamfilter.store.connection.server import naming, partly_run
from streamfilter.store.filter import Filter
from streamfilter.store.keys import Partition
from streamfilter.store.streams.group import Flat

_SETTINGS_LIFE = 0.25

# A producer that outruns the workers fills Redis. It waits this long for them to make some room.
_ROOM_PATIENCE = 1.0


def _flat(fields: Mapping[str, bytes]) -> Flat:
    flat: Flat = []
    for name, value in fields.items():
        flat += as_bytes(name), value
    return flat


def flatten(settings: Settings, fields: Mapping[str, bytes]) -> Flat:
    """A message as the fields of its entry."""
    if not settings.json_field or settings.json_field in fields:
        return _flat(fields)
    inner = {name: value.decode(errors="replace") for name, value in fields.items() if name != "id"}
    wrapped = [settings.json_field.encode(), orjson.dumps(inner)]
    return [*wrapped, b"id", fields["id"]] if "id" in fields else wrapped


def _skip_until(error: UnavailableError) -> float:
    """Trying a shard that refuses connections costs nothing. One that hangs costs a timeout."""
    return time.monotonic() + (2 if isinstance(error, UnreachableError) and error.refused else 30)


class Producer:
    """Spreads messages over the partitions in turn, and passes over a shard that is down."""

    def __init__(self, filter: Filter) -> None:
        self._filter = filter
        self.last_settings = Settings()
        self._partitions: list[Partition] = []
        self._expires = 0.0
        self._sent = random.getrandbits(16)
        self._skip_until: dict[int, float] = {}

    def settings(self, *, fresh: bool = False) -> Settings:
        if (fresh and not self._is_skipped(0)) or time.monotonic() > self._expires:
            try:
                settings = self._filter.settings_for_producers()
            except UnavailableError as error:
                # Messages can wait on other shards while the model's is down.
                if len(self._partitions) < 2:
                    raise
                self._expires = _skip_until(error)
                self._skip_shard(self._partitions[0], self._expires)
            else:
                self._partitions = self._filter.keys.partitions(settings)
                self.last_settings = settings
                self._expires = time.monotonic() + _SETTINGS_LIFE
        return self.last_settings

    def add(
        self, messages: Sequence[Flat], *, awaited: bool = False
    ) -> tuple[Partition, list[bytes], int]:
        """Add messages to the next partition that can be reached.

        Returns it, the entries' ids in it and, if their answers are `awaited`, a time that is no
        later than the id of any answer.
        """
        self._sent += 1
        start = self._sent % len(self._partitions)
        order = self._partitions[start:] + self._partitions[:start]
        if self._skip_until:
            order.sort(key=lambda each: self._is_skipped(each.number))
        while True:
            partition = order.pop(0)
            try:
                return partition, *self._add(partition, messages, awaited)
            except UnavailableError as error:
                self._skip_shard(partition, _skip_until(error))
                if not order or not isinstance(error, UnreachableError):  # It may have been added.
                    raise

    def _is_skipped(self, partition: int) -> bool:
        return self._skip_until.get(partition, 0) > time.monotonic()

    def _skip_shard(self, partition: Partition, until: float) -> None:
        shard = self._filter.server.topology.last_known
        for other in self._partitions:
            if shard(other.messages) == shard(partition.messages):
                self._skip_until[other.number] = until

    def add_feedback(self, fields: Mapping[str, bytes]) -> bytes:
        key = self._filter.keys.feedback
        return bytes(self._run(key, [("XADD", key, "*", *_flat(fields))])[0])

    def _add(
        self, partition: Partition, entries: Sequence[Flat], awaited: bool
    ) -> tuple[list[bytes], int]:
        key = partition.messages.encode()
        commands: list[Command] = [(b"XADD", key, b"*", *fields) for fields in entries]
        if not awaited:
            ids = self._run(partition.messages, commands)
            return ids, parse_stamp(ids[0])[0]
        newest = "XREVRANGE", partition.verdicts, "+", "-", "COUNT", 1
        verdicts, *ids = self._run(partition.messages, [newest, *commands])
        # The first id of a millisecond is the server's clock. Any other may be ahead of it, as
        # after an explicit id or a failover.
        since, sequence = parse_stamp(ids[0])
        if sequence:
            since = min(since, parse_stamp(verdicts[0][0])[0] if verdicts else 0)
        return ids, since

    def _run(self, key: str, commands: Sequence[Command]) -> list[Any]:
        """Sends again what a full Redis refused, for as long as some of it then gets in."""
        server = self._filter.server
        replies = server.pipeline(key, commands, errors=True)
        deadline = time.monotonic() + _ROOM_PATIENCE
        while any(map(isinstance, replies, repeat(StoreError))):
            refused = [n for n, reply in enumerate(replies) if isinstance(reply, StoreError)]
            for error in (replies[n] for n in refused):
                if not is_out_of_memory(error) or time.monotonic() > deadline:
                    raise naming(key, error)
            time.sleep(0.02)
            with partly_run(replies):
                again = server.pipeline(key, [commands[n] for n in refused], errors=True)
            for place, reply in zip(refused, again, strict=True):
                replies[place] = reply
            if not all(map(is_out_of_memory, again)):
                deadline = time.monotonic() + _ROOM_PATIENCE
        return replies
