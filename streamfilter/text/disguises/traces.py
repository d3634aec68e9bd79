"""Features of disguises: the fact of each one, and guesses at words that cannot be recovered."""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Occurrences, Tokens
from streamfilter.text.cells import (
    ALPHANUMERIC,
    BASE,
    DISGUISE_SHIFT,
    DISGUISES,
    LETTER,
    PARTED,
    SPACED,
    STYLED,
    SYMBOL,
)
from streamfilter.text.families import FAMILY_SHIFT, Family
from streamfilter.text.hashing import emit, extend, hash_cells
from streamfilter.text.survey import IN_LINK, STOP, flags_of, is_piece

# In the order of their bits in a cell.
DISGUISE_NAMES = (
    "styled letters",
    "invisible characters",
    "stacked marks",
    "spaced letters",
    "look-alike letters",
    "leetspeak",
    "reversed text",
    "hidden text",
)
HIDDEN_TEXT = len(DISGUISE_NAMES) - 1  # It has no bit.
_SHORTEST_JOINED, _LONGEST_JOINED = 4, 16
# Spaced letters that join into something this long are probably several words.
_RUN_ON_LENGTH = 12
_SHORTEST_GUESS, _LONGEST_GUESS = 3, 12
# Past this length, so many of the shortest pieces are words by chance that they are left out.
_LONG_RUN_ON = 24
MOST_GUESSES = 4000
_STRIDE = 32
_WHOLE_WORD_FAMILIES = Family.PAIR.value, Family.CASED.value, Family.EDGE.value


@step
def emit_disguises(
    cells: Cells, size: int, tokens: Tokens, token_count: int, found: Occurrences, count: int
) -> int:
    """One feature for each kind of disguise, at the first token that wore it."""
    unseen = DISGUISES
    for index in range(token_count):
        token = tokens[index]
        start, end = token["start"], token["end"]
        if not (token["bits"] & unseen and token["bits"] & ALPHANUMERIC):
            continue
        worn = token["bits"] & unseen & ~PARTED
        for at in range(start, min(end, size - 1)):
            if cells[at + 1] & ALPHANUMERIC:  # At the end of a word it hides nothing.
                worn |= cells[at] & unseen & PARTED
        if end - start == 1:  # As in m² or a numbered list.
            worn &= ~STYLED
        for kind in range(HIDDEN_TEXT):
            if worn >> (DISGUISE_SHIFT + kind) & 1:
                count = emit(found, count, Family.DISGUISE.value, np.uint64(kind), start, end)
        unseen &= ~worn
    return count


@step
def drop_run_on_context(cells: Cells, found: Occurrences, count: int) -> int:
    """Drop the pairs, capitals and edges that hold a run-on word.

    No model has seen them, so they would only make it doubt the rest. Returns the new count.
    """
    kept = 0
    for index in range(count):
        occurrence = found[index]
        joined = longest = 0
        if np.int64(occurrence["hash"] >> np.uint64(FAMILY_SHIFT)) in _WHOLE_WORD_FAMILIES:
            for at in range(occurrence["start"], occurrence["end"]):
                joined = joined + 1 if cells[at] & SPACED and cells[at] & LETTER else 0
                longest = max(longest, joined)
        found[kept] = occurrence
        kept += longest + 1 < _RUN_ON_LENGTH
    return kept


@step
def emit_guessed_words(
    cells: Cells, tokens: Tokens, token_count: int, found: Occurrences, count: int
) -> int:
    """The words that evenly spaced letters may hold. A model ignores those it has not seen."""
    limit = count + MOST_GUESSES
    for index in range(token_count):
        token = tokens[index]
        start, end = token["start"], token["end"]
        if not (token["bits"] & SPACED and token["bits"] & LETTER):
            continue
        if end - start < _RUN_ON_LENGTH:
            if end - start > 4 and cells[start] & BASE == ord("a"):  # a f r e e
                key = hash_cells(cells, start + 1, end, BASE)
                count = emit(found, count, Family.WORD.value, key, start + 1, end)
            continue
        shortest = _SHORTEST_GUESS + (end - start > _LONG_RUN_ON)
        for first in range(start, end):
            if count >= limit:
                return count
            key = np.uint64(0)
            for last in range(first, min(first + _LONGEST_GUESS, end)):
                key = extend(key, cells[last] & BASE)
                if last + 1 - first >= shortest:
                    count = emit(found, count, Family.WORD.value, key, first, last + 1)
    return count


