"""Takes the codes of any dialect of markup out of words: `cl|cFFFF0000a|rim`, `cl\\textbf{a}im`.

A *code* starts with a symbol inside a word, and goes on alike in many words. Where it ends is
where those words start to differ, so nothing need be known of the dialect.
"""

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Tokens
from streamfilter.text.cells import ALPHANUMERIC, BASE, KINDS, LETTER, SYMBOL, UPPER
from streamfilter.text.disguises.infixes import remove_cells

_PUNCTUATION = tuple(b".,'-/?")
_LONGEST_CODE = 40
_FEWEST = 3  # Two words go on alike by chance, but not for long.
_TELLING_LENGTH = 4
_HABIT = 8  # A code is in at least one word in this many.


@inlined
def _next_code(tokens: Tokens, token_count: int, index: int) -> tuple[int, int]:
    """The token after the next space or punctuation, and the cell where a code could start."""
    start = 0
    while index + 1 < token_count and tokens[index + 1]["start"] == tokens[index]["end"]:
        index += 1
        bits = tokens[index]["bits"]
        if bits & SYMBOL and bits & BASE in _PUNCTUATION:
            break
        is_inside = index + 1 < token_count and tokens[index + 1]["start"] == tokens[index]["end"]
        if not start and is_inside and bits & SYMBOL and tokens[index - 1]["bits"] & LETTER:
            is_scheme = bits & BASE == ord(":") and tokens[index + 1]["bits"] & BASE == ord("/")
            start = 0 if is_scheme else tokens[index]["start"]
    return index + 1, start


@step
def _common_length(cells: Cells, size: int, one: int, other: int, most: int) -> int:
    """How far the text goes on alike from two cells. A space ends that, or is the last of it."""
    length = 0
    while length < most and max(one, other) + length < size:
        if (cells[one + length] ^ cells[other + length]) & (BASE | UPPER):
            break
        length += 1
        if not cells[one + length - 1] & KINDS:
            break
    return length


@inlined
def _commonest_code(cells: Cells, size: int, tokens: Tokens, token_count: int, start: int) -> int:
    """A cell whose first `start` characters are those of many codes, by a running vote."""
    leader = lead = first = 0
    while first < token_count:
        first, at = _next_code(tokens, token_count, first)
        if at:
            leader = leader if lead else at
            lead += 2 if _common_length(cells, size, leader, at, start) == start else -1
    return leader


@inlined
def _is_code(cells: Cells, size: int, start: int, end: int, uses: int, is_habit: bool) -> bool:
    symbols = letters = 0
    for at in range(start, end):
        symbols += cells[at] & SYMBOL != 0
        letters += cells[at] & ALPHANUMERIC != 0
    # Where the words go on alike to their ends, they are one word repeated. `{\\b ` is not.
    if end == size or not (cells[end - 1] & KINDS or (symbols > 1 and cells[start + 1] & SYMBOL)):
        return False
    is_telling = is_habit or end - start >= _TELLING_LENGTH or cells[end - 1] & SYMBOL != 0
    return (letters > 0 or is_habit) and uses >= _FEWEST - is_telling


@step
def remove_repeated_code(
    cells: Cells, size: int, tokens: Tokens, token_count: int, is_habit: bool
) -> bool:
    """Mark the commonest code as removed, and return whether there is one.

    Once one has been found, codes are a habit, and one symbol can be the code that closes it.
    """
    shortest = 2 - is_habit
    leader = _commonest_code(cells, size, tokens, token_count, shortest)
    if not leader:
        return False
    length = _LONGEST_CODE
    words = alike = unlike = first = 0
    while first < token_count:
        first, at = _next_code(tokens, token_count, first)
        common = _common_length(cells, size, leader, at, length) if at else 0
        words += 1
        alike += common >= shortest
        unlike += 0 < common < shortest
        length = common if common >= shortest else length
    end = leader + length
    if 3 * unlike > alike or _HABIT * alike < words:
        return False
    if not _is_code(cells, size, leader, end, alike, is_habit):
        return False
    for at in range(size):
        is_apart = at + length <= leader or at >= end
        if is_apart and _common_length(cells, size, leader, at, length) == length:
            remove_cells(cells, at, at + length)
    remove_cells(cells, leader, end)
    return True
