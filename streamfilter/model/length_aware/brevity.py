"""Finds a message that is ham only for its length.

Length tells much where all the spam so far has been long. But the sender chooses it, so a spammer
could pass just by writing less.
"""

import numpy as np

from streamfilter.kernels.jit import finite_inlined
from streamfilter.model.arrays import Counts, Record, Records
from streamfilter.model.counts import family_of
from streamfilter.model.event_model import ABSENT
from streamfilter.model.length_aware.evidence import (
    REACH,
    SIZE,
    SQUARES,
    Message,
    part_of,
    starts_of,
    weigh_block,
)
from streamfilter.model.length_aware.memo import Memo, recall
from streamfilter.model.length_aware.parameters import PUSH_UNIT
from streamfilter.model.length_aware.rates import Fit
from streamfilter.model.length_aware.scoring import Extent, Room, divisors
from streamfilter.text import Family

_LENGTH = Family.LENGTH.value


@finite_inlined
def _length_of(message: Message) -> Message:
    """Just that feature, if the message has it."""
    place = 0
    while place < len(message.hashes) and family_of(message.hashes[np.uint64(place)]) != _LENGTH:
        place += 1
    return part_of(message, place, place + 1)


@finite_inlined
def is_ham_by_length(
    p: Record,
    traits: Records,
    message: Message,
    counts: Counts,
    fit: Fit,
    room: Room,
    memo: Memo,
    extent: Extent,
    ham: int,
) -> bool:
    """Whether a message just scored as ham is clearly of another label without its length."""
    (rates, block, terms), length = room, _length_of(message)
    if not len(length.hashes):
        return False
    if len(length.own):
        weigh_block(p, traits, length, counts, rates, fit, block)
        evidence = block[:, 0]
    else:
        recall(p, traits, length, counts, rates, fit, block, memo)
        evidence = memo.evidence[np.uint32(memo.places[0])]
    size, squares = terms.sums[SIZE] - evidence[SIZE], terms.sums[SQUARES] - evidence[SQUARES]
    divisor, norm = divisors(p, fit, size, max(squares, 0), terms.sums[REACH] - evidence[REACH])
    (bayes_at, margin_at, _, _), own, best = starts_of(counts.shape[1]), ABSENT, ABSENT
    for label in range(counts.shape[1]):
        prior = rates.prior[label]
        bayes = (terms.bayes[label] - prior) * extent.divisor - evidence[bayes_at + label]
        margin = terms.margin[label] * extent.norm - evidence[margin_at + label] / PUSH_UNIT
        score = prior + bayes / divisor + p["margin_weight"] * margin / norm
        own, best = (score, best) if label == ham else (own, max(best, score))
    return bool(best - own > p["odds_but_length"])
