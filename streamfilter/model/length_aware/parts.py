"""Finds spam inside ordinary text, which a spammer pastes round it to drown its evidence.

The tokenizer gives each *series* of features, such as the words or the pairs, in the order of the
text. A message's *part* is the run in each series whose evidence for another label adds up highest.
Ordinary ham has parts too, so each example of ham records its part's strength when it is weighed,
and a message is mixed when its own is far above theirs. `python -m benchmarks.padding` measures it.
"""

import math
from typing import NamedTuple

import numpy as np

from streamfilter.kernels.jit import finite_inlined, finite_step
from streamfilter.model import sums
from streamfilter.model.arrays import Counts, Record, Records
from streamfilter.model.counts import TEXT_FAMILIES, family_of
from streamfilter.model.length_aware.evidence import (
    BLOCK,
    Message,
    evidence_of,
    part_of,
    weigh_block,
)
from streamfilter.model.length_aware.parameters import PUSH_UNIT
from streamfilter.model.length_aware.rates import Fit, Rates
from streamfilter.model.length_aware.scoring import Room, score_of
from streamfilter.text import Family
from streamfilter.weights import STRONGEST_PART

# A run stays within one series. Families that are in none have no order.
_SERIES = np.zeros(TEXT_FAMILIES, np.int64)
_SERIES[[Family.WORD, Family.DIGITS, Family.SYMBOL, Family.EMOJI]] = 1
_SERIES[[Family.PAIR, Family.UNSPACED, Family.CASED, Family.HOST, Family.PHONE]] = 2, 3, 4, 5, 5
# The other series partly repeat what the words say.
_SERIES_WEIGHTS = np.array([0, 1, 0.5, 0.5, 0.5, 0.5], np.float32)
_ZERO = np.float32(0)


class Part(NamedTuple):
    """`start` and `end` are the places, among a message's features, of its strongest run."""

    strength: float
    start: int
    end: int


@finite_inlined
def mixed_strength(p: Record, rates: Rates, ham: int) -> float:
    """The strength that makes a message mixed: a multiple of the usual in the examples of ham.

    The usual is the mean of the fourth powers, which follows the strongest few in a hundred.
    """
    mean = (
        rates.sums[sums.PARTS, ham] / max(rates.sums[sums.DISTINCT, ham], 1) + p["least_part"] ** 4
    )
    return float(p["mixed_part"] * math.sqrt(math.sqrt(mean)))


@finite_inlined
def strength_to_record(
    p: Record,
    traits: Records,
    message: Message,
    counts: Counts,
    fit: Fit,
    room: Room,
    divisor: float,
    ham: int,
) -> int:
    """For an example of ham just scored. It is limited, or one that quotes spam would rule all."""
    mixed = mixed_strength(p, room[0], ham)
    part = find_part(p, traits, message, counts, fit, room, divisor, ham, mixed / 3)
    return round(min(part.strength, p["most_part"] * mixed, STRONGEST_PART))


@finite_inlined
def find_part(
    p: Record,
    traits: Records,
    message: Message,
    counts: Counts,
    fit: Fit,
    room: Room,
    divisor: float,
    ham: int,
    least: float,
) -> Part:
    """The part of a message just scored as ham, or an empty one if it is weaker than `least`."""
    rates, _, terms = room
    best = Part(0.0, 0, 0)
    for label in range(len(terms.bayes)):
        if label == ham or not rates.sums[sums.EXAMPLES, label]:
            continue
        # Real ham with a strong part is seldom far ahead as a whole. Padded spam is.
        contrast = 1 + (score_of(p, terms, ham) - score_of(p, terms, label)) / p["part_odds"]
        # All that the log rates say for the label. A run is seldom more, so most ham stops here.
        most = (terms.bayes[label] - rates.prior[label]) * divisor
        if most * contrast >= least:
            runs = _strongest_runs(p, traits, message, counts, fit, room, label, ham)
            if runs.strength * contrast > max(least, best.strength):
                best = Part(runs.strength * contrast, runs.start, runs.end)
    return best


@finite_step
def _strongest_runs(
    p: Record,
    traits: Records,
    message: Message,
    counts: Counts,
    fit: Fit,
    room: Room,
    label: int,
    ham: int,
) -> Part:
    """The sum of each series' maximum subarray of evidence for `label` (Kadane's algorithm)."""
    rates, block, _ = room
    push_weight, gap_cost = p["margin_weight"] / np.float32(PUSH_UNIT), p["part_gap"]
    strength = added = earlier = best = total = _ZERO
    best_start = best_end = start = series = met = first = 0
    while first < len(message.hashes):
        if not (series or _series_of(message, first)):
            first += 1
            continue
        some = part_of(message, first, first + BLOCK)
        weigh_block(p, traits, some, counts, rates, fit, block)
        for i in range(len(some.hashes)):
            if _series_of(some, i) != series:
                series, total = _series_of(some, i), _ZERO
                if series and met >> series & 1:  # Hidden text has begun, or guessed words.
                    added, met = _ZERO, 0
                earlier, met = added, met | 1 << series
            bayes, margin = evidence_of(block, counts.shape[1], label, i)
            bayes_against, margin_against = evidence_of(block, counts.shape[1], ham, i)
            evidence = bayes - bayes_against + push_weight * (margin - margin_against)
            evidence = min(evidence, gap_cost * evidence) * _SERIES_WEIGHTS[np.uint64(series)]
            start = start if total > 0 else first + i
            total = max(total + evidence, _ZERO)
            added = max(added, earlier + total)
            strength = max(strength, added)
            if total > best:
                best, best_start, best_end = total, start, first + i + 1
        first += BLOCK
    return Part(float(strength), best_start, best_end)


@finite_inlined
def _series_of(message: Message, place: int) -> int:
    family = family_of(message.hashes[np.uint64(place)]) & (TEXT_FAMILIES - 1)
    return int(_SERIES[np.uint64(family)])
