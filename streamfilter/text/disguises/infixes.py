"""Takes markup of any dialect out of words, by its shape: `cl~~a~~im`, `fr🔥ee`.

A *chunk* is what stands between two spaces. An *infix* is a run of symbols with letters or digits
on both sides.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Tokens
from streamfilter.text.cells import (
    ALPHANUMERIC,
    BASE,
    EMOJI,
    GLYPH,
    LETTER,
    ORNAMENT,
    PARTED,
    READING_SHIFT,
    REMOVED,
    SYMBOL,
    UPPER,
)
from streamfilter.text.hashing import word_hash
from streamfilter.text.survey import EMPHASIS, PUNCTUATION, STOP, flags_of

# Single, these are part of identifiers and sums.
_DOUBLED_EMPHASIS = tuple(b"_=+")
_BRACKETS = tuple(b"()[]{}<>")
# What a run of symbols is. The first two can be ordinary.
_KEPT, _PLAIN, _LONG, _SINGLE_EMPHASIS, _MARKUP = range(5)
_PUNYCODE = np.uint64(word_hash("xn"))
_LONGEST_WORD = 24
_LONGEST_PIECE = 3  # An emoji between longer runs of letters stands for a space.


@inlined
def _chunk_end(tokens: Tokens, token_count: int, index: int) -> int:
    index += 1
    while index < token_count and tokens[index]["start"] == tokens[index - 1]["end"]:
        index += 1
    return index


@step
def remove_infixes(cells: Cells, tokens: Tokens, token_count: int) -> bool:
    """Mark the symbols of each marked-up word as removed, and return whether there was any."""
    changed = False
    first = 0
    while first < token_count:
        following = _chunk_end(tokens, token_count, first)
        if following - first > 2:
            path, is_marked = _judge_chunk(cells, tokens, first, following)
            if is_marked:
                _strip_chunk(cells, tokens, first, path, following)
                changed = True
        first = following
    return changed


@step
def _read_run(cells: Cells, tokens: Tokens, index: int, last: int) -> tuple[int, int]:
    """The token after the run of symbols at `index`, and what the run is."""
    first = index
    flags, kind, are_emoji = 0, _PLAIN, True
    while index < last and tokens[index]["bits"] & SYMBOL:
        cell = cells[tokens[index]["start"]]
        flags |= flags_of(tokens, index)
        are_emoji &= cell & EMOJI != 0 and cell & ORNAMENT == 0 and cell >> READING_SHIFT == 0
        is_doubled = index > first and tokens[index]["hash"] == tokens[index - 1]["hash"]
        if is_doubled if cell & BASE in _DOUBLED_EMPHASIS else flags_of(tokens, index) & EMPHASIS:
            kind = _SINGLE_EMPHASIS
        index += 1
    if are_emoji:
        return index, _MARKUP if _cuts_word(cells, tokens, first, index, last) else _KEPT
    is_punycode = first > 0 and tokens[first - 1]["hash"] == _PUNYCODE
    if flags & STOP or is_punycode or (index - first == 1 and flags & PUNCTUATION):
        return index, _KEPT
    before, after = tokens[max(first - 1, 0)]["bits"], tokens[min(index, last - 1)]["bits"]
    if kind == _PLAIN and (before | after) & GLYPH:
        return index, _KEPT  # Without spaces, all punctuation stands inside a chunk.
    if index - first == 1:
        return index, _LONG if cells[tokens[first]["start"]] & BASE in _BRACKETS else kind
    return index, _MARKUP if kind == _SINGLE_EMPHASIS else _LONG


@inlined
def _cuts_word(cells: Cells, tokens: Tokens, first: int, following: int, last: int) -> bool:
    """Whether emoji stand between two pieces of a word rather than two words."""
    if first == 0 or following == last:
        return False
    before, after = tokens[first - 1], tokens[following]
    if not before["bits"] & after["bits"] & LETTER or before["end"] != tokens[first]["start"]:
        return False
    is_capitalised = cells[after["start"]] & ~cells[before["end"] - 1] & UPPER != 0
    shorter = min(before["end"] - before["start"], after["end"] - after["start"])
    return bool(shorter <= _LONGEST_PIECE and not is_capitalised)


@step
def _judge_chunk(cells: Cells, tokens: Tokens, first: int, last: int) -> tuple[int, bool]:
    """The token where a chunk's path starts, or its end, and whether the chunk is marked up."""
    letters = most_letters = pieces = length = gaps = infixes = emphases = long_infixes = 0
    is_marked = False
    index, path = first, last
    while index < last:
        token = tokens[index]
        if not token["bits"] & SYMBOL:
            pieces, length = pieces + 1, length + token["end"] - token["start"]
            letters += (token["end"] - token["start"]) * (token["bits"] & LETTER != 0)
            most_letters = max(most_letters, letters)
            index += 1
            continue
        following, kind = _read_run(cells, tokens, index, last)
        is_infix = index > first and following < last
        if is_infix and _starts_path(cells, token["start"], following - index):
            path = min(path, index)
        kind = _KEPT if kind == _LONG and index >= path else kind
        letters *= kind >= _LONG
        gaps += is_infix
        infixes += is_infix and kind >= _LONG
        long_infixes += is_infix and kind == _LONG
        emphases += kind >= _SINGLE_EMPHASIS
        is_marked |= is_infix and kind == _MARKUP
        index = following
    is_marked |= long_infixes > 1 or (infixes > 0 and emphases > 1)
    is_spaced = pieces == length == gaps + 1 > 3  # `f*r*e*e` is left to `spacing`.
    return path, is_marked and most_letters <= _LONGEST_WORD and not is_spaced


@inlined
def _starts_path(cells: Cells, at: int, length: int) -> bool:
    if length == 1:
        return bool(cells[at] & BASE == ord("/"))
    return bool(cells[at] & BASE == ord(":") and cells[at + 1] & BASE == ord("/"))


@step
def _strip_chunk(cells: Cells, tokens: Tokens, first: int, path: int, last: int) -> None:
    index = first
    while index < last:
        if not tokens[index]["bits"] & SYMBOL:
            index += 1
            continue
        following, kind = _read_run(cells, tokens, index, last)
        is_infix = index > first and following < last
        if kind >= (_LONG if is_infix and index < path else _SINGLE_EMPHASIS):
            remove_cells(cells, tokens[index]["start"], tokens[following - 1]["end"])
        index = following


@inlined
def remove_cells(cells: Cells, start: int, end: int) -> None:
    if start > 0 and cells[start - 1] & ALPHANUMERIC:
        cells[start - 1] |= PARTED
    for at in range(start, end):
        cells[at] = REMOVED
