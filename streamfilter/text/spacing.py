"""Joins letters that were spaced out: `c l a i m`, `f.r.e.e`, `w i n   n o w`.

A *chain* is a series of lone characters with a gap of spaces or symbols between each two. Gaps of
one *style* have as many spaces, and either all have symbols or none has. Within a chain the
commonest style separates letters, and the others separate words.
"""

from streamfilter.text.arrays import Cells, Places
from streamfilter.text.cells import (
    ALPHANUMERIC,
    BASE,
    DIGIT,
    LETTER,
    SPACED,
    SYMBOL,
    UPPER,
)
from streamfilter.text.compiling import inlined, step

_LONGEST_GAP = 12
_TIGHT = 1  # The style of a gap that has symbols and no spaces.
_REMOVED = 0
# Three lone letters can be ordinary (`y r u late`). Four in a row hardly ever are.
_TELLING = 4


@step
def join_spaced(cells: Cells, places: Places, size: int) -> int:
    """Take the gaps out of spaced words, and return the new number of cells."""
    strongest = chained = visible = 0
    at = 0
    while at < size:
        last, members, strength = _measure_chain(cells, size, at)
        strongest = max(strongest, strength)
        chained += members if members > 1 else 0
        visible += max(members, cells[at] & ALPHANUMERIC != 0)
        at = last + 1
    if strongest < _TELLING:
        return size

    # Once the habit is plain, shorter words are joined as well.
    needed = 0 if 2 * chained > visible else _TELLING - 1
    at = 0
    while at < size:
        last, members, strength = _measure_chain(cells, size, at)
        if members > 1 and strength >= needed:
            _join_chain(cells, size, at, last)
        at = last + 1

    kept = 0
    for at in range(size):
        cells[kept], places[kept] = cells[at], places[at]
        kept += cells[at] != _REMOVED
    return kept


@inlined
def _is_lone(cells: Cells, size: int, at: int) -> bool:
    before = cells[at - 1] if at > 0 else 0
    after = cells[at + 1] if at + 1 < size else 0
    return bool(cells[at] & ALPHANUMERIC != 0 and (before | after) & ALPHANUMERIC == 0)


@step
def _next_link(cells: Cells, size: int, at: int) -> tuple[int, int]:
    """The next member of the chain and the style of the gap before it, which is 0 at the end."""
    style = 0
    for following in range(at + 1, min(at + 2 + _LONGEST_GAP, size)):
        cell = cells[following]
        if cell & ALPHANUMERIC:
            return (following, style) if _is_lone(cells, size, following) else (at, 0)
        style = style | _TIGHT if cell & SYMBOL else style + 2
    return at, 0


@step
def _measure_chain(cells: Cells, size: int, at: int) -> tuple[int, int, int]:
    """The last member of the chain from `at`, how many it has, and how like a disguise it is.

    That is the most letters in a row with gaps of one style. Three count as four when symbols
    alone part them, unless they are initials such as U.S.A.
    """
    if not _is_lone(cells, size, at):
        return at, 0, 0
    members = strength = row = 1
    previous_style = 0
    while True:
        following, style = _next_link(cells, size, at)
        if not style:
            return at, members, strength
        members += 1
        separator = cells[at + 1] & BASE
        if (cells[at] | cells[following]) & DIGIT or separator == ord("'"):
            row = 1
        else:
            row = row + 1 if style == previous_style else 2
        is_initial = separator == ord(".") and cells[at] & UPPER != 0
        is_tight = style == _TIGHT and cells[at] & LETTER != 0
        strength = max(strength, row + (row > 2 and is_tight and not is_initial))
        at, previous_style = following, style


@step
def _commonest_style(cells: Cells, size: int, first: int, last: int) -> int:
    """Of styles that are equally common, the narrowest."""
    best = best_count = 0
    untried = 1 << _next_link(cells, size, first)[1]
    tried = 0
    while untried:
        candidate = 0
        while not untried >> candidate & 1:
            candidate += 1
        count, at = 0, first
        while at < last:
            at, style = _next_link(cells, size, at)
            count += style == candidate
            untried |= 1 << style
        tried |= 1 << candidate
        untried &= ~tried
        if count > best_count or (count == best_count and candidate < best):
            best, best_count = candidate, count
    return best


@step
def _join_chain(cells: Cells, size: int, at: int, last: int) -> None:
    usual = _commonest_style(cells, size, at, last)
    following, style = _next_link(cells, size, at)
    earlier = before = 0  # The styles of the two gaps before this one.
    while style:
        beyond, after = _next_link(cells, size, following)
        later = _next_link(cells, size, beyond)[1] if after else 0
        # A chain may hold words in different styles: `c l a i m f.r.e.e`.
        if style == _TIGHT:
            joins = usual == _TIGHT or before == _TIGHT or after == _TIGHT
        elif earlier == before == _TIGHT or after == later == _TIGHT:
            joins = False
        else:
            repeats = (style == before) * (1 + (style == earlier))
            repeats += (style == after) * (1 + (style == later))
            joins = style == usual or (repeats >= 2 and style < usual + 2)
        if joins:
            cells[at] |= SPACED
            for gap in range(at + 1, following):
                cells[gap] = _REMOVED
        at, following = following, beyond
        earlier, before, style = before, style, after
