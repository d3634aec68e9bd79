"""Reads letters borrowed from another script as the letters they imitate.

Sets of alphabets are three bits here: 1 is Latin, 2 Cyrillic and 4 Greek. Other scripts are 8.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Tokens
from streamfilter.text.cells import (
    ACCENTS,
    CYRILLIC,
    DISGUISES,
    GREEK,
    IDENTICAL,
    LATIN,
    LETTER,
    LOOKALIKE,
    OTHER_SCRIPT,
    READING_SHIFT,
    SCRIPT_SHIFT,
    SCRIPTS,
    SIMILAR,
    UPPER,
)
from streamfilter.text.characters import READINGS, cell_of

_LATIN = LATIN >> SCRIPT_SHIFT
# With fewer letters than this, a text that resembles another script does so by chance.
_TELLING = 4


@step
def read_as(cells: Cells, start: int, end: int, alphabet: int, disguise: int) -> None:
    """Replace each cell by its reading in one alphabet, where it has one and is foreign."""
    for at in range(start, end):
        cell = cells[at]
        reading = READINGS[cell >> READING_SHIFT, alphabet >> 1]
        if reading and not cell >> SCRIPT_SHIFT & alphabet:
            cells[at] = cell_of(reading) | (cell & (ACCENTS | UPPER | DISGUISES)) | disguise


@inlined
def scripts_of(bits: int) -> int:
    """The set of scripts in a cell or a token."""
    return (bits & SCRIPTS) >> SCRIPT_SHIFT


@step
def _readable(cells: Cells, start: int, end: int) -> tuple[int, int]:
    """The alphabets that a whole word can be read in, and those where it looks just the same."""
    similar = identical = 7
    for at in range(start, end):
        row = cells[at] >> READING_SHIFT
        own = scripts_of(cells[at])
        similar &= READINGS[row, SIMILAR] | own
        identical &= READINGS[row, IDENTICAL] | own
        if not similar:
            break
    return similar, identical


@step
def _main_alphabet(cells: Cells, tokens: Tokens, token_count: int) -> int:
    """The alphabet that most of the text can be read in. A word's own letters break ties."""
    latin = cyrillic = greek = 0
    for index in range(token_count):
        token = tokens[index]
        if token["bits"] & LETTER:
            similar, identical = _readable(cells, token["start"], token["end"])
            own = scripts_of(token["bits"])
            latin += _vote(similar, identical, own, 1)
            cyrillic += _vote(similar, identical, own, 2)
            greek += _vote(similar, identical, own, 4)
    if latin >= max(cyrillic, greek):
        return 1
    return 2 if cyrillic >= greek else 4


@inlined
def _vote(similar: int, identical: int, own: int, alphabet: int) -> int:
    return 4 * (similar & alphabet != 0) + 4 * (identical & alphabet != 0) + (own & alphabet != 0)


@step
def may_mix(cells: Cells, tokens: Tokens, token_count: int, letter_bits: int) -> bool:
    """False for plain text in a script such as Arabic, with or without Latin words."""
    if letter_bits & (CYRILLIC | GREEK):
        return True
    is_genuine = False
    for index in range(token_count):
        token = tokens[np.uint64(index)]
        if token["bits"] & (OTHER_SCRIPT | LATIN) == OTHER_SCRIPT | LATIN:
            return True
        if not is_genuine and token["bits"] & LETTER and token["bits"] & OTHER_SCRIPT:
            is_genuine = _readable(cells, token["start"], token["end"])[1] == 0
            if is_genuine and not letter_bits & LATIN:
                break
    return not is_genuine


@step
def undo_lookalikes(cells: Cells, tokens: Tokens, token_count: int) -> bool:
    """Put each word that mixes scripts into one, then whole words that only pose as foreign.

    Returns whether anything changed.
    """
    main = _main_alphabet(cells, tokens, token_count)
    mixed = False
    genuine = 0  # Scripts with a word that cannot be read in the main alphabet.
    distinct = 0  # Scripts with a word that does not look just like the main alphabet.
    letters = present = 0
    for index in range(token_count):
        token = tokens[index]
        if not token["bits"] & LETTER:
            continue
        own = scripts_of(token["bits"])
        letters += token["end"] - token["start"]
        present |= own
        if own == main:
            continue
        similar, identical = _readable(cells, token["start"], token["end"])
        if own & (own - 1) == 0:
            genuine |= 0 if similar & main else own
            distinct |= 0 if identical & main else own
        elif similar:
            choices = main if similar & main else identical if identical else similar
            read_as(cells, token["start"], token["end"], choices & -choices, LOOKALIKE)
            mixed = True
    if not present & main and letters < _TELLING:
        return mixed

    changed = mixed
    for index in range(token_count):
        token = tokens[index]
        own = scripts_of(token["bits"])
        if not token["bits"] & LETTER or own == main or own & (own - 1):
            continue
        similar, identical = _readable(cells, token["start"], token["end"])
        if mixed:
            poses = identical & main != 0 or (similar & main != 0 and not genuine & own)
        else:
            # Latin capitals and single letters are at home in any language: OK, HP, 2 x 3.
            is_name = token["bits"] & UPPER != 0 or token["end"] - token["start"] == 1
            poses = not distinct & own and not (own == _LATIN and is_name)
        if poses:
            read_as(cells, token["start"], token["end"], main, LOOKALIKE)
            changed = True
    return changed
