"""Characters that are not cells of their own: marks, invisible characters and ligatures."""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Places
from streamfilter.text.cells import (
    ACCENT,
    ACCENTS,
    ALPHABETS,
    ALPHANUMERIC,
    BASE,
    DECORATED,
    DIGIT,
    DISGUISES,
    EXPANSION,
    GLYPH,
    INVISIBLE,
    JOINER,
    LETTER,
    OTHER_SCRIPT,
    PARTED,
    PLACE_END,
    ROLES,
    SIGN,
    UPPER,
)
from streamfilter.text.characters import EXPANSIONS, cell_of

_BREVE = cell_of(0x306)
_DOT_ABOVE = cell_of(0x307)
_SHORT_I = cell_of(ord("й"))
# How many separators may stand between a vowel sign and its letter in text that is spaced out.
_LONGEST_REACH = 3


@inlined
def add_sign(sign: int, end: int, cells: Cells, places: Places, at: np.uint64) -> None:
    cells[at] = (cells[at] & ~BASE) | ((cells[at] + sign) & BASE)
    places[at] = (places[at] & ~PLACE_END) | end


@inlined
def apply_role(cell: int, place: int, cells: Cells, places: Places, size: int) -> int:
    """Carry out a character's role, and return the new number of cells."""
    if cell & ROLES != EXPANSION:
        return _attach(cell, place, cells, places, size)
    index = cell & BASE
    while EXPANSIONS[index]:
        part = EXPANSIONS[index]
        if part & ROLES:
            size = _attach(part, place, cells, places, size)
        else:
            cells[size] = part
            places[size] = place
            size += 1
        index += 1
    return size


@step
def _attach(mark: int, place: int, cells: Cells, places: Places, size: int) -> int:
    """Fold a mark or an invisible character into the cell before it."""
    if size == 0:
        return 0
    role = mark & ROLES
    if role == SIGN and not cells[size - 1] & ALPHANUMERIC:
        for last in range(size - 2, max(size - 2 - _LONGEST_REACH, -1), -1):
            if cells[last] & ALPHANUMERIC:
                size = last + 1 if cells[last] & OTHER_SCRIPT else size
                break
    cell = cells[size - 1]
    if role in (INVISIBLE, JOINER):
        if role == INVISIBLE or cell & (ALPHABETS | DIGIT):
            cells[size - 1] = cell | PARTED
        return size
    if role == SIGN and cell & OTHER_SCRIPT:
        add_sign(mark, place & PLACE_END, cells, places, np.uint64(size - 1))
        return size
    if role == ACCENT and cell & (LETTER | GLYPH):
        cell = _with_accent(cell, mark)
    elif cell & (LETTER | GLYPH):
        cell |= DECORATED
    cells[size - 1] = cell
    places[size - 1] = (places[size - 1] & ~PLACE_END) | (place & PLACE_END)
    return size


@inlined
def _with_accent(cell: int, mark: int) -> int:
    if cell & BASE == ord("и") and mark == _BREVE:
        return _SHORT_I | (cell & (ACCENTS | UPPER | DISGUISES))  # A letter in its own right.
    if cell & BASE == ord("i") and mark == _DOT_ABOVE:
        return cell  # Turkish İ is the capital of i.
    return (cell & ~ACCENTS) | ((cell + (mark & ACCENTS)) & ACCENTS)
