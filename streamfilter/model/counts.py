"""The table of counts: a row for each feature, a column for each label.

A *cell* is one integer. That of a text feature holds two: a count in its low bits and a push
above them. Cells are only ever added to and taken from, so the two never mix.
"""

import secrets

import numpy as np

from streamfilter.kernels.jit import bare_kernel, inlined, kernel
from streamfilter.model.arrays import Counts, Hashes, Integers, Rows
from streamfilter.model.sieve import new_sieve, put
from streamfilter.text import FAMILY_SHIFT

FAMILIES = 256
TEXT_FAMILIES = 16
"""Families below this are text. From here up each is a categorical field, but for the last two."""
TENANT_FAMILY = 254
"""Every feature of every tenant."""
SUM_FAMILY = 255
"""The rows that hold sums over examples; see `sums`."""

MAX_COUNT = 2**63 - 1
PUSH_SHIFT = 30
COUNT_MASK = (1 << PUSH_SHIFT) - 1

Lookup = tuple[Rows, Hashes, int]

# Features looked up together: few enough that their cache lines last until the next probe.
_BLOCK = 512


@inlined
def family_of(feature: np.uint64) -> int:
    return int(np.int64(feature >> np.uint64(FAMILY_SHIFT)))


@inlined
def _home(feature: np.uint64, seed: int) -> np.uint64:
    """Where probing starts, before it is cut to the number of slots."""
    return (feature * np.uint64(seed)) >> np.uint64(32)


@inlined
def _slot_of(feature: np.uint64, slots: Rows, features: Hashes, seed: int) -> np.uint64:
    """The slot that holds the feature's row, or the empty one that would."""
    mask = np.uint64(len(slots) - 1)
    slot = _home(feature, seed) & mask
    while slots[slot] and features[np.uint32(slots[slot])] != feature:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def find_rows(wanted: Hashes, slots: Rows, features: Hashes, seed: int) -> Rows:
    """Probe once for every feature of a block, then again for those that met another feature.

    No branch depends on a load, so the processor waits for many cache misses at once.
    """
    rows = np.empty(len(wanted), np.int32)
    pending = np.empty(min(len(wanted), _BLOCK), np.uint64)
    mask = np.uint64(len(slots) - 1)
    for start in range(0, len(wanted), _BLOCK):
        left, probe = min(_BLOCK, len(wanted) - start), np.uint64(0)
        for place in range(left):
            pending[place] = start + place
        while left:
            for place in range(left):
                i = pending[place]
                rows[i] = slots[(_home(wanted[i], seed) + probe) & mask]
            missed = np.uint64(0)
            for place in range(left):
                i = pending[missed] = pending[place]
                missed += np.uint64((rows[i] != 0) & (features[np.uint32(rows[i])] != wanted[i]))
            left, probe = int(np.int64(missed)), probe + np.uint64(1)
    return rows


@bare_kernel
def _insert(wanted: Hashes, rows: Rows, size: int, lookup: Lookup, sieve: Hashes) -> int:
    slots, features, seed = lookup
    for i in range(len(wanted)):
        slot = _slot_of(wanted[i], slots, features, seed)
        if not slots[slot]:
            slots[slot] = size
            features[size] = wanted[i]
            size += 1
            if family_of(wanted[i]) == TENANT_FAMILY:
                put(sieve, wanted[i])
        rows[i] = slots[slot]
    return size


@inlined
def is_known(counts: Counts, row: int) -> bool:
    held = 0
    for label in range(counts.shape[1]):
        held |= counts[row, label]
    return held != 0


@inlined
def _amount(cell: int, family: int) -> int:
    """What a cell adds to the totals. The cells themselves would overflow a sum."""
    return cell if family == SUM_FAMILY else (cell & COUNT_MASK) + (cell >> PUSH_SHIFT)


@inlined
def bump(
    counts: Counts,
    totals: Integers,
    vocabulary: Integers,
    row: int,
    family: int,
    label: int,
    delta: int,
) -> None:
    """Change one count, and the totals that follow from it."""
    before = counts[row, label]
    if before == 0 and not is_known(counts, row):
        vocabulary[family] += 1
    counts[row, label] = before + delta
    totals[family, label] += _amount(before + delta, family) - _amount(before, family)
    if before + delta == 0 and not is_known(counts, row):
        vocabulary[family] -= 1


@bare_kernel
def _add(
    features: Hashes,
    rows: Rows,
    labels: Integers,
    deltas: Integers,
    counts: Counts,
    totals: Integers,
    vocabulary: Integers,
    spectrum: Integers,
) -> None:
    for i in range(len(rows)):
        row, label, family = rows[i], labels[i], family_of(features[i])
        if len(spectrum) and family < TEXT_FAMILIES:
            spectrum[counts[row, label], label] -= 1
            spectrum[counts[row, label] + deltas[i], label] += 1
        bump(counts, totals, vocabulary, row, family, label, deltas[i])


