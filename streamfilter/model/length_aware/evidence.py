"""What each feature says. `formula` has the same mathematics in a few lines of NumPy.

A feature's *evidence* is a few numbers, and a message is scored from their sums over its features.
It is worked out for a block of features at a time, so that each loop is a few vector instructions.
"""

from typing import NamedTuple

import numpy as np

from streamfilter.kernels.arithmetic import quick_log
from streamfilter.kernels.jit import finite_inlined, finite_step
from streamfilter.model.arrays import Counts, Hashes, Record, Records, Rows, Singles
from streamfilter.model.counts import COUNT_MASK, PUSH_SHIFT, TEXT_FAMILIES, family_of
from streamfilter.model.length_aware.rates import Fit, Rates

BLOCK = 32

# The numbers of a feature's evidence. Three more follow for each label; see `starts_of`.
SIZE = 0  # What it adds to the size of its message.
SQUARES = 1  # The square of the most that it says of any label.
REACH = 2  # What its pushes were multiplied by; 0 if it is unknown.
SEEN = 3  # 1 if it is known, and says something of what the message means.
WORDING = 4  # 1 if it is of a family that tells languages and subjects apart.
_BY_LABEL = 5

Block = Singles
"""A column for each feature, a row for each number of its evidence, and `SPARE_ROWS`."""
SPARE_ROWS = 3

_FAR = np.float32(1e4)
_ZERO = np.float32(0)
_ONE = np.float32(1)


class Message(NamedTuple):
    """Some features, and their rows in the table."""

    hashes: Hashes
    shared: Rows
    own: Rows
    """The rows of the tenant's counts. Empty if there is no tenant."""


@finite_inlined
def part_of(message: Message, start: int, end: int) -> Message:
    return Message(message.hashes[start:end], message.shared[start:end], message.own[start:end])


@finite_inlined
def starts_of(labels: int) -> tuple[int, int, int, int]:
    """Where the numbers by label start, and where all end.

    They are what a feature adds to the label's two terms, before those are divided; and its
    `WORDING` again if the label has seen it.
    """
    return _BY_LABEL, _BY_LABEL + labels, _BY_LABEL + 2 * labels, _BY_LABEL + 3 * labels


@finite_inlined
def _gather(
    part: Message,
    counts: Counts,
    labels: int,
    owned: bool,
    share: float,
    traits: Records,
    block: Block,
) -> None:
    """Copy the features' counts and pushes into the rows of the terms, and their traits."""
    bayes, margin, _, _ = starts_of(labels)
    for i in range(len(part.hashes)):
        held, family = 0, np.uint64(family_of(part.hashes[i]) & (TEXT_FAMILIES - 1))
        credit = traits[family, 0]["credit"]
        for label in range(labels):
            cell = counts[np.uint32(part.shared[i]), label]
            count, push = np.float32(cell & COUNT_MASK), np.float32(cell >> PUSH_SHIFT)
            held |= cell
            if owned:
                cell = counts[np.uint32(part.own[i]), label]
                count = np.float32(share) * count + np.float32(cell & COUNT_MASK)
                push = np.float32(share) * push + np.float32(cell >> PUSH_SHIFT)
                held |= cell
            block[bayes + label, i], block[margin + label, i] = credit * count, push
        trait = traits[family, np.uint64(held != 0)]
        block[SIZE, i], block[REACH, i] = trait["size"], trait["importance"]
        block[SEEN, i], block[WORDING, i] = trait["evidence"], trait["wording"]


@finite_inlined
def _weigh(least_reach: np.float32, rates: Rates, block: Block) -> None:
    """Turn what was gathered into evidence. Columns past the last feature have no importance."""
    bayes, margin, words, end = starts_of(len(rates.scale))
    highest, lowest, strength = block[end], block[end + 1], block[end + 2]
    reach, squares, wording = block[REACH], block[SQUARES], block[WORDING]
    for i in range(BLOCK):
        highest[i], lowest[i] = _ZERO, _FAR
    for label in range(len(rates.scale)):
        logs, scale, allowance = block[bayes + label], rates.scale[label], rates.allowance[label]
        for i in range(BLOCK):
            log_rate = logs[i] = quick_log(logs[i] * scale + _ONE)
            highest[i], lowest[i] = max(highest[i], log_rate), min(lowest[i], log_rate + allowance)
    for i in range(BLOCK):
        spread = max(highest[i] - lowest[i], _ZERO)
        strength[i] = reach[i] * np.sqrt(spread * np.sqrt(spread))
        squares[i] = (strength[i] * spread) * (strength[i] * spread)
        reach[i] *= least_reach + spread * spread
    for label in range(len(rates.scale)):
        logs, pushes, met = block[bayes + label], block[margin + label], block[words + label]
        for i in range(BLOCK):
            met[i] = wording[i] if logs[i] + pushes[i] > _ZERO else _ZERO
            logs[i], pushes[i] = strength[i] * (logs[i] - lowest[i]), reach[i] * pushes[i]


@finite_step
def weigh_block(
    p: Record, traits: Records, part: Message, counts: Counts, rates: Rates, fit: Fit, block: Block
) -> None:
    """Write the evidence of up to `BLOCK` features. That in the other columns is 0."""
    labels = counts.shape[1]
    if len(part.hashes) < BLOCK:
        for row in range(_BY_LABEL + labels):
            for i in range(BLOCK):
                block[row, i] = _ZERO
    # Constant arguments, so that the commonest cases have no inner loop and no branch.
    if labels == 2 and not len(part.own):
        _gather(part, counts, 2, False, 1.0, traits, block)
    elif labels == 2:
        _gather(part, counts, 2, True, fit.share, traits, block)
    else:
        _gather(part, counts, labels, len(part.own) > 0, fit.share, traits, block)
    _weigh(p["least_reach"], rates, block)


@finite_inlined
def evidence_of(block: Block, labels: int, label: int, i: int) -> tuple[np.float32, np.float32]:
    """What a feature of a block adds to a label's two terms, before they are divided."""
    bayes, margin, _, _ = starts_of(labels)
    return block[bayes + label, i], block[margin + label, i]
