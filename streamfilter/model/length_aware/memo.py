"""Remembering each feature's evidence under the shared model, until that model changes.

Most features of a message were in earlier ones, so scoring it is mostly adding up rows. The sums
are the same to the last digit whatever was remembered.
"""

from typing import NamedTuple

import numpy as np

from streamfilter.kernels.instructions import LANES, sum_rows
from streamfilter.kernels.jit import finite_inlined, kernel
from streamfilter.model.arrays import Counts, Floats, Hashes, Record, Records, Rows, Singles
from streamfilter.model.counts import TEXT_FAMILIES, family_of
from streamfilter.model.length_aware.evidence import (
    BLOCK,
    Block,
    Message,
    starts_of,
    weigh_block,
)
from streamfilter.model.length_aware.rates import Fit, Rates

SPAN = 256
"""The most features that are recalled at once."""

_BYTES = 32 << 20  # For each thread that scores. Only the pages in use take up memory.

# The keys. Unknown features of one family all have the same evidence.
_FIRST, _NEXT = TEXT_FAMILIES, TEXT_FAMILIES + 1  # These two hold serial numbers of the memo's own.
_ROWS = TEXT_FAMILIES + 2
_LAST_SERIAL = 1 << 30


class Memo(NamedTuple):
    """Each piece of evidence gets a serial number, and is forgotten once `_FIRST` has passed it."""

    serials: Rows
    """By key."""
    evidence: Singles
    """A row for each serial number from the first."""
    places: Rows
    """Which of those rows belongs to each feature that was last recalled."""
    missing: Hashes
    missing_rows: Rows
    total: Singles
    """Room for a row."""


class Keeper:
    """Holds one thread's memo between calls, for whichever model it last scored with."""

    def __init__(self) -> None:
        self._owner: object = None
        self._serials = np.zeros(0, np.int32)
        memory = np.empty(_BYTES // 4, np.float32)
        self._memory = self._evidence = memory[-memory.ctypes.data % (4 * LANES) // 4 :]

    def arrays(self, owner: object, counts: Counts) -> tuple[Rows, Singles]:
        """For `new_memo`. `owner` is another object whenever the counts have changed or moved."""
        if owner is not self._owner or len(self._serials) < _ROWS + len(counts):
            self._forget(counts)
            self._owner = owner
        return self._serials, self._evidence

    def _forget(self, counts: Counts) -> None:
        width = -(-starts_of(counts.shape[1])[-1] // LANES) * LANES
        self._evidence = self._memory[: len(self._memory) // width * width].reshape(-1, width)
        if len(self._serials) < _ROWS + len(counts):
            self._serials = np.zeros(_ROWS + len(counts), np.int32)
        self._serials[_FIRST] = self._serials[_NEXT] = max(self._serials[_NEXT], 1)


@kernel
def new_memo(serials: Rows, evidence: Singles) -> Memo:
    rows, total = np.empty((2, SPAN), np.int32), np.zeros(evidence.shape[1], np.float32)
    return Memo(serials, evidence, rows[0], np.empty(SPAN, np.uint64), rows[1], total)


@finite_inlined
def recall(
    p: Record,
    traits: Records,
    part: Message,
    counts: Counts,
    rates: Rates,
    fit: Fit,
    block: Block,
    memo: Memo,
) -> None:
    """Fill in `memo.places` for up to `SPAN` features. They hold until the next call."""
    serials, evidence, places, missing, missing_rows, _ = memo
    if serials[_NEXT] > _LAST_SERIAL:
        serials[:] = 0
        serials[_FIRST] = serials[_NEXT] = 1
    if serials[_NEXT] - serials[_FIRST] + SPAN > len(evidence):
        serials[_FIRST] = serials[_NEXT]
    first, following, lacking = serials[_FIRST], serials[_NEXT], 0
    for i in range(len(part.hashes)):
        row, family = part.shared[i], family_of(part.hashes[i]) & (TEXT_FAMILIES - 1)
        key = np.uint64(_ROWS + row if row else family)
        if serials[key] < first:
            serials[key] = following + lacking
            missing[lacking], missing_rows[lacking], lacking = part.hashes[i], row, lacking + 1
        places[i] = serials[key] - first
    for start in range(0, lacking, BLOCK):
        end = min(start + BLOCK, lacking)
        some = Message(missing[start:end], missing_rows[start:end], part.own)
        weigh_block(p, traits, some, counts, rates, fit, block)
        for i in range(end - start):
            remembered = evidence[following - first + start + i]
            for number in range(starts_of(counts.shape[1])[-1]):
                remembered[number] = block[number, i]
    serials[_NEXT] = following + lacking


@finite_inlined
def add_up(memo: Memo, count: int, sums: Floats) -> None:
    """Add to `sums` the evidence of the `count` features that were last recalled."""
    places, total = memo.places[:count], memo.total
    if len(total) > 4 * LANES:  # With many labels, memory is read fastest a whole row at a time.
        for place in places:
            row = memo.evidence[np.uint32(place)]
            for number in range(len(row)):
                total[number] += row[number]
        for number in range(len(total)):
            sums[number], total[number] = sums[number] + total[number], 0
        return
    for column in range(0, len(total), LANES):
        totals, some = sum_rows(memo.evidence, places, column), sums[column:]
        for lane in range(LANES):
            some[lane] += totals[lane]
