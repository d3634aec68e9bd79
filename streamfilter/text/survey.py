"""Cheap tests on the tokens, which let ordinary text skip the stages that it does not need.

The result, the *hints*, is the union of the bits of all words and any `ORNAMENT`, with the flags
below in place of a base.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Scratch, Tokens
from streamfilter.text.cells import (
    ALPHANUMERIC,
    BASE,
    DIGIT,
    GLYPH,
    LATIN,
    LETTER,
    ORNAMENT,
    SYMBOL,
)
from streamfilter.text.contacts.phones import LONGEST_GAP
from streamfilter.text.disguises.leet import is_stand_in
from streamfilter.text.disguises.pieces import FEWEST_CUT
from streamfilter.text.hashing import word_hash

MAY_BE_SPACED = 1  # Three lone letters follow each other.
MAY_BE_CUT = 2  # Symbols often part letters.
MAY_BE_LEET = 4  # A stand-in for a letter is inside a word.
MAY_BE_MARKUP = 8  # So is something other than punctuation.
MAY_HAVE_HOST = 16
MAY_HAVE_PHONE = 32
HAS_CUT = 64  # A symbol parts two pieces of a word.
HAS_PIECES = 128  # Short runs of letters that are not common words follow each other.
MAY_HAVE_CODES = 256  # Many words may hold markup.

# What some tokens are, by the top bits of their hash. A few others share a row by chance.
DOT, HOST_WORD, STOP, PUNCTUATION, IN_LINK, EMPHASIS, _APOSTROPHE, _COMMON = (
    1 << n for n in range(8)
)
COMMON_DOMAINS = "com net org info biz edu gov ru xyz ly co"
_NOTABLE = {
    DOT: ". 。 dot",
    HOST_WORD: f"www dot {COMMON_DOMAINS}",
    STOP: ". , ? ;",
    PUNCTUATION: ". , ? ; ! : / - '",
    IN_LINK: "/ @ =",
    EMPHASIS: "* ~ | ` ^ \\ _",
    _APOSTROPHE: "'",
    # Model-written.
    _COMMON: "all am an and any are as ask at bad be bed big bit boy but buy by can car da day de "
    "did die do don el en end er es et far few for fun get go god got guy had has he her hey hi "
    "him his how if in is it its job la le let ll lol lor lot low man may me my new no nor not "
    "now of off oh ok old on one or our out own pay per pls put que re run saw say see set she so "
    "the tho too to try two un up ur us use ve via wan was wat way we who why win won yes yet you",
}
_ROW_SHIFT = np.uint64(50)
_ROWS = np.zeros(1 << 14, np.uint8)
for _flag, _words in _NOTABLE.items():
    _ROWS[[word_hash(word) >> int(_ROW_SHIFT) for word in _words.split()]] |= _flag
_FEWEST_DIGITS = 5
_CODE_SHARE = 32  # Words for each markup, where the letters of codes count as words too.


@inlined
def flags_of(tokens: Tokens, index: int) -> int:
    return int(_ROWS[tokens[np.uint64(index)]["hash"] >> _ROW_SHIFT])


@inlined
def is_piece(tokens: Tokens, index: int) -> bool:
    """Whether a token is two or three Latin letters, and not a common English word."""
    token = tokens[np.uint64(index)]
    is_short = np.uint64(token["end"] - token["start"] - 2) < np.uint64(2)
    return bool(is_short & (token["bits"] & LATIN != 0) & (flags_of(tokens, index) & _COMMON == 0))


@step
def survey(tokens: Tokens, count: int, others: Scratch) -> int:
    """The hints for a text. Word lengths defeat branch prediction, so words take no branch."""
    letter_bits = flags = lone_letters = most_lone = pieces = piece_rows = other_count = 0
    glyph_end = -1
    for index in range(count):
        token = tokens[np.uint64(index)]
        bits = token["bits"]
        if bits & GLYPH:
            letter_bits |= bits & ORNAMENT
            lone_letters = (lone_letters + 1) * (token["start"] != glyph_end)
            most_lone, glyph_end, pieces = max(most_lone, lone_letters), token["end"], 0
            continue
        is_letter = (bits & LETTER) // LETTER
        letter_bits |= bits & -is_letter
        flags |= flags_of(tokens, index)
        lone_letters = (lone_letters + is_letter) * (token["end"] - token["start"] == 1)
        most_lone = max(most_lone, lone_letters)
        pieces = (pieces + 1) * is_piece(tokens, index)
        piece_rows = max(piece_rows, pieces)
        others[np.uint64(other_count)] = index
        other_count += 1 - is_letter
    hints = letter_bits & ~BASE | MAY_BE_SPACED * (most_lone >= 3) | HAS_PIECES * (piece_rows >= 3)
    hints |= MAY_HAVE_HOST * (flags & HOST_WORD != 0)
    return hints | _survey_others(tokens, count, others, other_count)


@inlined
def _survey_others(tokens: Tokens, count: int, others: Scratch, other_count: int) -> int:
    """The hints from numbers and symbols."""
    hints = cuts = markups = symbols = flags = word = digits = digits_end = 0
    in_leet = False
    for number in range(other_count):
        index = others[np.uint64(number)]
        token = tokens[np.uint64(index)]
        hints |= token["bits"] & ORNAMENT
        if token["bits"] & DIGIT:
            digits *= token["start"] - digits_end <= LONGEST_GAP
            digits, digits_end = digits + token["end"] - token["start"], token["end"]
            hints |= MAY_HAVE_PHONE * (digits >= _FEWEST_DIGITS)
        following = tokens[np.uint64(index + 1)]
        if index + 1 == count or following["start"] != token["end"]:
            continue
        before = tokens[np.uint64(max(index - 1, 0))]
        after, own = following["bits"], flags_of(tokens, index)
        joined = before["bits"] * (before["end"] == token["start"])
        if after & GLYPH and not own & (EMPHASIS | DOT):
            continue
        in_leet = is_stand_in(token["bits"]) & ((joined & LETTER != 0) | (joined != 0) & in_leet)
        hints |= MAY_BE_LEET * (in_leet & (after & LETTER != 0))
        if token["bits"] & DIGIT:
            continue
        if own & DOT and joined and _may_part_labels(tokens, index):
            hints |= MAY_HAVE_HOST

        goes_on = joined & SYMBOL != 0
        word = word if goes_on else joined
        symbols, flags = symbols * goes_on + 1, flags * goes_on | own
        kinds = ALPHANUMERIC if flags & EMPHASIS else LETTER | DIGIT
        is_markup = (flags & STOP == 0) & ((symbols > 1) | (own & PUNCTUATION == 0))
        is_markup &= (symbols != 3) | (flags & IN_LINK == 0)  # `://`.
        markups += is_markup & (word & kinds != 0) & (after & kinds != 0)

        is_cut = (joined & after & LETTER) != 0
        cuts += is_cut
        is_ending = (own & _APOSTROPHE != 0) & (following["end"] - following["start"] <= 2)
        hints |= HAS_CUT * (is_cut & (own & (STOP | IN_LINK) == 0) & (not is_ending))
    is_cut = cuts >= FEWEST_CUT and 5 * cuts >= count - other_count
    has_codes = is_cut or (markups > 1 and _CODE_SHARE * markups >= count - other_count)
    return hints | MAY_BE_CUT * is_cut | MAY_BE_MARKUP * (markups > 0) | MAY_HAVE_CODES * has_codes


@inlined
def _may_part_labels(tokens: Tokens, index: int) -> bool:
    """Whether a dot is other than one of an ellipsis, a decimal point or a Chinese full stop."""
    dot, before, after = tokens[index], tokens[index - 1], tokens[index + 1]
    if dot["hash"] == after["hash"] or dot["hash"] == before["hash"]:
        return False
    if after["bits"] & DIGIT:
        return bool(index > 2 and tokens[index - 2]["hash"] == dot["hash"])
    return bool(after["bits"] & LETTER or dot["bits"] & BASE == ord("."))
