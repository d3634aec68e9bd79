"""Finding the examples whose sketches are like a given one, in bounded time.

The examples that share a band form a binary tree, in which each has a lower rank than those below
it, and goes left or right by the bits of its rank. A search reads a tree in order of rank and
stops after a few. So a flood of any size costs the same, and which examples are found depends only
on which are stored, not on the order in which they came.

A hash table leads from a band to its tree: a slot holds the band's high bits and the root. Node 0
is no example.
"""

from typing import NamedTuple

import numpy as np

from streamfilter.kernels.instructions import prefetch
from streamfilter.kernels.jit import bare_kernel, inlined, kernel, step
from streamfilter.model.arrays import Flags, Floats, Hashes, Integers, Record, Records
from streamfilter.model.copies.sketches import (
    BANDS,
    NODE,
    PROBES,
    REPORTED,
    band_of,
    similarity,
    tree_of,
)

ENOUGH = 16
"""A search stops at this many near copies. Fewer would let a few wrong labels win a vote."""

# A tree with this many strangers at its top is one of common words, and is left.
_MOST_STRANGERS = 4

AHEAD = 8
"""How many searches are prepared together."""

_ROOT = np.uint64((1 << 28) - 1)
_NODE_LENGTH = NODE.itemsize // 2 + 16  # In bins, and far enough to reach its last cache line.

Forest = tuple[Records, Hashes, int]
"""Nodes, slots, and a secret multiplier that keeps anyone from choosing a band's slot."""

View = tuple[Forest, Forest, Flags]
"""A draft's own forest, that of its base, and which of the base's nodes the draft has removed.
A *reference* is a node's number in the first, or its negative in the second."""


class Found(NamedTuple):
    """Room for a search, and its results."""

    references: Integers
    similarities: Floats
    waiting: Integers
    roots: Integers
    bands: Hashes
    """A row for each of `AHEAD` sketches in its tenant, and then in the shared model."""


@kernel
def new_found(removable: int) -> Found:
    """For a view in which up to `removable` nodes are removed."""
    waiting = np.empty(2 * (ENOUGH + _MOST_STRANGERS + removable) + 8, np.int64)
    roots, bands = np.empty(PROBES, np.int64), np.empty((2 * AHEAD, PROBES), np.uint64)
    return Found(np.empty(ENOUGH, np.int64), np.empty(ENOUGH), waiting, roots, bands)


@inlined
def _home(slots: Hashes, seed: int, band: np.uint64) -> np.uint64:
    return ((band >> np.uint64(28)) * np.uint64(seed)) >> np.uint64(32) & np.uint64(len(slots) - 1)


@inlined
def _slot_of(slots: Hashes, seed: int, band: np.uint64) -> np.uint64:
    key, mask, slot = band & ~_ROOT, np.uint64(len(slots) - 1), _home(slots, seed, band)
    while slots[slot] and slots[slot] & ~_ROOT != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@inlined
def _root_of(forest: Forest, band: np.uint64) -> int:
    _, slots, seed = forest
    return int(np.int64(slots[_slot_of(slots, seed, band)] & _ROOT)) if band else 0


@inlined
def _side(node: Record, depth: int) -> int:
    return int(np.int64(node["rank"] >> np.uint64(depth & 63) & np.uint64(1)))


@inlined
def _insert(nodes: Records, band: int, new: int) -> None:
    """Into the tree that hangs on the left of node 0."""
    parent = side = depth = 0
    while True:
        held = nodes[parent]["children"][band, side]
        if not held or nodes[new]["rank"] < nodes[held]["rank"]:
            nodes[parent]["children"][band, side] = new
            for each in range(2):
                below = nodes[held]["children"][band, each] if held else 0
                nodes[new]["children"][band, each] = below
            if not held:
                return
            held, new = new, held
        parent, side, depth = held, _side(nodes[new], depth), depth + 1


@inlined
def _delete(nodes: Records, band: int, old: int) -> None:
    """From the tree that hangs on the left of node 0. Its lower child takes each vacated place."""
    parent = side = depth = 0
    while nodes[parent]["children"][band, side] != old:
        parent = nodes[parent]["children"][band, side]
        side, depth = _side(nodes[old], depth), depth + 1
    left, right = nodes[old]["children"][band, 0], nodes[old]["children"][band, 1]
    while left or right:
        rightwards = not left or (right and nodes[right]["rank"] < nodes[left]["rank"])
        risen, other = (right, left) if rightwards else (left, right)
        nodes[parent]["children"][band, side] = risen
        parent, side, children = risen, int(rightwards), nodes[risen]["children"]
        left, right = children[band, 0], children[band, 1]
        children[band, 1 - side] = other
    nodes[parent]["children"][band, side] = 0


