"""Makes one word of base64 or hex, whose pieces would pass for short words and numbers."""

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Tokens
from streamfilter.text.cells import BASE, DIGIT, DISGUISES, GLYPH, LATIN, LETTER, SCRIPTS, UPPER

_SHORTEST = 16
_SHORTEST_ALONE = 11  # Eight bytes.
_SHORTEST_LINE = 60  # Encoders wrap at 60, 64 or 76 characters.
_SIGNS = tuple(b"+/-_")
_PAD = ord("=")


@inlined
def is_unbroken(tokens: Tokens, token_count: int) -> bool:
    """Whether a text has no spaces or glyphs, and is long enough to be a blob."""
    for index in range(1, token_count):
        if tokens[index]["start"] != tokens[index - 1]["end"] or tokens[index]["bits"] & GLYPH:
            return False
    return bool(token_count > 0 and tokens[token_count - 1]["end"] >= _SHORTEST_ALONE)


@step
def fuse_blobs(cells: Cells, tokens: Tokens, token_count: int) -> bool:
    """Turn the characters of each blob into letters, and return whether there was any."""
    changed = False
    index = 0
    next_line = -1  # The token after a full line of base64.
    while index < token_count:
        first, start = index, int(tokens[index]["start"])
        end = start
        while (
            index < token_count
            and tokens[index]["start"] == end
            and _is_encoding(tokens[index]["bits"])
        ):
            end = int(tokens[index]["end"])
            index += 1
        if index == first:
            index += 1
            continue
        if end - start < _SHORTEST_ALONE - 1 and first != next_line:
            continue
        unpadded = end
        while index < token_count and tokens[index]["start"] == end and cells[end] & BASE == _PAD:
            end += 1
            index += 1
        is_last = index == token_count
        if first == next_line and (end - start) % 4 == 0:
            is_blob = end > unpadded or is_last or _is_jumbled(cells, start, end)
        elif first == 0 and is_last and end - start >= _SHORTEST_ALONE:
            is_blob = _is_jumbled(cells, start, end) and _has_few_signs(cells, start, unpadded)
        else:
            is_blob = False
        if is_blob or _is_random(cells, start, unpadded):
            for at in range(start, end):
                cells[at] = (cells[at] & (BASE | DISGUISES)) | LETTER | LATIN
            changed = True
            if end == unpadded and end - start >= _SHORTEST_LINE and (end - start) % 4 == 0:
                next_line = index
    return changed


@inlined
def _is_encoding(bits: int) -> bool:
    if bits & SCRIPTS:
        return bits & SCRIPTS == LATIN
    return bits & DIGIT != 0 or bits & BASE in _SIGNS


@step
def _has_few_signs(cells: Cells, start: int, end: int) -> bool:
    """One character of base64 in 32 is a sign. Words that are strung together have more."""
    signs = 0
    for at in range(start, end):
        signs += cells[at] & (LETTER | DIGIT) == 0
    return signs <= 2 + (end - start) // 12


@step
def _is_jumbled(cells: Cells, start: int, end: int) -> bool:
    """Whether the case changes inside a run of letters, other than after its initial."""
    for at in range(start + 1, end):
        cell, before = cells[at], cells[at - 1]
        is_inside = cell & UPPER != 0 or (at > start + 1 and cells[at - 2] & LETTER != 0)
        if cell & before & LETTER and (cell ^ before) & UPPER and is_inside:
            return True
    return False


@step
def _is_random(cells: Cells, start: int, end: int) -> bool:
    """Whether a long run keeps changing between digits, small letters and capitals."""
    if end - start < _SHORTEST or (start > 0 and cells[start - 1] & BASE == ord(".")):  # A link.
        return False
    changes = 0
    has_dash = False
    for at in range(start + 1, end):
        cell, before = cells[at], cells[at - 1]
        changes += ((cell ^ before) & DIGIT) | (cell & ~before & UPPER) != 0
        has_dash |= cell & BASE == ord("-") or cell & BASE == ord("_")
    # Dates, phone numbers and file names have dashes too.
    if has_dash and not (_is_jumbled(cells, start, end) and _has_few_signs(cells, start, end)):
        return False
    return 4 * changes >= end - start
