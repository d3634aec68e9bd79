"""Undoes the disguises that span several cells, in the few texts that may wear one."""

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Occurrences, Places, Tokens
from streamfilter.text.cells import (
    BASE,
    EMOJI,
    LATIN,
    ORNAMENT,
    OTHER_SCRIPT,
    PLACE_END,
    REGIONAL,
    REMOVED,
    SPACE,
    SYMBOL,
)
from streamfilter.text.characters import FLAGS
from streamfilter.text.disguises.blobs import fuse_blobs, is_unbroken
from streamfilter.text.disguises.codes import remove_repeated_code
from streamfilter.text.disguises.infixes import remove_infixes
from streamfilter.text.disguises.leet import undo_leet
from streamfilter.text.disguises.lookalikes import may_mix, scripts_of, undo_lookalikes
from streamfilter.text.disguises.ornaments import undo_ornaments
from streamfilter.text.disguises.pieces import join_pieces
from streamfilter.text.disguises.spacing import join_spaced
from streamfilter.text.survey import MAY_BE_CUT, MAY_BE_LEET, MAY_BE_SPACED, MAY_HAVE_CODES
from streamfilter.text.tokens import split

_FIRST_FLAG = 0x110000  # Past the last code point.
_MOST_CODES = 4


@step
def remove_markup(
    cells: Cells,
    places: Places,
    size: int,
    tokens: Tokens,
    count: int,
    hints: int,
    found: Occurrences,
) -> tuple[int, int]:
    """Take markup out of words. Returns the numbers of cells and tokens."""
    for removed in range(_MOST_CODES if hints & MAY_HAVE_CODES else 0):
        if not remove_repeated_code(cells, size, tokens, count, removed > 0):
            break
        size, count = _close_up(cells, places, size, tokens, found, 0)
    if remove_infixes(cells, tokens, count):
        size, count = _close_up(cells, places, size, tokens, found, 0)
    return size, count


@inlined
def repair(
    cells: Cells,
    places: Places,
    size: int,
    tokens: Tokens,
    count: int,
    hints: int,
    found: Occurrences,
    found_count: int,
) -> tuple[int, int, bool]:
    """Make each repair that the survey hints at.

    Returns the numbers of cells and tokens, and whether any letters were read as others.
    """
    may_be_leet = hints & MAY_BE_LEET != 0
    if (may_be_leet or (hints & LATIN and is_unbroken(tokens, count))) and fuse_blobs(
        cells, tokens, count
    ):
        count = split(cells, size, tokens)
    is_drawn = hints & ORNAMENT != 0 and undo_ornaments(cells, size)
    if is_drawn:
        count = split(cells, size, tokens)
    if hints & REGIONAL and _spell_only_flags(cells, size):
        _make_flags(cells, places, size)
        count = split(cells, size, tokens)
    if (hints & MAY_BE_SPACED and join_spaced(cells, size, tokens, count)) or (
        hints & MAY_BE_CUT and join_pieces(cells, tokens, count)
    ):
        size, count = _close_up(cells, places, size, tokens, found, found_count)
        may_be_leet = True
    scripts = scripts_of(hints)
    changed = False
    if (scripts & (scripts - 1) or hints & OTHER_SCRIPT) and may_mix(cells, tokens, count, hints):
        changed |= undo_lookalikes(cells, tokens, count)
    if may_be_leet:
        changed |= undo_leet(cells, size, tokens, count)
    if changed:
        count = split(cells, size, tokens)
    return size, count, changed or is_drawn


@step
def _close_up(
    cells: Cells, places: Places, size: int, tokens: Tokens, found: Occurrences, found_count: int
) -> tuple[int, int]:
    """Drop the removed cells, keep what has been found on its own cells, and split again."""
    kept = 0
    for at in range(size):
        tokens[at]["start"] = kept  # Borrowed, to say where each cell went.
        cells[kept], places[kept] = cells[at], places[at]
        kept += cells[at] != REMOVED
    for index in range(found_count):
        occurrence = found[index]
        occurrence["start"] = min(tokens[occurrence["start"]]["start"], kept - 1)
        occurrence["end"] = min(tokens[occurrence["end"] - 1]["start"] + 1, kept)
    return kept, split(cells, kept, tokens)


@step
def _spell_only_flags(cells: Cells, size: int) -> bool:
    """Whether every regional indicator is half of a real flag. If not, all are letters."""
    at = 0
    while at < size:
        if cells[at] & REGIONAL:
            if at + 1 == size or not cells[at + 1] & REGIONAL:
                return False
            first, second = (cells[at] & BASE) - ord("a"), (cells[at + 1] & BASE) - ord("a")
            if not FLAGS[first] >> second & 1:
                return False
            at += 1
        at += 1
    return True


@step
def _make_flags(cells: Cells, places: Places, size: int) -> None:
    for at in range(size - 1):
        if cells[at] & REGIONAL:
            country = (cells[at] & BASE) << 8 | (cells[at + 1] & BASE)
            cells[at], cells[at + 1] = (_FIRST_FLAG + country) | SYMBOL | EMOJI, SPACE
            first, last = min(places[at], places[at + 1]), max(places[at], places[at + 1])
            places[at] = (first & ~PLACE_END) | (last & PLACE_END)