@inlined
def is_stretched(cells: Cells, start: int, end: int) -> bool:
    """Whether a letter stands three times in a row. The loop becomes vector instructions."""
    tripled = 0
    for at in range(start, end - 2):
        one, two, three = cells[np.uint64(at)], cells[np.uint64(at + 1)], cells[np.uint64(at + 2)]
        tripled |= two & -np.int64(((one ^ two) | (two ^ three)) & BASE == 0)
    return tripled & LETTER != 0


@inlined
def _first_triple(cells: Cells, start: int, end: int) -> int:
    """A place at or shortly before the first letter that stands three times, or `end`."""
    while start < end and not is_stretched(cells, start, min(start + _STRIDE + 2, end)):
        start += _STRIDE
    return min(start, end)


@step
def emit_unstretched(
    cells: Cells, tokens: Tokens, token_count: int, found: Occurrences, count: int
) -> int:
    """The words that a stretched one may be: `nooow` is `now`, but `freeee` is `free`."""
    plain_until = 0
    for index in range(token_count):
        token = tokens[np.uint64(index)]
        start, end = token["start"], token["end"]
        if end > plain_until:
            plain_until = _first_triple(cells, start, tokens[token_count - 1]["end"])
        if not (end > plain_until and is_stretched(cells, start, end)):
            continue
        for kept in range(1, 3):
            key = np.uint64(0)
            at = start
            while at < end:
                base, repeats = cells[at] & BASE, 0
                while at < end and cells[at] & BASE == base:
                    at += 1
                    repeats += 1
                for _ in range(kept if repeats > 2 else repeats):
                    key = extend(key, base)
            count = emit(found, count, Family.WORD.value, key, start, end)
    return count


@step
def emit_joined_words(
    cells: Cells, tokens: Tokens, token_count: int, by_spaces: bool, found: Occurrences, count: int
) -> int:
    """The words that two or three pieces may be: `Wha'tsapp`, and `Tel eg ram` if `by_spaces`."""
    for index in range(token_count - 1):
        following = tokens[np.uint64(index + 1)]
        if not (by_spaces or following["bits"] & SYMBOL) or not tokens[index]["bits"] & LETTER:
            continue
        key, start = tokens[index]["hash"], tokens[index]["start"]
        last, is_likely = index, by_spaces and is_piece(tokens, index)
        for _ in range(2):
            last, is_cut = _next_piece(cells, tokens, token_count, last)
            if (
                not (last and (is_cut or by_spaces))
                or tokens[last]["end"] - start > _LONGEST_JOINED
            ):
                break
            for at in range(tokens[last]["start"], tokens[last]["end"]):
                key = extend(key, cells[at] & BASE)
            is_likely |= is_cut or is_piece(tokens, last)
            emit(found, count, Family.WORD.value, key, start, tokens[last]["end"])
            count += is_likely and tokens[last]["end"] - start > _SHORTEST_JOINED
    return count


@step
def _next_piece(cells: Cells, tokens: Tokens, token_count: int, index: int) -> tuple[int, bool]:
    """The word after a space or one symbol, or zero, and whether it was a symbol."""
    if index + 1 < token_count and tokens[index + 1]["bits"] & LETTER:
        return index + 1, False
    if index + 2 >= token_count or not tokens[index + 1]["bits"] & SYMBOL:
        return 0, False
    if flags_of(tokens, index + 1) & (STOP | IN_LINK):
        return 0, False
    end, word = tokens[index]["end"], tokens[index + 2]
    is_ending = cells[end] & BASE == ord("'") and word["end"] - word["start"] <= 2  # We'll.
    is_cut = word["bits"] & LETTER != 0 and word["start"] == end + 1 and not is_ending
    return (index + 2 if is_cut else 0), is_cut
