"""Scoring one message from the sums of its features' evidence."""

import math
from typing import NamedTuple

import numpy as np

from streamfilter.kernels.arithmetic import quick_log
from streamfilter.kernels.instructions import LANES
from streamfilter.kernels.jit import finite_inlined, finite_step, kernel
from streamfilter.model.arrays import Counts, Floats, Record, Records
from streamfilter.model.length_aware.evidence import (
    BLOCK,
    REACH,
    SEEN,
    SIZE,
    SPARE_ROWS,
    SQUARES,
    WORDING,
    Block,
    Message,
    part_of,
    starts_of,
    weigh_block,
)
from streamfilter.model.length_aware.memo import SPAN, Memo, add_up, recall
from streamfilter.model.length_aware.parameters import PUSH_UNIT
from streamfilter.model.length_aware.rates import Fit, Rates, new_rates

# Keeps a message of a word or two from being one-sided for certain.
IMAGINED_OVERLAP = 0.25


class Terms(NamedTuple):
    """The sums of one message's evidence, and three parts of them that are by label."""

    sums: Floats
    bayes: Floats
    margin: Floats
    words: Floats
    """How many of its `WORDING` features the label has seen."""


Room = tuple[Rates, Block, Terms]


class Extent(NamedTuple):
    """What a message's sums were divided by, and whether it had any evidence."""

    divisor: float
    norm: float
    seen: bool


@kernel
def new_room(labels: int) -> Room:
    bayes, margin, words, end = starts_of(labels)
    sums = np.zeros(end + LANES)
    terms = Terms(sums, sums[bayes:margin], sums[margin:words], sums[words:end])
    return new_rates(labels), np.zeros((end + SPARE_ROWS, BLOCK), np.float32), terms


@finite_inlined
def divisors(p: Record, fit: Fit, size: float, squares: float, reach: float) -> tuple[float, float]:
    """Features are far from independent, so sums are divided by what grows with their number."""
    growth = math.exp(p["size_power"] * quick_log(np.float32(1 + size)))
    divisor = fit.temperature * math.sqrt(1 + size + p["strong_size"] * squares) * growth
    return divisor, math.sqrt(p["least_norm"] + reach)


@finite_inlined
def _divide(p: Record, rates: Rates, fit: Fit, terms: Terms) -> Extent:
    divisor, norm = divisors(p, fit, terms.sums[SIZE], terms.sums[SQUARES], terms.sums[REACH])
    for label in range(len(terms.bayes)):
        terms.bayes[label] = terms.bayes[label] / divisor + rates.prior[label]
        terms.margin[label] /= PUSH_UNIT * norm
    return Extent(divisor, norm, terms.sums[SEEN] > 0)


@finite_step
def score_message(
    p: Record, traits: Records, message: Message, counts: Counts, fit: Fit, room: Room
) -> Extent:
    """Write one message's terms. The first includes the prior."""
    rates, block, terms = room
    terms.sums[:] = 0
    for start in range(0, len(message.hashes), BLOCK):
        weigh_block(p, traits, part_of(message, start, start + BLOCK), counts, rates, fit, block)
        for number in range(len(block) - SPARE_ROWS):
            total = np.float32(0)
            for i in range(BLOCK):
                total += block[number, i]
            terms.sums[number] += total
    return _divide(p, rates, fit, terms)


@finite_inlined
def score_from_memo(
    p: Record, traits: Records, message: Message, counts: Counts, fit: Fit, room: Room, memo: Memo
) -> Extent:
    """The same, and faster, for a message that has no tenant."""
    rates, block, terms = room
    terms.sums[:] = 0
    for start in range(0, len(message.hashes), SPAN):
        part = part_of(message, start, start + SPAN)
        recall(p, traits, part, counts, rates, fit, block, memo)
        add_up(memo, len(part.hashes), terms.sums)
    return _divide(p, rates, fit, terms)


@finite_inlined
def score_of(p: Record, terms: Terms, label: int) -> float:
    """Before calibration."""
    return float(terms.bayes[label] + p["margin_weight"] * terms.margin[label])


@finite_inlined
def guess_of(p: Record, terms: Terms) -> int:
    guess, best = 0, score_of(p, terms, 0)
    for label in range(1, len(terms.bayes)):
        score = score_of(p, terms, label)
        if score > best:
            guess, best = label, score
    return guess


@finite_inlined
def overlap_of(p: Record, terms: Terms, label: int) -> float:
    """The most words that another label has seen, as a share of those that this one has."""
    own = terms.words[label] + p["unknown_words"] * (terms.sums[WORDING] - terms.words[label])
    most = 0.0
    for other in range(len(terms.bayes)):
        most = max(most, terms.words[other] * (other != label))
    return float(min((most + IMAGINED_OVERLAP) / (own + IMAGINED_OVERLAP), 1))


@finite_inlined
def shortfall(overlap: float, needed: float) -> float:
    """1 from the overlap that is needed, and falling to 0 below it."""
    return 1.0 if overlap >= needed else (overlap / needed) ** 2


@finite_inlined
def two_sidedness(p: Record, terms: Terms, fit: Fit, guess: int) -> float:
    """1, or less for a message in words that only the guessed label has seen.

    Spam and ham in one language share most of their words. Where they do not, the model has met
    only one side of such traffic, and its evidence tells the language and not the label.
    """
    return shortfall(overlap_of(p, terms, guess), p["least_overlap"] * fit.usual_overlap)
