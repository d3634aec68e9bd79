"""What each code point is, from the package's own table and never from Python's."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streamfilter.kernels.jit import inlined
from streamfilter.text.cells import BASE

_BLOCK_BITS = 7
_BLOCK_SIZE = 1 << _BLOCK_BITS
_TABLE = json.loads((Path(__file__).parent / "data" / "characters.json").read_bytes())


def _index(run_lengths: list[int], run_entries: list[int]) -> tuple[NDArray[np.uint16], ...]:
    """A two-level index from code point to entry, in which equal blocks are stored once."""
    entries = np.repeat(np.array(run_entries, np.uint16), run_lengths).reshape(-1, _BLOCK_SIZE)
    numbers: dict[bytes, int] = {}
    blocks = [numbers.setdefault(block.tobytes(), len(numbers)) for block in entries]
    return np.array(blocks, np.uint16), np.frombuffer(b"".join(numbers), np.uint16)


_BLOCKS, _ENTRY_NUMBERS = _index(_TABLE["run_lengths"], _TABLE["run_entries"])
# An entry is a cell with the code point subtracted from its base, so that neighbours share one.
_ENTRIES = np.array(_TABLE["entries"], np.int64)

# The cells that expansions stand for. Each list ends with a zero.
EXPANSIONS = np.array(_TABLE["expansions"], np.int64)
READINGS = np.array(_TABLE["readings"], np.int32)
# Bit `b` of item `a` is set if letters `a` and `b` of the alphabet spell a flag.
FLAGS = np.array(_TABLE["flags"], np.int64)
del _TABLE


def first_cells(count: int) -> NDArray[np.int64]:
    """`cell_of` for each of the first so many code points."""
    points = np.arange(count)
    blocks = _BLOCKS[points >> _BLOCK_BITS].astype(np.int64)
    entries = _ENTRIES[_ENTRY_NUMBERS[blocks * _BLOCK_SIZE + (points & (_BLOCK_SIZE - 1))]]
    return np.asarray((entries & ~BASE) | ((entries + points) & BASE))


@inlined
def cell_of(point: int) -> int:
    """The cell for a code point."""
    block = int(_BLOCKS[point >> _BLOCK_BITS])
    entry = int(_ENTRIES[_ENTRY_NUMBERS[block * _BLOCK_SIZE + (point & (_BLOCK_SIZE - 1))]])
    return (entry & ~BASE) | ((entry + point) & BASE)
