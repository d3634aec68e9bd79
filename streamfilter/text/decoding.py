"""Bytes in, cells out: UTF-8, escapes, case, styled alphabets, marks and invisible characters."""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Places, Scratch
from streamfilter.text.cells import (
    ALPHABETS,
    ALPHANUMERIC,
    BASE,
    GLYPH,
    INVISIBLE,
    LATIN,
    LETTER,
    ORNAMENT,
    OTHER_SCRIPT,
    PARTED,
    PLACE_END,
    REVERSED,
    ROLES,
    SIGN,
    SPACE,
    STYLED,
)
from streamfilter.text.characters import cell_of, first_cells
from streamfilter.text.disguises.ornaments import LETTERS_DRAWN, letter_drawn_by
from streamfilter.text.marks import add_sign, apply_role
from streamfilter.text.markup.escapes import (
    ESCAPE_STARTS,
    SECTION_SIGN,
    read_escape,
    read_section_sign,
    read_utf8,
)
from streamfilter.text.markup.segments import BREAK, HIDDEN, OPENERS, is_opener, unpack

MAY_HAVE_TAGS = -1

_NARROW = INVISIBLE  # No cell has this bit, so it can say that there was a narrow space.
_RIGHT_TO_LEFT_OVERRIDE = 0x202E
# Six-per-em, thin, hair and narrow no-break spaces, which hardly show inside a word.
_NARROW_SPACES = (0x2006, 0x2009, 0x200A, 0x202F)
# Letters that look like punctuation, and serve as it after a letter of an alphabet.
_STROKES = tuple(map(ord, "ーｰ丶ㆍㅡ"))
_DASH = cell_of(ord("-"))
_FULL_WIDTH_LEAD = 0xEF


def _plain_cells() -> Cells:
    """For each code point of up to three bytes: its cell if it needs no further thought, else 0."""
    cells = first_cells(0x10000)
    is_plain = (cells & STYLED == 0) & (LETTERS_DRAWN[np.minimum(cells & BASE, 0xFFFF)] == 0)
    is_plain &= (cells & ROLES == 0) | (cells & ROLES == SIGN)
    is_plain[[*map(ord, OPENERS + ESCAPE_STARTS), *_NARROW_SPACES, *_STROKES]] = False
    is_plain[0xD800:0xE000] = False
    return np.asarray(cells * is_plain)


PLAIN_CELLS = _plain_cells()
"""The kernel takes it as an argument: as a constant it would be compiled into every caller."""
_ASCII_CELLS = np.pad(PLAIN_CELLS[:0x80], (0, 0x80))
_NEXT_BYTE = 1 << 32 | 1
_WORD_BYTES = np.array(
    [
        ord(byte.lower()) | LETTER if byte.isalpha() or byte == b"'" else SPACE
        for byte in (bytes([value]) for value in range(256))
    ]
)


@step
def decode_words(data: bytes, start: int, end: int, cells: Cells, places: Places) -> int:
    """Keep ASCII letters and apostrophes, and make a space of every other byte."""
    for at in range(start, end):
        cells[at - start] = _WORD_BYTES[data[at]]
        places[at - start] = at << 32 | (at + 1)
    return end - start


@step
def decode(
    data: bytes,
    at: int,
    end: int,
    plain: Cells,
    cells: Cells,
    places: Places,
    size: int,
    stop_at_tag: bool,
) -> tuple[int, int]:
    """Add the cells of `data[at:end]` to the first `size`, at most one for each byte.

    Returns the new size, which is MAY_HAVE_TAGS if it stopped, and what `finish` needs to know.
    """
    first, seen = at, 0
    override = -1  # The first cell under a right-to-left override.
    while True:
        at, size = _copy_plain(data, at, end, plain, cells, places, size)
        start = at
        if at == end:
            break
        if data[at] >= 0x80:
            point, at = read_utf8(data, at, end)
            if point == SECTION_SIGN:
                point, at = read_section_sign(data, at, end)
        elif stop_at_tag and is_opener(data[at]):
            return MAY_HAVE_TAGS, 0
        else:
            point, at = read_escape(data, first, at, end)

        cell = cell_of(point)
        if not cell & ROLES:
            if not 0x800 <= point < 0x2000:  # Indic scripts and Thai need none of this.
                if size > 0 and cells[size - 1] & ALPHABETS:
                    seen |= _NARROW * (point in _NARROW_SPACES)
                    cell = _DASH if point in _STROKES else cell
                seen |= cell
                cell |= ORNAMENT * (letter_drawn_by(cell) != 0)
            cells[size] = cell
            places[size] = start << 32 | at
            size += 1
            continue
        if 0x202A <= point <= _RIGHT_TO_LEFT_OVERRIDE:
            _reverse(cells, places, override, size)
            between_words = size == 0 or not cells[size - 1] & ALPHANUMERIC
            override = size if point == _RIGHT_TO_LEFT_OVERRIDE and between_words else -1
        size = apply_role(cell, start << 32 | at, cells, places, size)
    if override >= 0:
        _reverse(cells, places, override, size)
    return size, seen


