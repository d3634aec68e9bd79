"""Adding messages and feedback to the streams."""

import random
import time
from collections.abc import Mapping, Sequence
from itertools import chain

import orjson

from streamfilter.settings import Settings
from streamfilter.store.filter import Filter
from streamfilter.store.keys import Partition
from streamfilter.store.link import UnreachableError
from streamfilter.store.server import milliseconds

_SETTINGS_LIFE = 0.25
_SKIP_SHARD_FOR = 2.0

Fields = Sequence[str | bytes]


def flatten(settings: Settings, fields: Mapping[str, bytes]) -> Fields:
    """A message as the fields of its entry."""
    if not settings.json_field or settings.json_field in fields:
        return list(chain.from_iterable(fields.items()))
    inner = {name: value.decode(errors="replace") for name, value in fields.items() if name != "id"}
    wrapped: Fields = settings.json_field, orjson.dumps(inner)
    return (*wrapped, "id", fields["id"]) if "id" in fields else wrapped


class Producer:
    def __init__(self, filter: Filter) -> None:
        self._filter = filter
        self._settings = Settings()
        self._partitions: list[Partition] = []
        self._expires = 0.0
        self._turn = random.getrandbits(16)
        self._skip_until: dict[int, float] = {}

    def settings(self, *, fresh: bool = False) -> Settings:
        if fresh or time.monotonic() > self._expires:
            try:
                settings = self._filter.head().settings
            except UnreachableError:  # Messages can wait on other shards while the model's is down.
                if len(self._partitions) < 2:
                    raise
                self._expires = time.monotonic() + _SKIP_SHARD_FOR
            else:
                self._settings, self._partitions = settings, self._filter.keys.partitions(settings)
                self._expires = time.monotonic() + _SETTINGS_LIFE
        return self._settings

    def add(self, messages: Sequence[Fields]) -> tuple[Partition, list[bytes], int]:
        """Add messages to the next partition that can be reached.

        Returns it, the entries' ids in it, and its server's time just before.
        """
        self._turn += 1
        start = self._turn % len(self._partitions)
        order = self._partitions[start:] + self._partitions[:start]
        if self._skip_until:
            order.sort(key=lambda each: self._skip_until.get(each.number, 0) > time.monotonic())
        for partition in order[:-1]:
            try:
                return partition, *self._add(partition.messages, messages)
            except UnreachableError:
                self._skip_until[partition.number] = time.monotonic() + _SKIP_SHARD_FOR
        return order[-1], *self._add(order[-1].messages, messages)

    def add_feedback(self, fields: Fields) -> bytes:
        key = self._filter.keys.feedback
        return bytes(self._filter.server.call(key, "XADD", key, "*", *fields))

    def _add(self, stream: str, entries: Sequence[Fields]) -> tuple[list[bytes], int]:
        key = stream.encode()
        commands = [(b"XADD", key, b"*", *fields) for fields in entries]
        now, *ids = self._filter.server.pipeline(stream, [("TIME",), *commands])
        return ids, milliseconds(now)
