"""The kinds of feature. A feature's family is the top byte of its hash."""

from enum import IntEnum
from typing import Any

import numpy as np

from streamfilter.kernels.jit import inlined

FAMILY_SHIFT = 56
# Four bits here repeat the family, so a HIDDEN feature still says which it would have had.
ORIGIN_SHIFT = 24


class Family(IntEnum):
    """Text uses 1 to 15. The numbers are stored with models, so they are never reassigned."""

    WORD = 1
    PAIR = 2
    GRAM = 3
    DIGITS = 4
    SYMBOL = 5
    LENGTH = 6
    DISGUISE = 7
    EMOJI = 8
    SHAPE = 9
    UNSPACED = 10
    CASED = 11
    EDGE = 12
    HIDDEN = 13
    HOST = 14
    PHONE = 15


# Whether having seen a feature of the family says anything about what a message means. Unknown
# words share punctuation and fragments with known ones, so those do not.
EVIDENCE = np.zeros(16, np.bool_)
EVIDENCE[[Family.WORD, Family.EMOJI, Family.UNSPACED, Family.HOST, Family.PHONE]] = True
EVIDENCE.flags.writeable = False

SPACED_LETTERS = np.uint64(0x0784BAFC27330DF8)
"""The `DISGUISE` feature of a text whose letters were spaced out."""

_BELOW_FAMILY = np.uint64((1 << FAMILY_SHIFT) - 1)


@inlined
def as_visible(feature: Any) -> Any:
    """What a text feature would be if its text were not hidden. Takes a uint64 or an array."""
    origin = feature >> np.uint64(ORIGIN_SHIFT) & np.uint64(15)
    return origin << np.uint64(FAMILY_SHIFT) | feature & _BELOW_FAMILY


@inlined
def as_hidden(feature: np.uint64) -> np.uint64:
    return np.uint64(Family.HIDDEN.value) << np.uint64(FAMILY_SHIFT) | feature & _BELOW_FAMILY