@step
def decode_segments(
    data: bytes, segments: Scratch, wanted: int, plain: Cells, cells: Cells, places: Places
) -> tuple[int, int]:
    """Decode the segments of one kind. To shown text the rest is invisible, to hidden a space."""
    size = seen = 0
    for segment in segments:
        start, end, kind = unpack(segment)
        if kind == wanted:
            size, more = decode(data, start, end, plain, cells, places, size, False)
            seen |= more
        elif size == 0 or cells[size - 1] == SPACE:
            continue
        elif kind == BREAK or wanted == HIDDEN:
            cells[size], places[size] = SPACE, start << 32 | end
            size += 1
        else:
            cells[size - 1] |= PARTED
    return size, seen


@inlined
def finish(data: bytes, cells: Cells, places: Places, size: int, seen: int) -> int:
    """Settle what depends on the whole text, and return the number of cells."""
    if seen & STYLED:
        _excuse_full_width(data, cells, places, size)
    return _drop_narrow_spaces(data, cells, places, size) if seen & _NARROW else size


@step
def _excuse_full_width(data: bytes, cells: Cells, places: Places, size: int) -> None:
    """Full-width letters and digits are ordinary beside Chinese, Japanese and Korean."""
    has_glyphs = False
    for at in range(size):
        has_glyphs |= cells[at] & GLYPH != 0 and not 0xE0 <= data[places[at] >> 32] <= 0xE1
    for at in range(size * has_glyphs):
        if data[places[at] >> 32] == _FULL_WIDTH_LEAD:
            cells[at] &= ~STYLED


@step
def _drop_narrow_spaces(data: bytes, cells: Cells, places: Places, size: int) -> int:
    """Where ordinary spaces part the words, a narrow one between letters is only a disguise."""
    ordinary = False
    for at in range(size):
        ordinary |= data[places[at] >> 32] == SPACE
    if not ordinary:
        return size
    kept = 1
    for at in range(1, size):
        if cells[at] == SPACE and at + 1 < size and cells[kept - 1] & cells[at + 1] & LETTER:
            start, end = places[at] >> 32, places[at] & PLACE_END
            if read_utf8(data, start, end)[0] in _NARROW_SPACES:
                cells[kept - 1] |= PARTED
                continue
        cells[kept], places[kept] = cells[at], places[at]
        kept += 1
    return kept


@inlined
def _copy_plain(
    data: bytes, at: int, end: int, plain: Cells, cells: Cells, places: Places, size: int
) -> tuple[int, int]:
    """Copy characters that need no thought. Unsigned indexes spare a test for negative ones."""
    while True:
        place = at << 32 | (at + 1)
        while at < end:
            cell = _ASCII_CELLS[data[np.uint64(at)]]
            if not cell:
                break
            cells[np.uint64(size)], places[np.uint64(size)] = cell, place
            at, size, place = at + 1, size + 1, place + _NEXT_BYTE
        first = at
        at, size = _copy_short(data, at, end, plain, cells, places, size)
        at, size = _copy_three_bytes(data, at, end, plain, cells, places, size)
        if at == first:
            return at, size


@inlined
def _copy_short(
    data: bytes, at: int, end: int, plain: Cells, cells: Cells, places: Places, size: int
) -> tuple[int, int]:
    """Letters of two bytes and the ASCII between them, with no branch between the two."""
    while at + 1 < end:
        lead, second = data[np.uint64(at)] & 0xFF, data[np.uint64(at + 1)] ^ 0x80
        wide = lead >> 7
        point = (lead ^ 0xC0 * wide) << 6 * wide | second & -wide
        cell = plain[np.uint64(point)]
        is_valid = (second & -wide < 0x40) & (np.uint64(point - 0x80 * wide) < np.uint64(0x780))
        if not (is_valid & (cell != 0) & (cell & ROLES == 0)):
            break
        cells[np.uint64(size)], places[np.uint64(size)] = cell, at << 32 | (at + 1 + wide)
        at, size = at + 1 + wide, size + 1
        if cell & LATIN:
            break
    return at, size


@inlined
def _copy_three_bytes(
    data: bytes, at: int, end: int, plain: Cells, cells: Cells, places: Places, size: int
) -> tuple[int, int]:
    while at + 2 < end and data[np.uint64(at)] & 0xF0 == 0xE0:
        second, third = data[np.uint64(at + 1)] ^ 0x80, data[np.uint64(at + 2)] ^ 0x80
        point = (data[np.uint64(at)] & 0xF) << 12 | second << 6 | third
        cell = plain[np.uint64(point)]
        if second | third >= 0x40 or point < 0x800 or not cell:
            break
        if not cell & ROLES:
            cells[np.uint64(size)], places[np.uint64(size)] = cell, at << 32 | (at + 3)
            size += 1
        elif size > 0 and cells[np.uint64(size - 1)] & OTHER_SCRIPT:  # A sign: common in Thai.
            add_sign(cell, at + 3, cells, places, np.uint64(size - 1))
        else:
            break
        at += 3
    return at, size


@step
def _reverse(cells: Cells, places: Places, start: int, end: int) -> None:
    """Put overridden text in the order it is shown. Right-to-left scripts already are."""
    if start < 0:
        return
    for at in range(start, end):
        if cells[at] & OTHER_SCRIPT and cells[at] & LETTER:
            return
    end -= 1
    while start < end:
        cells[start], cells[end] = cells[end] | REVERSED, cells[start] | REVERSED
        places[start], places[end] = places[end], places[start]
        start += 1
        end -= 1
