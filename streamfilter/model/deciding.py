"""From scores and the votes of near copies to a guess, its probability, and whether it is sure."""

import math
from typing import NamedTuple

import numpy as np

from streamfilter.kernels.jit import bare_kernel, inlined
from streamfilter.model.arrays import Floats, Integers, Record, Records
from streamfilter.model.event_model import NOISY, PADDED, SEEN, TRAINED
from streamfilter.records import LOW_CONFIDENCE, MIXED, NO_EVIDENCE, SURE, UNTRAINED

LIKE_PROBABILITY = 0.995
"""The least probability of a label that near copies have decided, if no more is asked for."""

# Where labels are noisy, one vote is not enough against a model that gives it less than this.
_CONTRADICTED = 0.5


class Judgements(NamedTuple):
    """What the model makes of a batch of messages."""

    probabilities: Floats
    """By message and label."""
    probability: Floats
    """Of each message's guess."""
    guess: Integers
    reason: Integers
    """An index into `records.REASONS`; 0 where the guess is sure."""
    likes: dict[int, bytes]
    """By a message's place, the key of the example that decided it as a near copy."""


def room_for_one(labels: int) -> Judgements:
    guess, reason = np.empty((2, 1), np.int64)
    return Judgements(np.empty((1, labels)), np.empty(1), guess, reason, {})


@inlined
def _normalize(row: Floats) -> None:
    best, total = -math.inf, 0.0
    for score in row:
        best = max(best, score)
    for label in range(len(row)):
        row[label] = 1.0 if row[label] == best else math.exp(row[label] - best)
        total += row[label]
    for label in range(len(row)):
        row[label] /= total


@inlined
def _apply_vote(row: Floats, vote: Record, notes: int, thresholds: Floats) -> bool:
    """Returns whether the vote decides: it takes two thirds. A closer one leaves doubt."""
    winner, lead = vote["label"], vote["votes"] - vote["against"]
    if vote["votes"] < 2 * vote["against"]:
        for label in range(len(row)):
            row[label] = (row[label] + (1 - row[label]) / (len(row) - 1) / 2) / 1.5
        return False
    if notes & NOISY and lead == 1 and not vote["same"] and row[winner] < _CONTRADICTED:
        return False
    least = max(LIKE_PROBABILITY, thresholds[winner])
    if row[winner] < least:
        shrink = (1 - least) / (1 - row[winner])
        for label in range(len(row)):
            row[label] *= shrink
        row[winner] = least
    return True


@bare_kernel
def decide(
    scores: Floats,
    notes: Integers,
    votes: Records,
    thresholds: Floats,
    ham: int,
    probability: Floats,
    guesses: Integers,
) -> int:
    """Turn the scores into probabilities and the notes into reasons, in place, and guess.

    `votes` may be empty, and `thresholds` has a row for each message or one for all. Returns how
    many a vote decided. Only those votes keep their `nearest`.
    """
    likes = 0
    for message in range(len(scores)):
        row, guess, least = scores[message], 0, thresholds[min(message, len(thresholds) - 1)]
        _normalize(row)
        voted = len(votes) > 0 and votes[message]["votes"] > 0
        like = voted and _apply_vote(row, votes[message], notes[message], least)
        for label in range(len(row)):
            guess = label if row[label] > row[guess] else guess
        reason = SURE
        if not like and not notes[message] & TRAINED:
            reason = UNTRAINED
        elif not like and not notes[message] & SEEN:
            reason = NO_EVIDENCE
        elif row[guess] < least[guess]:
            reason = LOW_CONFIDENCE
        elif not like and guess == ham:
            relinked = len(votes) > 0 and votes[message]["relinked"] != 0
            reason = MIXED if relinked or notes[message] & PADDED else SURE
        probability[message], guesses[message], notes[message] = row[guess], guess, reason
        if len(votes):
            votes[message]["nearest"] *= like
        likes += like
    return likes
