"""Finds numbers to call, however they are written: `+1 (202) 555-0143`, `2O2↔555↔Ol43`.

A number is a series of *groups* of digits with short gaps between them. Its feature is its last
ten digits, without the country's code or leading zeros, which are what its spellings share.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Occurrences, Tokens
from streamfilter.text.cells import BASE, DIGIT, LETTER, SYMBOL
from streamfilter.text.families import Family
from streamfilter.text.hashing import emit

_SHORTEST, _NATIONAL, _LONGEST = 7, 10, 15
_WHOLE_GROUP = 9  # So long a group is a number by itself.
LONGEST_GAP = 3
_ZEROS, _ONES = tuple(map(ord, "oоο")), tuple(map(ord, "liі"))
# Codes that start with 1 or 7 have one digit, these have two, and the rest three (ITU-T E.164).
_CODE_LENGTHS = np.full(100, 3, np.int64)
_CODE_LENGTHS[10:20] = _CODE_LENGTHS[70:80] = 1
_CODE_LENGTHS[[20, 27, *range(30, 35), 36, 39, 40, 41, *range(43, 50), *range(51, 59)]] = 2
_CODE_LENGTHS[[*range(60, 67), 81, 82, 84, 86, *range(90, 96), 98]] = 2
_POWERS = 10 ** np.arange(19, dtype=np.int64)
# The lengths of the groups, a hexadecimal digit each.
_DATES = (0x422, 0x412, 0x421, 0x224, 0x124, 0x214)


@step
def find_phones(
    cells: Cells, tokens: Tokens, token_count: int, found: Occurrences, count: int
) -> int:
    """Add a feature for each number to call, and return the new count."""
    index = done = 0
    while index < token_count:
        if not (
            tokens[np.uint64(index)]["bits"] & DIGIT and _may_start(tokens, token_count, index)
        ):
            index += 1
            continue
        index -= index > done and _is_digits(cells, tokens, token_count, index - 1)
        start = tokens[index]["start"]
        has_plus = start > 0 and cells[start - 1] & BASE == ord("+")
        index, value, digits = _read_number(cells, tokens, token_count, index, has_plus)
        done = index
        if _SHORTEST <= digits <= _LONGEST:
            key = np.uint64(_national(value, digits, has_plus))
            emit(found, count, Family.PHONE.value, key, start, tokens[index - 1]["end"])
            count += value >= _POWERS[_SHORTEST - 2]
    return count


@inlined
def _may_start(tokens: Tokens, token_count: int, index: int) -> bool:
    """Whether a number is long, or another follows closely. Most are neither."""
    end = tokens[index]["end"]
    bits = DIGIT * (end - tokens[index]["start"] >= _SHORTEST - 2)
    for following in range(index + 1, min(index + LONGEST_GAP + 2, token_count)):
        token = tokens[np.uint64(following)]
        bits |= token["bits"] * (token["start"] - end <= LONGEST_GAP + 1)
    return bool(bits & DIGIT)


@inlined
def _digit(cell: int) -> int:
    """The value of a digit or of a letter that looks like one, else -1."""
    base = cell & BASE
    if cell & DIGIT:
        return (base - ord("0")) % 10
    return 0 if base in _ZEROS else 1 if base in _ONES else -1


@inlined
def _is_digits(cells: Cells, tokens: Tokens, token_count: int, index: int) -> bool:
    """Whether a token is a number, or letters like digits that touch one."""
    token = tokens[index]
    if not token["bits"] & LETTER:
        return bool(token["bits"] & DIGIT)
    for at in range(token["start"], token["end"]):
        if _digit(cells[at]) < 0:
            return False
    if token["start"] > 0 and cells[token["start"] - 1] & DIGIT:
        return True
    return bool(
        index + 1 < token_count
        and tokens[index + 1]["start"] == token["end"]
        and tokens[index + 1]["bits"] & DIGIT
    )


@inlined
def _read_group(cells: Cells, tokens: Tokens, token_count: int, index: int) -> tuple[int, int, int]:
    """The token after a group, and the group's value and length."""
    start = end = tokens[index]["start"]
    while index < token_count and tokens[index]["start"] == end:
        if not _is_digits(cells, tokens, token_count, index):
            break
        end = tokens[index]["end"]
        index += 1
    value = 0
    for at in range(start, min(end, start + _LONGEST)):
        value = 10 * value + _digit(cells[at])
    return index, value, end - start


@inlined
def _after_gap(cells: Cells, tokens: Tokens, token_count: int, index: int) -> int:
    """The first token of the next group, or zero. A time, a list or a full stop ends a number."""
    end = tokens[index - 1]["end"]
    while index < token_count and tokens[index]["start"] - end <= LONGEST_GAP:
        token = tokens[index]
        if not token["bits"] & SYMBOL:
            return index if _is_digits(cells, tokens, token_count, index) else 0
        base = cells[token["start"]] & BASE
        is_stop = base in (ord(","), ord(".")) and token["start"] == end and index + 1 < token_count
        if base in (ord(":"), ord("+")) or (is_stop and tokens[index + 1]["start"] > token["end"]):
            break
        index += 1
    return 0


@inlined
def _read_number(
    cells: Cells, tokens: Tokens, token_count: int, index: int, has_plus: bool
) -> tuple[int, int, int]:
    """The token after a number, its value, and its length, which is zero for a date or a sum."""
    index, value, digits = _read_group(cells, tokens, token_count, index)
    previous = shape = digits
    is_sum, is_date = digits <= 3 and not has_plus, False
    while digits < _LONGEST and not is_date:
        following = _after_gap(cells, tokens, token_count, index)
        if not following:
            break
        after, more, length = _read_group(cells, tokens, token_count, following)
        is_abroad = has_plus or (digits > 2 and value < _POWERS[digits - 2])
        national = _national(value, digits, has_plus)
        is_complete = previous >= _WHOLE_GROUP or (
            national >= _POWERS[_NATIONAL - 1] and length < previous
        )
        if is_complete or digits + length > _LONGEST or (length >= _WHOLE_GROUP and not is_abroad):
            break
        is_sum &= length == 3 and cells[tokens[index]["start"]] & BASE in (ord(","), ord("."))
        index, value, digits = after, value * _POWERS[length] + more, digits + length
        previous, shape = length, shape << 4 | length
        is_date = not has_plus and shape in _DATES and _has_year(value, shape)
    return index, value, 0 if is_date or is_sum else digits


@inlined
def _has_year(value: int, shape: int) -> bool:
    year = (
        value % 10_000 if shape & 0xF == 4 else value // _POWERS[(shape >> 4 & 0xF) + (shape & 0xF)]
    )
    return bool(1900 <= year < 2100)


@inlined
def _national(value: int, digits: int, has_plus: bool) -> int:
    if not has_plus and digits > _NATIONAL and value < _POWERS[digits - 2]:  # 0044.
        digits, has_plus = digits - 2, True
    if has_plus and digits > 3:
        value %= _POWERS[digits - _CODE_LENGTHS[value // _POWERS[digits - 2]]]
    return int(value % _POWERS[_NATIONAL])
