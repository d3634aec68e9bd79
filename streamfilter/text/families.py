"""The kinds of feature. A feature's family is the top byte of its hash."""

from enum import IntEnum

import numpy as np

FAMILY_SHIFT = 56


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


# Whether having seen a feature of the family says anything about what a message means. Unknown
# words share punctuation and fragments with known ones, so those do not.
EVIDENCE = np.zeros(16, np.bool_)
EVIDENCE[[Family.WORD, Family.EMOJI, Family.UNSPACED]] = True
EVIDENCE.flags.writeable = False