class CountTable:
    """Row 0 is all zeros and stands for every feature that is not in the table.

    A row of zeros, as forgetting leaves, means the same as no row.
    """

    def __init__(self, labels: int, *, spectrum: bool = False) -> None:
        # A secret multiplier, so that nobody can write text whose features share a slot.
        self._seed = secrets.randbits(63) | 1
        self._slots: Rows = np.zeros(1024, np.int32)
        self._base: CountTable | None = None
        self.size = 1
        self.features: Hashes = np.zeros(512, np.uint64)
        self.sieve = new_sieve(512)
        self.counts: Counts = np.zeros((512, labels), np.int64)
        self.totals: Integers = np.zeros((FAMILIES, labels), np.int64)
        """The sum of the counts and pushes, by family and label."""
        self.vocabulary: Integers = np.zeros(FAMILIES, np.int64)
        """How many features have a count, by family."""
        self.spectrum: Integers = np.zeros((int(spectrum), labels), np.int64)
        """How many text features have each count above 0, by label. Empty unless asked for."""

    def draft(self) -> "CountTable":
        """A table that reads as this one does, and copies a row only when it is inserted."""
        draft = CountTable(self.counts.shape[1])
        draft._base = self
        draft.totals = self.totals.copy()
        draft.vocabulary = self.vocabulary.copy()
        return draft

    @property
    def lookup(self) -> Lookup:
        """What `find_rows` takes after the features."""
        return self._slots, self.features, self._seed

    def find(self, features: Hashes) -> Rows:
        return find_rows(features, *self.lookup)

    def insert(self, features: Hashes) -> Rows:
        """The features' rows, made where they are missing."""
        rows = np.empty(len(features), np.int32)
        first_new, start = self.size, 0
        while start < len(features):
            if 8 * self.size > 7 * len(self.features):
                self._resize(2 * len(self.features), slice(self.size))
            part = slice(start, start + len(self.features) - self.size)
            self.size = _insert(features[part], rows[part], self.size, self.lookup, self.sieve)
            start = part.stop
        if self._base is not None:
            borrowed = self._base.find(self.features[first_new : self.size])
            self.counts[first_new : self.size] = self._base.counts.take(borrowed, axis=0)
        return rows

    def add(self, features: Hashes, labels: Integers, deltas: Integers) -> None:
        self._add_at(self.insert(features), features, labels, deltas)

    def assign(self, features: Hashes, labels: Integers, counts: Integers) -> None:
        """Set counts outright. No pair of feature and label may come twice."""
        rows = self.insert(features)
        self._add_at(rows, features, labels, counts - self.counts[rows, labels])

    def _add_at(self, rows: Rows, features: Hashes, labels: Integers, deltas: Integers) -> None:
        if len(self.spectrum) and len(rows):
            rises = np.bincount(np.unique(rows, return_inverse=True)[1], np.maximum(deltas, 0))
            lacking = int(self.counts[rows, labels].max() + rises.max()) + 1 - len(self.spectrum)
            if lacking > 0:
                self.spectrum = np.pad(self.spectrum, ((0, lacking + 256), (0, 0)))
        _add(
            features, rows, labels, deltas, self.counts, self.totals, self.vocabulary, self.spectrum
        )

    def cells(self) -> tuple[Hashes, Integers, Integers]:
        """Features, labels and counts, by label: all above 0, or all that a draft has changed."""
        counts = self.counts[: self.size]
        if self._base is None:
            listed = counts != 0
        else:
            rows = self._base.find(self.features[: self.size])
            listed = counts != self._base.counts.take(rows, axis=0)
        labels, places = np.nonzero(listed.T)
        return self.features[places], labels.copy(), counts[places, labels]

    def tidy(self) -> None:
        """Give back the rows of forgotten features, once they are a third of the table."""
        if self.size > 1024 and 2 * self.size > 3 * self.vocabulary.sum():
            keep = np.concatenate(([0], np.flatnonzero(self.counts[: self.size].any(axis=1))))
            self._resize(max(512, 1 << (len(keep) * 5 // 4).bit_length()), keep)

    def arrange(self) -> None:
        """Put the commonest shared features first, so that most messages share cache lines."""
        magnitude = np.log2((self.counts[1 : self.size] & COUNT_MASK).max(axis=1) + 1)
        magnitude[self.features[1 : self.size] >> np.uint64(FAMILY_SHIFT) >= TENANT_FAMILY] = -1
        order = np.argsort(-magnitude.astype(np.int8), kind="stable")
        self._resize(len(self.features), np.concatenate(([0], order + 1)))

    def _resize(self, capacity: int, keep: slice | Integers) -> None:
        features, counts = self.features[keep], self.counts[keep]
        self._slots = np.zeros(2 * capacity, np.int32)
        self.features, self.sieve = np.zeros(capacity, np.uint64), new_sieve(capacity)
        self.counts = np.zeros((capacity, counts.shape[1]), np.int64)
        self.counts[: len(counts)] = counts
        rows = np.empty(len(features) - 1, np.int32)
        self.size = _insert(features[1:], rows, 1, self.lookup, self.sieve)
