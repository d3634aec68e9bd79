"""The sketches of a model's examples, by key and by band."""

import secrets
from collections.abc import Mapping, Sequence
from hashlib import blake2b

import numpy as np

from streamfilter.model.arrays import Integers, Records
from streamfilter.model.copies import votes
from streamfilter.model.copies.sketches import BANDS, FOLLOWS, NODE, REPORTED, SKETCH, TRAINED
from streamfilter.model.copies.trees import Forest, View, link_all, new_found, rehashed
from streamfilter.model.encoding import Batch, Labelled

_SIZE = SKETCH.itemsize
_NONE_REMOVED = np.zeros(0, np.bool_)


def _stored(nodes: Records) -> list[bytes]:
    sketches = np.ascontiguousarray(nodes.view(np.uint8).reshape(-1, NODE.itemsize)[:, :_SIZE])
    return list(sketches.view(f"V{_SIZE}").ravel().tolist())


def _sketches(examples: Labelled) -> Records:
    messages, nodes = examples.messages, np.zeros(len(examples.keys), NODE)
    votes.draw_all(messages.hashes, messages.offsets, messages.every_tenant(), nodes)
    digests = b"".join([blake2b(key, digest_size=8).digest() for key in examples.keys])
    nodes["rank"] = np.frombuffer(digests, "<u8") % TRAINED | REPORTED * examples.reported
    if len(examples.trained):
        nodes["rank"] |= TRAINED * examples.trained
    nodes["label"] = examples.labels
    return nodes


class Copies:
    """Knows the near copies of any message. A draft of it holds only what differs from its base."""

    def __init__(self, base: "Copies | None" = None) -> None:
        self._base = base
        self._nodes: Records = np.zeros(16, NODE)
        self._slots = np.zeros(64, np.uint64)
        self._seed = secrets.randbits(63) | 1
        self._bands = 0  # No fewer than the slots in use.
        self._keys: list[bytes] = [b""]
        self._free: list[int] = []
        self._places: dict[bytes, int] = {}
        self._removed = np.zeros(len(base._nodes), np.bool_) if base else _NONE_REMOVED
        self._removed_keys: set[bytes] = set()

    @property
    def size(self) -> int:
        return len(self._places)

    @property
    def _forest(self) -> Forest:
        return self._nodes, self._slots, self._seed

    @property
    def _view(self) -> View:
        return self._forest, (self._base or self)._forest, self._removed

    def poll(self, batch: Batch, spam: int, ham: int = -1) -> Records:
        """The `votes.VOTE` on each message. `spam` and `ham` are the labels so named, or -1."""
        cast = np.zeros(len(batch[1]) - 1, votes.VOTE)
        votes.poll(self._forest, batch, spam, ham, cast)
        return cast

    def keys_of(self, references: Integers) -> list[bytes]:
        return list(map(self._keys.__getitem__, references.tolist()))

    def sort_in(self, examples: Labelled, spam: int, weights: Records) -> None:
        """Store the examples' sketches, and fill in what near copies decide of their weights."""
        spare = self._allot(_sketches(examples))
        before = np.array(list(map(self._reference, examples.keys)), np.int64)
        after, found = before.copy(), new_found(len(self._removed_keys) + len(before))
        votes.sort_in(self._view, after, spare, spam, found, weights)
        moved = after != before
        self._free += spare[~moved].tolist()
        keys = [examples.keys[place] for place in np.flatnonzero(moved).tolist()]
        self._release(keys, before[moved].tolist())
        self._name(keys, spare[moved])

    def add(self, examples: Labelled, weights: Records) -> None:
        """Store the sketches of examples whose weights are known."""
        nodes = _sketches(examples)
        nodes["rank"] |= FOLLOWS * (weights["leads"] == 0)
        have_text = np.flatnonzero(nodes["size"])
        self._put([examples.keys[place] for place in have_text.tolist()], nodes[have_text])

    def remove(self, keys: Sequence[bytes]) -> None:
        references = np.array(list(map(self._reference, keys)), np.int64)
        link_all(self._forest, references[references > 0], False)
        self._removed[-references[references < 0]] = True
        self._release(keys, references.tolist())

    def sketches_of(self, keys: Sequence[bytes]) -> list[bytes]:
        """As they are stored; empty for an example that has none."""
        references = np.array(list(map(self._reference, keys)), np.int64)
        nodes = self._nodes[references.clip(min=0)]
        if self._base:
            nodes[references < 0] = self._base._nodes[-references[references < 0]]
        return [s if r else b"" for s, r in zip(_stored(nodes), references.tolist(), strict=True)]

    def changed(self) -> set[bytes]:
        """The keys that a draft has touched; otherwise all."""
        return self._places.keys() | self._removed_keys

    def apply(self, sketches: Mapping[bytes, bytes]) -> None:
        self.remove(list(sketches))
        kept = {key: sketch for key, sketch in sketches.items() if sketch}
        nodes = np.zeros((len(kept), NODE.itemsize), np.uint8)
        nodes[:, :_SIZE] = np.frombuffer(b"".join(kept.values()), np.uint8).reshape(-1, _SIZE)
        self._put(list(kept), nodes.view(NODE).ravel())

    def _reference(self, key: bytes) -> int:
        place = self._places.get(key, 0)
        if place or not self._base or key in self._removed_keys:
            return place
        return -self._base._places.get(key, 0)

    def _put(self, keys: Sequence[bytes], nodes: Records) -> None:
        places = self._allot(nodes)
        link_all(self._forest, places, True)
        self._name(keys, places)

    def _allot(self, nodes: Records) -> Integers:
        """Copy these into unused nodes, and make room for their bands."""
        if (lacking := len(nodes) - len(self._free)) > 0:
            self._free += range(len(self._keys), len(self._keys) + lacking)
            self._keys += [b""] * lacking
        if len(self._keys) > len(self._nodes):
            grown = np.zeros(len(self._keys) * 3 // 2, NODE)
            grown[: len(self._nodes)] = self._nodes
            self._nodes = grown
        if 4 * (self._bands + BANDS * len(nodes)) > 3 * len(self._slots):
            self._slots, self._bands = rehashed(self._slots, self._seed, BANDS * len(nodes))
        first = len(self._free) - len(nodes)
        places = np.array(self._free[first:], np.int64)
        del self._free[first:]
        self._nodes[places] = nodes
        return places

    def _name(self, keys: Sequence[bytes], places: Integers) -> None:
        self._bands += BANDS * len(keys)
        for key, place in zip(keys, places.tolist(), strict=True):
            self._keys[place], self._places[key] = key, place

    def _release(self, keys: Sequence[bytes], references: Sequence[int]) -> None:
        for key, reference in zip(keys, references, strict=True):
            if reference > 0:
                self._keys[self._places.pop(key)] = b""
                self._free.append(reference)
            elif reference < 0:
                self._removed_keys.add(key)
