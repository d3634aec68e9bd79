"""The constants of the length-aware model, as one value that the kernels are given.

After changing one, run `python -m benchmarks.accuracy`. `python -m benchmarks.tune` searches.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streamfilter.model.arrays import Records
from streamfilter.model.counts import TEXT_FAMILIES
from streamfilter.text import EVIDENCE, Family

PUSH_UNIT = 4096
"""Pushes are whole numbers of this part of 1."""


class Parameters(NamedTuple):
    """The defaults are the model's. Only `--smoothing`, tests and the tuner change them."""

    # Naive Bayes.
    smoothing: float = 0.13
    """In examples. Less lets one example decide what a rare feature means; more drowns it."""
    unknown_size: float = 5.5
    """An unknown feature adds this many times more to a message's size, since a strange message
    deserves doubt. An unknown word adds nothing: its pairs and grams speak for it."""
    strong_size: float = 0.5
    """The share of the squared evidence in the divisor, or a few strong features would decide."""
    size_power: float = 1 / 6
    """Beyond the square root, since a long message repeats itself more than a short one."""
    length_credit: float = 0.2
    """What a count of a message's length is worth: two messages often share one by chance."""
    temperature: float = 0.355
    labels_power: float = 0.55
    """With more labels a spread overstates what a feature says of any two of them."""

    # The margin term.
    margin_weight: float = 2.5
    """The log-odds that a margin of 1 is worth."""
    least_reach: float = 1.0
    """Added to a feature's squared spread, so that one which says nothing yet can be pushed."""
    least_norm: float = 10.0
    """Added to a message's squared norm, or the shortest would get huge pushes."""
    softness: float = 0.4
    """An example closes only 1 / (1 + this) of what its margin lacks."""
    most_push: float = 1.0
    """The most margin that one example can give itself: a bound on a wrong label's harm."""

    # Few examples of all labels but one.
    half_mature: float = 40.0
    """With this many examples of its second largest label, a model has half its *maturity*. That
    scales the margin: a boundary drawn round a few examples would take in nearly everything."""
    thin_prior: float = 0.3
    """How much an immature model's prior favours the smaller labels, which it knows less well."""

    # Weights.
    sure_odds: float = 7.5
    """The log-odds of its own label at which an example's count is halved. So wide a margin keeps
    counts equal until the model is mature, which lets it survive labels that arrive sorted."""
    sure_slope: float = 1.8
    copy_odds: float = 4.0
    """A copy that does not lead is pushed only up to these log-odds, as is an example of a tenant
    that relies on the shared model."""
    doubt_odds: float = 1.8
    """The log-odds against a label, by both terms, at which its doubt is one half."""
    doubt_slope: float = 2.0
    first_doubt: float = 0.3
    """The share of doubt that applies to a new example, so that others like it can bear it out."""
    most_doubt: float = 0.95
    """The same on re-weighing."""
    doubt_examples: float = 10.0
    """With this many examples of a label, doubt of it takes half its effect."""
    report_weight: float = 0.25
    """What an end user's report counts for, beside a moderator's label."""

    # Confidence.
    sharpness: float = 0.8
    """What the scores are multiplied by, before calibration."""
    imagined_misses: float = 10.0
    """Calibration starts as if this many wrong guesses had been both expected and made."""
    calibration_power: float = 0.7
    noisy_share: float = 0.02
    """Labels are noisy when more than this share are doubted."""

    # One-sided traffic.
    least_overlap: float = 0.3
    """A message is one-sided below this share of the examples' usual overlap."""
    full_overlap: float = 1.0
    """Below this share an example counts for less: it is far from where the labels part."""
    unknown_words: float = 0.5
    """In the overlap, what a word that the label has not seen counts for."""
    run_length: float = 6.0
    """This deep in a run of one label's hard examples, an example gets half its weights."""
    run_count: float = 0.3
    """The share of its count that it keeps, however deep."""
    easy_odds: float = 2.4
    """The log-odds from which an example is not a hard one."""

    # Parts.
    mixed_part: float = 2.1
    """A part that is this many times as strong as the usual in ham makes a message mixed."""
    most_part: float = 1.5
    """An example records at most this many times the strength that would make it mixed."""
    least_part: float = 14.0
    """The usual strength is at least this, or a stray word would do where all ham is clean."""
    part_odds: float = 20.0
    """A part counts double where the whole message has these log-odds of being ham."""
    part_gap: float = 1.5
    """Within a run, evidence for ham counts this much more, so that scattered words make none."""
    odds_but_length: float = 1.0
    """Ham is mixed too where, without its length, another label would have these log-odds."""

    # Tenants.
    shared_fade: float = 1.0
    """How fast the shared model fades as it proves wrong on a tenant's examples."""
    shared_ease: float = 5.5
    """How much lower `sure_odds` is for a tenant that relies wholly on the shared model. Most of
    its examples then add no rows to the table."""

    # Features that repeat each other's news count for less; those that a message has few of, more.
    # A word counts 1, as does any family that is not named here.
    gram: float = 0.3
    cased: float = 0.5
    unspaced: float = 0.6
    pair: float = 0.75
    emoji: float = 1.5
    edge: float = 1.8
    symbol: float = 1.8
    shape: float = 2.0
    digits: float = 2.5
    length: float = 3.2

    def importance(self) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
        """By family."""
        table = np.ones(TEXT_FAMILIES)
        for family in Family:
            table[family] = getattr(self, family.name.lower(), 1)
        return table


# The families that tell one language or subject from another.
WORDING = np.isin(np.arange(TEXT_FAMILIES), [Family.WORD, Family.GRAM, Family.UNSPACED])

# What a feature brings to a message, by family and by whether it is known.
TRAITS = np.dtype(
    [(name, "f4") for name in ("importance", "size", "wording", "evidence", "credit")]
)
_CONSTANTS = np.dtype([(name, np.float32) for name in Parameters._fields])

Packed = tuple[Records, Records]
"""The constants as an array of one record, and the traits."""


@lru_cache(8)
def packed(parameters: Parameters) -> Packed:
    importance = parameters.importance()
    traits = np.zeros((TEXT_FAMILIES, 2), TRAITS)
    traits["credit"] = 1
    traits["credit"][Family.LENGTH] = parameters.length_credit
    unknown, known = traits.T
    known["importance"], known["size"] = importance, importance**2
    known["wording"], known["evidence"] = WORDING, EVIDENCE
    unknown["wording"] = WORDING
    unknown["size"] = parameters.unknown_size * importance**2
    unknown["size"][Family.WORD] = unknown["wording"][Family.WORD] = 0
    return np.array([tuple(parameters)], _CONSTANTS), traits
