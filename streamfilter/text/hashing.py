"""How features are hashed, and how repeats are dropped. Changing a hash changes the version."""

import numpy as np
from numpy.typing import NDArray

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import OCCURRENCE, Cells, Occurrences
from streamfilter.text.families import FAMILY_SHIFT, ORIGIN_SHIFT, as_hidden

_ODD = np.uint64(0x9E3779B97F4A7C15)
_OTHER_ODD = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)
_FAMILY_PLACES = np.uint64(1 << FAMILY_SHIFT | 1 << ORIGIN_SHIFT)
_FREE_BITS = ~np.uint64(15 << ORIGIN_SHIFT)
# A sparse table rarely needs a second probe, but pays only while it fits in the cache.
_SPARSE_SLOTS = 1 << 12
_STAMP, _USED, _HEADER = range(3)
_BYTE, _LAST_STAMP = np.uint64(8), np.uint64(255)


def word_hash(word: str) -> int:
    """The hash of a token of small ASCII letters or of one plain symbol, for building tables."""
    state = 0
    for character in word:
        state = (state ^ ord(character)) * int(_ODD) % (1 << 64)
    return state


@inlined
def extend(state: np.uint64, value: int) -> np.uint64:
    """The hash of a sequence that has one more value. The empty sequence is zero."""
    return (state ^ np.uint64(value)) * _ODD


@inlined
def _mix(state: np.uint64) -> np.uint64:
    return (state ^ (state >> _HALF)) * _OTHER_ODD


@inlined
def combine(first: np.uint64, second: np.uint64) -> np.uint64:
    """The hash of an ordered pair of hashes."""
    return _mix(first) + second


@inlined
def slide(window: np.uint64, value: int) -> np.uint64:
    """A key for the last four values, with 16 bits for each. Zero marks the end of a word."""
    return window << np.uint64(16) | np.uint64((value ^ value >> 16) & 0xFFFF)


@step
def hash_cells(cells: Cells, start: int, end: int, mask: int) -> np.uint64:
    """The hash of some bits of each cell. With the mask `BASE`, that of a token."""
    state = np.uint64(0)
    for at in range(start, end):
        state = extend(state, cells[at] & mask)
    return state


@inlined
def emit(found: Occurrences, count: int, family: int, key: np.uint64, start: int, end: int) -> int:
    """Record a feature of cells `start` to `end`, and return the new count of occurrences."""
    occurrence = found[np.uint64(count)]
    bits = _mix(key) >> np.uint64(64 - FAMILY_SHIFT) & _FREE_BITS
    occurrence["hash"] = np.uint64(family) * _FAMILY_PLACES | bits
    occurrence["start"] = start
    occurrence["end"] = end
    return count + 1


def feature_hash(family: int, key: int) -> int:
    """The hash that `emit` gives a feature, for Python code that has to recognise it."""
    found = np.empty(1, OCCURRENCE)
    with np.errstate(over="ignore"):
        emit(found, 0, family, np.uint64(key), 0, 0)
    return int(found["hash"][0])


def empty_slots(occurrences: int) -> NDArray[np.uint64]:
    """The table that `copy_distinct` needs."""
    return np.zeros(_HEADER + max(2 * _SPARSE_SLOTS, 4 * occurrences), np.uint64)


@step
def copy_distinct(
    found: Occurrences,
    shown: int,
    count: int,
    slots: NDArray[np.uint64],
    seed: int,
    out: NDArray[np.uint64],
) -> int:
    """Copy the first occurrence of each hash to `out`, in order, and return their number.

    Occurrences from `shown` on are of hidden text, and what is new among them becomes HIDDEN.
    A slot holds a hash without its top byte, then the *stamp* of the text that wrote it, so the
    table is cleared only when the stamps run out. The secret `seed` decides only which slot, so
    that nobody can write a text whose features all collide.
    """
    bits = 8
    while 1 << bits < max(2 * count, min(16 * count, _SPARSE_SLOTS)):
        bits += 1
    table = slots[_HEADER:]
    if slots[_STAMP] == _LAST_STAMP:
        for index in range(np.int64(slots[_USED])):
            table[index] = 0
        slots[_STAMP] = slots[_USED] = 0
    stamp = slots[_STAMP] + np.uint64(1)
    slots[_STAMP], slots[_USED] = stamp, max(slots[_USED], np.uint64(1 << bits))
    visible = _copy_new(found, 0, shown, table, bits, stamp, seed, out, 0)
    size = _copy_new(found, shown, count, table, bits, stamp, seed, out, visible)
    for index in range(visible, size):
        out[index] = as_hidden(out[index])
    return size


@inlined
def _copy_new(
    found: Occurrences,
    first: int,
    count: int,
    table: NDArray[np.uint64],
    bits: int,
    stamp: np.uint64,
    seed: int,
    out: NDArray[np.uint64],
    size: int,
) -> int:
    last_slot = np.uint64((1 << bits) - 1)
    for index in range(first, count):
        feature = found[np.uint64(index)]["hash"]
        entry = feature << _BYTE | stamp
        slot = feature * np.uint64(seed | 1) >> np.uint64(64 - bits)
        while True:
            # With the stamp's byte turned to the top, one comparison says "this text's, but other".
            difference = table[slot] ^ entry
            difference = difference >> _BYTE | difference << np.uint64(FAMILY_SHIFT)
            if difference - np.uint64(1) >= np.uint64((1 << FAMILY_SHIFT) - 1):
                break
            slot = (slot + np.uint64(1)) & last_slot
        table[slot] = entry
        out[np.uint64(size)] = feature
        size += difference != 0
    return size
