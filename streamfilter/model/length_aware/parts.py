"""Finds spam inside ordinary text, which a spammer pastes round it to drown its evidence.

The tokenizer gives words, pairs and runs of glyphs in the order of the text. A message's *part* is
the run of them whose evidence for another label adds up highest. A message is mixed when that sum
is more than ordinary text of its size reaches. After a change, run `python -m benchmarks.padding`.
"""

import math
from typing import NamedTuple

import numpy as np

from streamfilter.kernels.arithmetic import quick_log
from streamfilter.kernels.jit import finite_inlined, finite_step
from streamfilter.model.arrays import Counts, Record, Records
from streamfilter.model.counts import TEXT_FAMILIES, family_of
from streamfilter.model.length_aware.evidence import (
    BLOCK,
    REACH,
    Message,
    evidence_of,
    part_of,
    weigh_block,
)
from streamfilter.model.length_aware.parameters import PUSH_UNIT
from streamfilter.model.length_aware.rates import Fit
from streamfilter.model.length_aware.scoring import Room
from streamfilter.text import Family

# The evidence that makes a message mixed. A longer one has more runs that could reach it by chance.
_ENOUGH = 13.5
_SIZE_POWER = 0.1
# What a push counts for beside the log rates.
_PUSH_WEIGHT = np.float32(1.5 / PUSH_UNIT)
# Each known feature pays this, so that a long run of words that say little does not add up.
_TOLL = np.float32(0.3)
# The run is not looked for unless the log rates of all the features give this share of enough.
_LEAST_SHARE = 0.6

# A run stays within one series of features. Other families are in none.
_SERIES = np.zeros(TEXT_FAMILIES, np.int64)
_SERIES[[Family.WORD, Family.DIGITS, Family.SYMBOL, Family.EMOJI]] = 1
_SERIES[Family.PAIR], _SERIES[Family.UNSPACED] = 2, 3
# Runs of glyphs overlap, so they repeat each other's evidence more than pairs do.
_SERIES_WEIGHTS = np.array([0, 1, 4 / 3, 3 / 4], np.float32)
_ZERO = np.float32(0)


class Part(NamedTuple):
    """Features `start` to `end` of a message."""

    evidence: np.float32
    start: int
    end: int


@finite_inlined
def mixed_part(
    p: Record,
    traits: Records,
    message: Message,
    counts: Counts,
    fit: Fit,
    room: Room,
    divisor: float,
    guess: int,
) -> Part:
    """The part that speaks against the guess for a message just scored, or an empty one."""
    rates, _, terms = room
    size = np.float32(len(message.hashes) + 1)
    best = Part(_ZERO, 0, 0)
    for label in range(len(terms.bayes)):
        # No feature takes from this sum, so it bounds what the log rates can give any run.
        most = (terms.bayes[label] - rates.prior[label]) * divisor
        if label == guess or most < _LEAST_SHARE * _ENOUGH:
            continue
        enough = _ENOUGH * math.exp(_SIZE_POWER * quick_log(size))
        if most >= _LEAST_SHARE * enough:
            part = _strongest_run(p, traits, message, counts, fit, room, label, guess)
            if part.evidence > enough and part.evidence > best.evidence:
                best = part
    return best


@finite_step
def _strongest_run(
    p: Record,
    traits: Records,
    message: Message,
    counts: Counts,
    fit: Fit,
    room: Room,
    label: int,
    guess: int,
) -> Part:
    """The maximum subarray of the evidence for `label` over `guess` (Kadane's algorithm)."""
    rates, block, _ = room
    best = total = _ZERO
    best_start = best_end = start = series = first = 0
    while first < len(message.hashes):
        if not _series_of(message, first):
            first, series = first + 1, 0
            continue
        some = part_of(message, first, first + BLOCK)
        weigh_block(p, traits, some, counts, rates, fit, block)
        for i in range(len(some.hashes)):
            own_series = _series_of(some, i)
            goes_on = (own_series == series) & (total > 0)
            bayes, margin = evidence_of(block, counts.shape[1], label, i)
            bayes_against, margin_against = evidence_of(block, counts.shape[1], guess, i)
            evidence = bayes - bayes_against + _PUSH_WEIGHT * (margin - margin_against)
            evidence *= _SERIES_WEIGHTS[np.uint64(own_series)]
            total = (total if goes_on else _ZERO) + evidence
            total -= _TOLL if block[REACH, i] > 0 else _ZERO
            start, series = start if goes_on else first + i, own_series
            if total > best:
                best, best_start, best_end = total, start, first + i + 1
        first += BLOCK
    return Part(best, best_start, best_end)


@finite_inlined
def _series_of(message: Message, place: int) -> int:
    family = family_of(message.hashes[np.uint64(place)]) & (TEXT_FAMILIES - 1)
    return int(_SERIES[np.uint64(family)])
