"""Tokens in, occurrences of features out.

To add a family: name it in `Family`, `emit` it from a step that `find_features` calls, and keep
`most_occurrences` true. Where a branch would often be mispredicted, a loop writes a feature
whether or not it applies, and counts it only if it does.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Occurrences, Tokens
from streamfilter.text.cells import (
    ACCENTS,
    BASE,
    DECORATED,
    DIGIT,
    DISGUISES,
    EMOJI,
    GLYPH,
    KINDS,
    LETTER,
    SPACED,
    SYMBOL,
    UPPER,
)
from streamfilter.text.disguises.traces import (
    MOST_GUESSES,
    drop_run_on_context,
    emit_disguises,
    emit_guessed_words,
    emit_joined_words,
    emit_unstretched,
    is_stretched,
)
from streamfilter.text.families import Family
from streamfilter.text.hashing import combine, emit, hash_cells, slide
from streamfilter.text.survey import HAS_CUT, HAS_PIECES

_LONGEST_NUMBER = 16
# Further into a text, these features cost time and add no accuracy.
_PAIRS_WITHIN = 800  # Cells that are not spaces.
_GRAMS_WITHIN = 160  # Cells.


def most_occurrences(size: int) -> int:
    """How many occurrences `size` cells can give. The kernel does not check its bounds."""
    return 6 * size + _PAIRS_WITHIN + _GRAMS_WITHIN + MOST_GUESSES + 64


@step
def find_words(tokens: Tokens, token_count: int, found: Occurrences) -> int:
    """The features of the `words` tokenizer."""
    for index in range(token_count):
        token = tokens[index]
        emit(found, index, Family.WORD.value, token["hash"], token["start"], token["end"])
    return token_count


@step
def find_features(
    cells: Cells,
    size: int,
    tokens: Tokens,
    token_count: int,
    hints: int,
    is_shown: bool,
    found: Occurrences,
    count: int,
) -> int:
    """Add the features of the default tokenizer to the first `count`. Returns the new count."""
    if token_count == 0:
        return count
    count, bits, visible = _tokens(tokens, token_count, found, count)
    count = _pairs(tokens, token_count, found, count)
    if bits & LETTER:
        count = _grams(cells, size, found, count)
    if is_shown:
        count = _edges(tokens, token_count, found, count)
        count = emit(found, count, Family.LENGTH.value, _length_bucket(visible), 0, size)
    if bits & UPPER:
        count = _capitals(cells, tokens, token_count, found, count)
    if bits & GLYPH:
        count = _unspaced(tokens, token_count, found, count)
    if bits & ACCENTS:
        count = _accents(cells, size, tokens, token_count, found, count) - (
            not is_shown
        )  # Its SHAPE is last.
    if bits & DISGUISES:
        count = emit_disguises(cells, size, tokens, token_count, found, count)
    if bits & LETTER and is_stretched(cells, 0, size):
        count = emit_unstretched(cells, tokens, token_count, found, count)
    if bits & SPACED:
        count = drop_run_on_context(cells, found, count)
        count = emit_guessed_words(cells, tokens, token_count, found, count)
    if hints & (HAS_CUT | HAS_PIECES):
        count = emit_joined_words(cells, tokens, token_count, hints & HAS_PIECES != 0, found, count)
    return count


@inlined
def _shape(tokens: Tokens, index: int) -> np.uint64:
    """A token's hash, or for a number its length."""
    token = tokens[np.uint64(index)]
    digits = np.uint64(min(token["end"] - token["start"], _LONGEST_NUMBER))
    return digits if token["bits"] & DIGIT else np.uint64(token["hash"])


@inlined
def _tokens(
    tokens: Tokens, token_count: int, found: Occurrences, count: int
) -> tuple[int, int, int]:
    """Each token, and the length of each number.

    Also returns the union of all bits, and the number of cells that are not spaces.
    """
    all_bits = visible = 0
    for index in range(token_count):
        token = tokens[np.uint64(index)]
        bits, start, end = token["bits"], token["start"], token["end"]
        family = Family.SYMBOL.value if bits & SYMBOL else Family.WORD.value
        family = Family.EMOJI.value if bits & EMOJI else family
        count = emit(found, count, family, token["hash"], start, end)
        if bits & DIGIT:
            count = emit(found, count, Family.DIGITS.value, _shape(tokens, index), start, end)
        all_bits |= bits
        visible += end - start
    return count, all_bits, visible


