"""Cells in, tokens out: runs of letters, runs of digits, and each symbol or glyph alone."""

import numpy as np

from streamfilter.kernels.jit import step
from streamfilter.text.arrays import Cells, Tokens
from streamfilter.text.cells import BASE, DIGIT, KINDS, LETTER
from streamfilter.text.hashing import extend


@step
def split(cells: Cells, size: int, tokens: Tokens) -> int:
    """Write the tokens of the first `size` cells and return their number.

    Word lengths defeat branch prediction, so this has no branches: every cell rewrites the
    current token, and masks of all ones or all zeros choose between going on and starting anew.
    """
    count = previous = bits = 0
    state = np.uint64(0)
    for at in range(size):
        cell = cells[np.uint64(at)]
        going_on = -int(cell & previous & (LETTER | DIGIT) != 0)
        count += int(previous & KINDS != 0) + going_on
        bits = (bits & going_on) | cell
        state = extend(state & np.uint64(going_on), cell & BASE)
        tokens[np.uint64(count - going_on)]["start"] = at  # Inside a token, that of the next.
        token = tokens[np.uint64(count)]
        token["hash"] = state
        token["bits"] = bits
        token["end"] = at + 1
        previous = cell
    return count + (previous & KINDS != 0)
