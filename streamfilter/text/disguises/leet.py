"""Tells leetspeak from the other things that mix letters with digits, and undoes it."""

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Tokens
from streamfilter.text.cells import (
    BASE,
    CYRILLIC,
    DIGIT,
    LATIN,
    LEET,
    LETTER,
    READING_SHIFT,
    SCRIPT_SHIFT,
    SCRIPTS,
    UPPER,
)
from streamfilter.text.characters import READINGS, cell_of
from streamfilter.text.disguises.lookalikes import read_as

# How like leetspeak a word is.
_NO, _MAYBE, _LIKELY, _SURELY = 0, 1, 2, 3
_LONGEST_WORD = 16
# Leetspeak is a habit when at least one word in this many may be written in it.
_HABIT = 6
_L = cell_of(ord("l")) | LEET


@step
def undo_leet(cells: Cells, size: int, tokens: Tokens, token_count: int) -> bool:
    """Read digits and symbols as letters in a word that leaves no doubt, or where it is a habit.

    Returns whether there was any such word.
    """
    words = suspects = weight = strongest = end = 0
    for index in range(token_count):
        token = tokens[index]
        words += token["bits"] & LETTER != 0 and token["start"] >= end
        if token["start"] >= end and is_stand_in(token["bits"]):
            start, end = _word_around(cells, size, int(token["start"]), end)
            likeness, _ = _judge(cells, size, start, end)
            suspects += likeness != _NO
            weight += min(likeness, _LIKELY)
            strongest = max(strongest, likeness)
    is_habit = strongest >= _LIKELY and weight > _LIKELY and suspects * _HABIT >= words
    if not is_habit and strongest < _SURELY:
        return False

    end = 0
    for index in range(token_count):
        token = tokens[index]
        if token["start"] >= end and is_stand_in(token["bits"]):
            start, end = _word_around(cells, size, int(token["start"]), end)
            likeness, alphabet = _judge(cells, size, start, end)
            if likeness >= (_MAYBE if is_habit else _SURELY):
                start, stop = _trimmed(cells, start, end)
                _read_ones_as_l(cells, start, stop)
                read_as(cells, start, stop, alphabet, LEET)
    return True


@inlined
def is_stand_in(bits: int) -> bool:
    """Whether a token is a number, or a symbol that can stand for a letter."""
    return (bits & LETTER == 0) & ((bits & DIGIT != 0) | (bits >> READING_SHIFT != 0))


@inlined
def _may_be_letter(cell: int) -> bool:
    return cell & (LETTER | DIGIT) != 0 or cell >> READING_SHIFT != 0


@inlined
def _is_punctuation(cell: int) -> bool:
    return cell & BASE == ord("!") or cell & BASE == ord("|")


@step
def _word_around(cells: Cells, size: int, at: int, earliest: int) -> tuple[int, int]:
    """The run of letters, digits and symbols that can stand for letters, which holds `at`."""
    start, end = at, at + 1
    while start > earliest and _may_be_letter(cells[start - 1]):
        start -= 1
    while end < size and _may_be_letter(cells[end]):
        end += 1
    return start, end


@inlined
def _trimmed(cells: Cells, start: int, end: int) -> tuple[int, int]:
    """A word without the punctuation at its ends."""
    while start < end and _is_punctuation(cells[start]):
        start += 1
    while end > start and _is_punctuation(cells[end - 1]):
        end -= 1
    return start, end


@step
def _judge(cells: Cells, size: int, start: int, end: int) -> tuple[int, int]:
    """How like leetspeak a word is, and in which alphabet."""
    start, end = _trimmed(cells, start, end)
    bits = letters = first = last = 0
    for at in range(start, end):
        if cells[at] & LETTER:
            bits |= cells[at]
            first, last = (first if letters else at), at
            letters += 1
    stand_ins = end - start - letters
    if not (letters and stand_ins and bits & SCRIPTS & (LATIN | CYRILLIC)):
        return _NO, 0
    if end - start > _LONGEST_WORD or _is_in_address(cells, size, start, end):
        return _NO, 0
    alphabet = (CYRILLIC if bits & CYRILLIC else LATIN) >> SCRIPT_SHIFT
    inner = 0
    for at in range(start, end):
        if not cells[at] & LETTER:
            if not READINGS[cells[at] >> READING_SHIFT, alphabet >> 1]:
                return _NO, 0
            inner = cells[at] if first < at < last else inner
    if not inner:
        is_quantity = last == end - 1 and stand_ins > letters  # 150p
        return (_NO if is_quantity else _MAYBE), alphabet
    if _is_punctuation(inner):
        return (_NO if cells[last] & UPPER or letters > 8 else _MAYBE), alphabet
    # A 4 between words is `for`, and capitals with digits are usually a code.
    is_plain = inner & BASE != ord("4") and not cells[last] & UPPER
    return (_SURELY if stand_ins == 1 and letters >= 4 and is_plain else _LIKELY), alphabet


@inlined
def _is_in_address(cells: Cells, size: int, start: int, end: int) -> bool:
    """Whether a word is part of a link or of a mail address."""
    before = cells[start - 1] & BASE if start > 0 else 0
    if before == ord("/") or before == ord("="):
        return True
    return bool(end + 1 < size and cells[end] & BASE == ord(".") and cells[end + 1] & LETTER != 0)


@step
def _read_ones_as_l(cells: Cells, start: int, end: int) -> None:
    """A 1 is an i, except where English would hardly have one: `ca11`, `on1y`, `mobi1e`."""
    for at in range(start, end):
        if cells[at] & BASE == ord("1"):
            before = cells[at - 1] if at > start else 0
            after = cells[at + 1] & BASE if at + 1 < end else 0
            doubled = after == ord("1") or before == _L
            if doubled or before & BASE == ord("i") or after == ord("i") or after == ord("y"):
                cells[at] = _L
