"""Joins letters that were spaced out: `c l a i m`, `f.r.e.e`, `w i n   n o w`.

A *chain* is a series of lone characters with a gap of spaces or symbols between each two. Gaps of
one *style* have as many spaces, and either all have symbols or none has. Within a chain the
commonest style separates letters, and the others separate words.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Tokens
from streamfilter.text.cells import (
    ALPHANUMERIC,
    BASE,
    DIGIT,
    LETTER,
    REMOVED,
    SPACE,
    SPACED,
    SYMBOL,
    UPPER,
)

_LONGEST_GAP = 12
_TIGHT = 1  # The style of a gap that has symbols and no spaces.
_ONE_SPACE = 2
# Three lone letters can be ordinary (`y r u late`). Four in a row hardly ever are.
_TELLING = 4


@step
def join_spaced(cells: Cells, size: int, tokens: Tokens, token_count: int) -> bool:
    """Mark the gaps in spaced words as removed, and return whether there are any."""
    strongest = chained = words = 0
    last = -1
    for index in range(token_count):
        words += tokens[index]["bits"] & ALPHANUMERIC != 0
        if _may_start_chain(tokens, index, last):
            last, members, strength = _measure_chain(cells, size, int(tokens[index]["start"]))
            strongest = max(strongest, strength)
            chained += members if members > 1 else 0
    if strongest < _TELLING:
        return False

    # Once the habit is plain, shorter words are joined as well.
    needed = 0 if 2 * chained > words else _TELLING - 1
    last = -1
    for index in range(token_count):
        if _may_start_chain(tokens, index, last):
            first = int(tokens[index]["start"])
            last, members, strength = _measure_chain(cells, size, first)
            if members > 1 and strength >= needed:
                _join_chain(cells, size, first, last)
    return True


@inlined
def _may_start_chain(tokens: Tokens, index: int, after: int) -> bool:
    token = tokens[np.uint64(index)]
    is_single = token["end"] - token["start"] == 1
    return bool(is_single & (token["bits"] & ALPHANUMERIC != 0) & (token["start"] > after))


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
        style = style | _TIGHT if cell & SYMBOL else style + _ONE_SPACE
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
    previous_style = ascending = 0
    while True:
        following, style = _next_link(cells, size, at)
        if not style:
            return at, members, strength
        members += 1
        separator = cells[at + 1] & BASE
        ascending = ascending + 1 if (cells[following] - cells[at]) & BASE == 1 else 0
        if (cells[at] | cells[following]) & DIGIT or separator == ord("'"):
            row = 1
        elif ascending < 2:  # A, B, C, D is a list.
            row = row + 1 if style == previous_style else 2
        is_initial = separator == ord(".") and cells[at] & UPPER != 0
        is_tight = style == _TIGHT and cells[at] & LETTER != 0
        strength = max(strength, row + (row > 2 and is_tight and not is_initial))
        at, previous_style = following, style


@step
def _commonest_style(cells: Cells, size: int, first: int, last: int) -> int:
    """Of styles that are equally common, the narrowest. Zero if the gaps follow no pattern."""
    best = best_count = styles = gaps = 0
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
        styles += 1
        gaps += count
        tried |= 1 << candidate
        untried &= ~tried
        if count > best_count or (count == best_count and candidate < best):
            best, best_count = candidate, count
    return 0 if styles >= 3 and 9 * best_count < 5 * gaps else best


@step
def _join_chain(cells: Cells, size: int, at: int, last: int) -> None:
    usual = _commonest_style(cells, size, at, last)
    following, style = _next_link(cells, size, at)
    earlier = before = 0  # The styles of the two gaps before this one.
    # In `[w][i][n]`, the brackets at the ends of each word go with those inside it.
    opening, closing = cells[following - 1], cells[at + 1]
    if not (at > 0 and cells[at - 1] == opening != closing and opening & closing & SYMBOL):
        opening = closing = SPACE
    _blank(cells, size, at - 1, opening)
    while style:
        beyond, after = _next_link(cells, size, following)
        later = _next_link(cells, size, beyond)[1] if after else 0
        if not usual:
            joins = style & _TIGHT != 0 or style == _ONE_SPACE
        elif style == _TIGHT:  # Words may differ in style: `c l a i m f.r.e.e`.
            joins = usual == _TIGHT or before == _TIGHT or after == _TIGHT
        elif earlier == before == _TIGHT or after == later == _TIGHT:
            joins = False
        else:
            repeats = (style == before) * (1 + (style == earlier))
            repeats += (style == after) * (1 + (style == later))
            joins = style == usual or (repeats >= 2 and style < usual + _ONE_SPACE)
        if joins:
            cells[at] |= SPACED
            for gap in range(at + 1, following):
                cells[gap] = REMOVED
        else:
            _blank(cells, size, at + 1, closing)
            _blank(cells, size, following - 1, opening)
        at, following = following, beyond
        earlier, before, style = before, style, after
    _blank(cells, size, at + 1, closing)


@inlined
def _blank(cells: Cells, size: int, at: int, bracket: int) -> None:
    if 0 <= at < size and cells[at] == bracket:
        cells[at] = SPACE