@step
def link(forest: Forest, node: int, present: bool) -> None:
    """Put a node into the tree of each of its bands, or take it out."""
    nodes, slots, seed = forest
    for band in range(BANDS):
        key = band_of(nodes[node], band)
        if key:
            slot = _slot_of(slots, seed, key)
            nodes[0]["children"][band, 0] = slots[slot] & _ROOT
            if present:
                _insert(nodes, band, node)
            else:
                _delete(nodes, band, node)
            slots[slot] = key & ~_ROOT | np.uint64(nodes[0]["children"][band, 0])


@bare_kernel
def link_all(forest: Forest, chosen: Integers, present: bool) -> None:
    for node in chosen:
        link(forest, node, present)


@kernel
def rehashed(slots: Hashes, seed: int, more: int) -> tuple[Hashes, int]:
    """A table without the empty trees, and with room for more. Also how many it holds."""
    kept = slots[slots & _ROOT != 0]
    size = 64
    while size < 2 * (len(kept) + more):
        size *= 2
    fresh = np.zeros(size, np.uint64)
    for value in kept:
        fresh[_slot_of(fresh, seed, value)] = value
    return fresh, len(kept)


@inlined
def node_at(view: View, reference: int) -> Record:
    return view[0][0][reference] if reference > 0 else view[1][0][-reference]


@inlined
def _expect(view: View, reference: int) -> int:
    """Start loading a node, which among many examples is seldom in the cache."""
    for place in range(0, _NODE_LENGTH, 32):
        prefetch(node_at(view, reference)["bins"], np.uint64(place))
    return reference


@inlined
def _next_by_rank(view: View, band: int, waiting: Integers, count: int) -> tuple[int, int]:
    """Take the lowest of `count` waiting nodes, and let its children wait. Also the new count."""
    lowest = 0
    for place in range(1, count):
        if node_at(view, waiting[place])["rank"] < node_at(view, waiting[lowest])["rank"]:
            lowest = place
    reference, count = waiting[lowest], count - 1
    waiting[lowest] = waiting[count]
    for side in range(2):
        child = node_at(view, reference)["children"][band, side]
        waiting[count] = _expect(view, child if reference > 0 else -child)
        count += child != 0
    return reference, count


@inlined
def _is_among(references: Integers, count: int, reference: int) -> bool:
    among = False
    for place in range(count):
        among |= references[place] == reference
    return among


@inlined
def prepare(view: View, sketch: Record, bands: Hashes) -> None:
    """Write a sketch's bands for `search`, which is faster if other work comes between."""
    _, slots, seed = view[0]
    for probe in range(len(bands)):
        bands[probe] = band_of(sketch, probe)
        prefetch(slots, _home(slots, seed, bands[probe]))


@inlined
def search(
    view: View, sketch: Record, bands: Hashes, least: float, itself: int, found: Found
) -> int:
    """List the examples of a sketch's own tenant that are at least so similar, but for `itself`.

    Returns how many.
    """
    own, base, removed = view
    total = reported = 0
    for probe, band in enumerate(bands):
        root = found.roots[probe] = _root_of(own, band)
        if root:
            _expect(view, root)
    for probe, band in enumerate(bands):
        found.waiting[0] = found.roots[probe]
        count, strangers = int(found.waiting[0] != 0), 0
        root = _root_of(base, band) if len(removed) else 0
        if root:
            found.waiting[count], count = -root, count + 1
        while count and total < ENOUGH and strangers < _MOST_STRANGERS:
            reference, count = _next_by_rank(view, tree_of(band), found.waiting, count)
            gone = reference == itself or (reference < 0 and removed[-reference])
            if gone or _is_among(found.references, total, reference):
                continue
            node = node_at(view, reference)
            is_reported = node["rank"] & REPORTED != 0
            if is_reported and 2 * reported >= ENOUGH:  # Or they could crowd out those that vote.
                break
            alike = similarity(sketch, node) * (node["tenant"] == sketch["tenant"])
            found.references[total], found.similarities[total] = reference, alike
            total, reported = total + (alike >= least), reported + (is_reported and alike >= least)
            strangers += alike < least
    return total
