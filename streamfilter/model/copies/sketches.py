"""A sketch sums up a text's features, so that two texts can be compared without them.

Each feature falls into one of 64 bins by its hash, and a bin keeps the lowest hash that it gets
(MinHash with one permutation). The share of bins in which two sketches agree estimates the share
of features that the texts have in common: their *similarity*. A *band* is a hash of a few bins.
Similar texts very likely have a band in common and others very likely do not, so examples are
looked up by band.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.model.arrays import Hashes, Record
from streamfilter.model.counts import family_of
from streamfilter.text import Family

BINS = 64
BANDS = 9
"""The first is of the whole sketch, so that an exact copy is always found."""
PROBES = BANDS + 3 * (BANDS - 1)
"""With the variants: what each other band would be but for one feature, as of a rotating word."""

_STORED = [
    ("bins", "<u2", BINS),
    ("rank", "<u8"),  # A hash of the example's key, under the three bits below.
    ("tenant", "<u8"),
    ("hosts", "<u8"),  # The sum of their hashes; 0 if it has none.
    ("links", "<u8"),  # The same, with its numbers to call.
    ("size", "<u4"),  # How many features it has.
    ("label", "<u4"),
]
SKETCH = np.dtype(_STORED)
NODE = np.dtype([*_STORED, ("children", np.int32, (BANDS, 2))], align=True)
"""A sketch in memory, with its place in a tree for each band."""

# Lower ranks are looked at first: leaders, then their copies, then what end users reported.
# Among leaders and among copies, moderators' labels come before the rows of files.
REPORTED = np.uint64(1 << 63)
FOLLOWS = np.uint64(1 << 62)
TRAINED = np.uint64(1 << 61)

_EMPTY = 0xFFFF
_ODD = np.uint64(0x9E3779B97F4A7C15)
# With these, one word of random letters would outweigh several that two texts share.
_LEFT_OUT = 1 << Family.GRAM | 1 << Family.CASED
_HOST, _PHONE = Family.HOST.value, Family.PHONE.value


@inlined
def _is_left_out(feature: np.uint64) -> int:
    return _LEFT_OUT >> family_of(feature) & 1


@step
def draw(hashes: Hashes, tenant: np.uint64, sketch: Record) -> None:
    """Fill in what follows from the message."""
    bins, hosts, phones = sketch["bins"], np.uint64(0), np.uint64(0)
    for place in range(BINS):
        bins[place] = _EMPTY
    for feature in hashes:
        place = feature >> np.uint64(50) & np.uint64(BINS - 1)
        value = np.uint16(feature >> np.uint64(32) | np.uint64(-_is_left_out(feature)))
        bins[place] = min(bins[place], value)
    size = len(hashes)
    for feature in hashes:
        family = family_of(feature)
        size -= _is_left_out(feature)
        hosts += feature * np.uint64(family == _HOST)
        phones += feature * np.uint64(family == _PHONE)
    sketch["tenant"], sketch["size"] = tenant, size
    sketch["hosts"], sketch["links"] = hosts, hosts + phones


@inlined
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state ^ value) * _ODD
    return state ^ state >> np.uint64(29)


@inlined
def _second_lowest(one: int, two: int, three: int) -> int:
    return max(min(one, two), min(max(one, two), three))


@inlined
def tree_of(band: np.uint64) -> int:
    """Which of a sketch's bands this is."""
    return int(np.int64(band >> np.uint64(60))) - 1


@inlined
def band_of(sketch: Record, probe: int) -> np.uint64:
    """A band, or from `BANDS` on a variant of one. 0 if its bins are all empty."""
    bins, band, varied = sketch["bins"], probe, -1
    if probe >= BANDS:
        band, varied = 1 + (probe - BANDS) // 3, (probe - BANDS) % 3
    if band == 0:
        value = sketch["links"]
        for place in range(BINS):
            value += np.uint64(np.uint32(bins[place]) * np.uint32(40503 + 2 * 977 * place))
    else:
        # The lowest of each of three runs of bins, since a short text leaves most bins empty.
        at = np.uint64(8 * (band - 1))
        eight = bins[at : at + np.uint64(8)]
        first, second = min(eight[0], eight[1], eight[2]), min(eight[3], eight[4], eight[5])
        third = min(eight[6], eight[7])
        first = _second_lowest(eight[0], eight[1], eight[2]) if varied == 0 else first
        second = _second_lowest(eight[3], eight[4], eight[5]) if varied == 1 else second
        third = max(eight[6], eight[7]) if varied == 2 else third
        if first & second & third == _EMPTY:
            return np.uint64(0)
        value = np.uint64(np.int64(first) << 32 | np.int64(second) << 16 | np.int64(third))
    # Hashes may collide and share a tree, but not those of two bands: each has its own links.
    mixed = _mix(_mix(sketch["tenant"] + np.uint64(band), _ODD), value)
    return np.uint64(band + 1) << np.uint64(60) | mixed >> np.uint64(4)


@inlined
def similarity(one: Record, other: Record) -> float:
    """Features in both, over features in either."""
    mine, theirs = one["bins"], other["bins"]
    same = empty = np.int16(0)
    for place in range(BINS):
        same = np.int16(same + (mine[place] == theirs[place]))
        empty = np.int16(empty + (mine[place] & theirs[place] == _EMPTY))
    return (int(same) - int(empty)) / max(BINS - int(empty), 1)
