"""Measures of a classifier, from plain arrays. One that is undefined is None."""

import math
from typing import NamedTuple

import numpy as np

from streamfilter.model.arrays import Flags, Floats, Integers


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def confusion_matrix(truth: Integers, guess: Integers, labels: int) -> Integers:
    """By true label and guess. The last column counts rows with no guess."""
    cells = np.bincount(truth * (labels + 1) + guess, minlength=labels * (labels + 1))
    return cells.reshape(labels, labels + 1)


def matthews(confusion: Integers) -> float:
    """The correlation of guess with truth: 1 is perfect, 0 is chance."""
    counts = confusion.astype(float)
    true, guessed, total = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    spread = math.sqrt((total**2 - true @ true) * (total**2 - guessed @ guessed))
    return share(counts.trace() * total - true @ guessed[:-1], spread) or 0.0


def roc_area(positive: Flags, scores: Floats) -> float | None:
    """The chance that a positive outscores a negative, a tie counting half."""
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    below = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    return share(below.sum() / 2, len(negatives) * len(positives))


def at_least(values: Floats, thresholds: Floats) -> Integers:
    """How many of the values reach each threshold."""
    return len(values) - np.searchsorted(np.sort(values), thresholds)


class OperatingPoint(NamedTuple):
    """How much is caught when no more than a given share of good messages may be blocked."""

    blocked_limit: float
    blocked: float
    caught: float
    min_confidence: float | None
    """None where too many negatives have probability 1 for any setting to keep the limit."""


def operating_point(positive: Flags, confidence: Floats, limit: float) -> OperatingPoint:
    """The most positives caught with at most this share of negatives blocked.

    `confidence` is 0 for a row that no minimum confidence would block.
    """
    negatives, positives = np.sort(confidence[~positive]), confidence[positive]
    must_pass = float(negatives[-1 - math.floor(limit * len(negatives) + 1e-9)])
    if must_pass >= 1:
        return OperatingPoint(limit, 0.0, 0.0, None)
    lowest_caught = float(positives[positives > must_pass].min(initial=1.0))
    threshold = _shortest_between(must_pass, lowest_caught) if must_pass else 0.5
    blocked, caught = (float(np.mean(side >= threshold)) for side in (negatives, positives))
    return OperatingPoint(limit, blocked, caught, threshold)


def _shortest_between(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    for digits in range(2, 16):
        rounded: float = (math.floor(low * 10**digits) + 1) / 10**digits
        if low < rounded <= high:
            return rounded
    return high


class Bin(NamedTuple):
    """Guesses of about the same probability, and the share of them that were right."""

    confidence: float
    accuracy: float
    rows: int


def calibration(confidence: Floats, right: Flags, bins: int = 10) -> list[Bin]:
    """Guesses grouped by their probability, with how often each group was right."""
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    groups = (places == place for place in np.unique(places))
    return [Bin(float(confidence[g].mean()), float(right[g].mean()), int(g.sum())) for g in groups]


def calibration_error(bins: list[Bin]) -> float | None:
    gaps = sum(abs(group.accuracy - group.confidence) * group.rows for group in bins)
    return share(gaps, sum(group.rows for group in bins))
