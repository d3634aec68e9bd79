"""The review queue's hashes, and the lease under which one server at a time adds to them."""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

import orjson

from streamfilter.batches import batches
from streamfilter.errors import StoreError
from streamfilter.settings import Settings
from streamfilter.store.connection.health import memory_of
from streamfilter.store.connection.link import pairs
from streamfilter.store.connection.server import script
from streamfilter.store.filter import Filter

Part = Literal["items", "counts", "answers", "draws", "cursors"]

LEASE_SECONDS = 5
_OF_AN_ITEM: tuple[Part, ...] = ("items", "counts", "answers")
_WRITE_BYTES = 1 << 20


def kind_of(id: str) -> str:
    return id.partition(":")[0]


class Item(NamedTuple):
    """A message that is put to a moderator."""

    id: str
    """Its kind, a colon, and for a message from the streams its entry."""
    tenant: str
    """Empty if it has none."""
    example: str
    """The id that it has, or would have, as an example."""
    fields: Mapping[str, str]
    time: int
    """Milliseconds since 1970."""
    facts: Mapping[str, Any]
    """What is known of it: its verdict, or who labelled or reported it."""

    @property
    def kind(self) -> str:
        return kind_of(self.id)

    @property
    def message(self) -> dict[str, bytes]:
        return {name: value.encode() for name, value in self.fields.items()}

    def content(self, settings: Settings) -> dict[str, str]:
        """What an example of it would store."""
        fields, blank = self.fields, " \t\n\r\v\f"
        return {name: fields[name] for name in settings.stored if fields.get(name, "").strip(blank)}

    def size(self) -> int:
        """Roughly, in characters."""
        return 200 + sum(map(len, self.fields)) + sum(map(len, self.fields.values()))


class Count(NamedTuple):
    """An item's place in the queue, which can be read without its text."""

    copies: int
    last: int
    """The time of the newest copy."""
    tenant: str


class Answer(NamedTuple):
    """What a moderator said of an item, with what it takes to undo that."""

    label: str
    source: str
    time: int
    tenant: str
    example: str
    feedback: str


class Write(NamedTuple):
    """A change to one field of one of the queue's hashes."""

    part: Part
    field: str
    value: object = None
    """None deletes the field."""


class LeaseLostError(StoreError):
    """Another server keeps the queue now, or it was changed by erasing."""


def _dump(value: object) -> str:
    """Unlike orjson, it keeps an id that is not UTF-8 byte for byte."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()


def stored_size(item: Item) -> int:
    """In bytes, with its count and about what Redis adds."""
    return 300 + len(_dump(item).encode()) + len(_dump(item.tenant).encode())


class Queue:
    """Anyone may read, answer and delete. Only the holder of the lease may `write`."""

    def __init__(self, filter: Filter) -> None:
        self._server, self._lease = filter.server, filter.keys.review("lease")
        self._keys: dict[Part, str] = {part: filter.keys.review(part) for part in get_args(Part)}
        self._holder = secrets.token_hex(8)

    def scan(self, part: Part) -> Iterator[tuple[str, Any]]:
        key, cursor, count = self._keys[part], b"0", 50 if part == "items" else 1000
        while True:
            cursor, flat = self._server.call(key, "HSCAN", key, cursor, "COUNT", count)
            yield from ((name.decode(), json.loads(value)) for name, value in pairs(flat).items())
            if cursor == b"0":
                return

    def _some(self, part: Part, fields: Iterable[str]) -> Iterator[tuple[str, Any]]:
        key = self._keys[part]
        for batch in batches(fields, len, 50 if part == "items" else 1000):
            values = self._server.call(key, "HMGET", key, *batch)
            yield from ((f, json.loads(v)) for f, v in zip(batch, values, strict=True) if v)

    def items(self, ids: Iterable[str] | None = None) -> Iterator[Item]:
        """Those of these that are held, or all."""
        found = self.scan("items") if ids is None else self._some("items", ids)
        return (Item(*item) for _, item in found)

    def counts(self) -> dict[str, Count]:
        return {id: Count(*count) for id, count in self.scan("counts")}

    def answers(self, ids: Iterable[str] | None = None) -> dict[str, Answer]:
        found = self.scan("answers") if ids is None else self._some("answers", ids)
        return {id: Answer(*answer) for id, answer in found}

    def answer(self, id: str, answer: Answer) -> None:
        self._server.call(self._lease, "HSET", self._keys["answers"], id, _dump(answer))

    def withdraw_answer(self, id: str) -> None:
        self._server.call(self._lease, "HDEL", self._keys["answers"], id)

    def delete(self, ids: Sequence[str]) -> None:
        """Also ends the lease, so that its holder drops what it has in memory or in hand."""
        deletions = [
            ("HDEL", self._keys[part], *batch)
            for batch in batches(ids, len)
            for part in _OF_AN_ITEM
        ]
        self._server.pipeline(self._lease, [*deletions, ("DEL", self._lease)])

    def capacity(self) -> int:
        """The memory of the server that has the queue, in bytes; 0 if it does not tell."""
        return memory_of(self._server, self._lease).capacity

    def take_lease(self) -> bool:
        return self._write([], take=True)

    def release_lease(self) -> None:
        self._server.call(self._lease, *script("model/release_lease", [self._lease], self._holder))

    def write(self, writes: Iterable[Write]) -> None:
        """Makes these writes in order, and renews the lease. Raises LeaseLostError."""
        places = {part: place for place, part in enumerate(self._keys, 2)}
        rows: list[tuple[Any, ...]] = [
            (places[part], field) if value is None else (places[part], field, _dump(value))
            for part, field, value in writes
        ]
        for batch in list(batches(rows, lambda row: len(row[-1]), limit=_WRITE_BYTES)) or [[]]:
            if not self._write(batch, take=False):
                raise LeaseLostError("this server no longer keeps the review queue")

    def _write(self, rows: list[tuple[Any, ...]], *, take: bool) -> bool:
        keys = [self._lease, *self._keys.values()]
        arguments = self._holder, 1000 * LEASE_SECONDS, int(take), orjson.dumps(rows)
        return bool(self._server.call(self._lease, *script("review/write", keys, *arguments)))
