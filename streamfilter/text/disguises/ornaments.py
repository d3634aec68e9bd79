"""Reads words that are drawn with symbols and glyphs: `₣ɽɇɇ ₵₳₴ⱨ`, `千尺乇乇`.

An *ornament* is a character that has a meaning of its own and only a loose likeness to a Latin
letter, so it is read as one only where several words are drawn that way.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells
from streamfilter.text.cells import (
    BASE,
    DIGIT,
    DISGUISES,
    GLYPH,
    LATIN,
    LETTER,
    LOOKALIKE,
    ORNAMENT,
    READING_SHIFT,
)
from streamfilter.text.characters import READINGS, cell_of

# By letter, from a to z. Unicode's confusables list none of these likenesses. Model-written.
_SHAPES = (
    "₳∀卂丹 ฿₿乃 ₵₡¢⊂匚 ₫∂刀 ∈∊乇ヨ ₣千 ₲Ꮆ 卄廾 丨工 ﾌ ₭Ҝ长 ㄥ ₥爪 "
    "₦∩几冂 ㄖ口〇 ₱₽卩尸 ℺ ℞尺 ₴丂 ₮₸†ㄒ丅 ∪ㄩ凵 ∨√ ₩山 Ӿ乂 ㄚ丫 乙"
)
_LAST = 0xFFFF
LETTERS_DRAWN = np.zeros(_LAST + 1, np.uint8)
for _letter, _shapes in enumerate(_SHAPES.split(), ord("a")):
    LETTERS_DRAWN[[cell_of(ord(shape)) & BASE for shape in _shapes]] = _letter
# Fewer ornaments than this can be ordinary: 几千尺.
_TELLING = 4


@inlined
def letter_drawn_by(cell: int) -> int:
    """The letter that an ornament stands for, or zero for any other cell."""
    return int(LETTERS_DRAWN[np.uint64(min(cell & BASE, _LAST))])


@inlined
def _as_latin(cell: int) -> int:
    if cell & LATIN:
        return cell & BASE
    return letter_drawn_by(cell) or int(READINGS[cell >> READING_SHIFT, 0])


@step
def _read_word(cells: Cells, size: int, at: int) -> tuple[int, int, int]:
    """Where the word at `at` ends, its ornaments, and its characters that resemble no letter."""
    ornaments = foreign = 0
    while at < size and cells[at] & (LETTER | GLYPH | ORNAMENT):
        ornaments += cells[at] & (ORNAMENT | LETTER) == ORNAMENT
        foreign += _as_latin(cells[at]) == 0
        at += 1
    return at, ornaments, foreign


@step
def undo_ornaments(cells: Cells, size: int) -> bool:
    """Read drawn words as Latin if drawing them is a habit, and return whether it is."""
    drawn = words = foreign_words = start = 0
    while start < size:
        end, ornaments, foreign = _read_word(cells, size, start)
        if foreign and (cells[start] | cells[end - 1]) & GLYPH and 2 * foreign > end - start:
            return False  # Glyphs are this text's own script.
        drawn += ornaments if end - start > 2 and not foreign else 0
        words += end > start
        foreign_words += foreign > 0
        start = end + 1
    if drawn < _TELLING:
        return False

    is_latin = 4 * foreign_words <= words
    start = 0
    while start < size:
        end, ornaments, foreign = _read_word(cells, size, start)
        is_price = end - start == 1 and (
            (end < size and cells[end] & DIGIT != 0)
            or (start > 0 and cells[start - 1] & DIGIT != 0)
        )
        if (ornaments or is_latin) and not foreign and not is_price:
            for at in range(start, end):
                cells[at] = cell_of(_as_latin(cells[at])) | (cells[at] & DISGUISES) | LOOKALIKE
        start = end + 1
    return True
