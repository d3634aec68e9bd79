"""Joins words that were cut up by symbols: `cl-aim yo*ur fr🔥ee pri.ze`."""

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Tokens
from streamfilter.text.cells import BASE, LETTER, READING_SHIFT, REMOVED, SPACED, SYMBOL

# Ordinary text has hyphens too, but not in this many words and in a third of all of them.
FEWEST_CUT = 3


@step
def join_pieces(cells: Cells, tokens: Tokens, token_count: int) -> bool:
    """Mark the cuts as removed if cutting is a habit, and return whether it is."""
    chunks = cut_chunks = first = 0
    while first < token_count:
        first, is_cut = _read_chunk(cells, tokens, token_count, first)
        chunks += 1
        cut_chunks += is_cut
    if cut_chunks < FEWEST_CUT or 3 * cut_chunks < chunks:
        return False
    first = 0
    while first < token_count:
        following, is_cut = _read_chunk(cells, tokens, token_count, first)
        for index in range(first + 1, following - 1):
            if is_cut and _is_cut(cells, tokens, index):
                at = tokens[index]["start"]
                cells[at - 1] |= SPACED
                cells[at] = REMOVED
        first = following
    return True


@step
def _read_chunk(cells: Cells, tokens: Tokens, token_count: int, first: int) -> tuple[int, bool]:
    """The token after the next space, and whether those before it are a word with cuts."""
    following = first + 1
    while following < token_count and tokens[following]["start"] == tokens[following - 1]["end"]:
        following += 1
    is_cut = False
    for index in range(first + 1, following - 1):
        base = cells[tokens[index]["start"]] & BASE
        if base == ord("/") or base == ord("@"):  # A link or an address.
            return following, False
        is_cut |= _is_cut(cells, tokens, index)
    return following, is_cut


@inlined
def _is_cut(cells: Cells, tokens: Tokens, index: int) -> bool:
    """Whether a token parts two pieces of a word. Stand-ins for letters and commas do not."""
    before, after = tokens[index - 1], tokens[index + 1]
    cell = cells[tokens[index]["start"]]
    if not (cell & SYMBOL and before["bits"] & after["bits"] & LETTER):
        return False
    return not cell >> READING_SHIFT and cell & BASE != ord("'") and cell & BASE != ord(",")