@inlined
def _pairs(tokens: Tokens, token_count: int, found: Occurrences, count: int) -> int:
    """Adjacent tokens near the start. Two glyphs are left to `_unspaced`."""
    position = 0
    for index in range(1, token_count):
        first, second = tokens[np.uint64(index - 1)], tokens[np.uint64(index)]
        position += first["end"] - first["start"]
        if position >= _PAIRS_WITHIN:
            break
        if not first["bits"] & second["bits"] & GLYPH:
            key = combine(_shape(tokens, index - 1), _shape(tokens, index))
            count = emit(found, count, Family.PAIR.value, key, first["start"], second["end"])
    return count


@inlined
def _grams(cells: Cells, size: int, found: Occurrences, count: int) -> int:
    """Each four letters in a row of the words near the start, a word's two ends included.

    Only half of the cells end one, so they are picked out first and hashed afterwards.
    """
    window, first, letters = np.uint64(0), count, 0
    for at in range(min(size, _GRAMS_WITHIN)):
        cell = cells[np.uint64(at)]
        in_word = -int(cell & LETTER != 0)
        window = slide(window, cell & BASE & in_word)
        letters -= in_word
        gram = found[np.uint64(count)]
        gram["hash"], gram["start"], gram["end"] = window, letters, at - in_word
        count += letters >= 3
        window &= np.uint64(in_word)
        letters &= in_word
    gram = found[np.uint64(count)]
    gram["hash"], gram["start"], gram["end"] = slide(window, 0), letters, size
    count += (letters >= 3) & (size < _GRAMS_WITHIN)
    for index in range(first, count):
        gram = found[np.uint64(index)]
        end = gram["end"]
        start = end - min(gram["start"], 3 + (gram["hash"] & np.uint64(0xFFFF) != 0))
        emit(found, index, Family.GRAM.value, gram["hash"], start, end)
    return count


@inlined
def _edges(tokens: Tokens, token_count: int, found: Occurrences, count: int) -> int:
    """The first token and the last."""
    for side in range(2):
        index = side * (token_count - 1)
        token = tokens[index]
        key = combine(_shape(tokens, index), np.uint64(side))
        count = emit(found, count, Family.EDGE.value, key, token["start"], token["end"])
    return count


@step
def _capitals(
    cells: Cells, tokens: Tokens, token_count: int, found: Occurrences, count: int
) -> int:
    """Each word that holds a capital, with whether its first and last letters are capitals."""
    for index in range(token_count):
        token = tokens[np.uint64(index)]
        if token["bits"] & UPPER:
            start, end = token["start"], token["end"]
            first, last = cells[np.uint64(start)], cells[np.uint64(end - 1)]
            key = combine(token["hash"], np.uint64(2 * (first & UPPER != 0) + (last & UPPER != 0)))
            count = emit(found, count, Family.CASED.value, key, start, end)
    return count


@step
def _unspaced(tokens: Tokens, token_count: int, found: Occurrences, count: int) -> int:
    """Each two and each three glyphs in a row."""
    in_row = first_start = middle_start = 0
    first = middle = np.uint64(0)
    for index in range(token_count):
        token = tokens[np.uint64(index)]
        last, start, end = token["hash"], token["start"], token["end"]
        in_row = (in_row + 1) * (token["bits"] & GLYPH != 0)
        key = combine(middle, last)
        emit(found, count, Family.UNSPACED.value, key, middle_start, end)
        count += in_row >= 2
        emit(found, count, Family.UNSPACED.value, combine(key, first), first_start, end)
        count += in_row >= 3
        first, first_start, middle, middle_start = middle, middle_start, last, start
    return count


@inlined
def _length_bucket(length: int) -> np.uint64:
    """Two buckets for each doubling."""
    bucket = 0
    while length * length >> bucket:
        bucket += 1
    return np.uint64(bucket)


@step
def _accents(
    cells: Cells, size: int, tokens: Tokens, token_count: int, found: Occurrences, count: int
) -> int:
    """Accented words as written, beside their plain forms; and the share of accented letters."""
    for index in range(token_count):
        token = tokens[index]
        if token["bits"] & ACCENTS and not token["bits"] & DECORATED:
            key = hash_cells(cells, token["start"], token["end"], BASE | ACCENTS)
            count = emit(found, count, Family.WORD.value, key, token["start"], token["end"])
    accented = visible = 0
    for at in range(size):
        accented += cells[at] & ACCENTS != 0
        visible += cells[at] & KINDS != 0
    return emit(found, count, Family.SHAPE.value, np.uint64(5 * accented // visible), 0, size)
