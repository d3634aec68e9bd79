"""Decodes a label such as `xn--e1afmkfd` (RFC 3492), so that it equals its Unicode spelling."""

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Scratch
from streamfilter.text.cells import BASE, ROLES
from streamfilter.text.characters import cell_of
from streamfilter.text.marks import apply_role

_PREFIX = tuple(b"xn--")
_LONGEST_LABEL = 63
_MOST_CELLS = 4 * (_LONGEST_LABEL + 1)
ROOM = 3 * _MOST_CELLS
_RADIX, _LOWEST, _HIGHEST, _SKEW, _DAMP, _FIRST_BIAS = 36, 1, 26, 38, 700, 72
_LAST_POINT = 0x10FFFF


@step
def is_punycode(cells: Cells, start: int, end: int) -> bool:
    is_coded = len(_PREFIX) < end - start <= _LONGEST_LABEL
    for offset in range(len(_PREFIX)):
        is_coded = is_coded and cells[start + offset] & BASE == _PREFIX[offset]
    return is_coded


@step
def decode_label(cells: Cells, start: int, end: int, scratch: Scratch) -> int:
    """Write a label's cells at the start of `scratch`. Returns zero if it is not punycode."""
    if not is_punycode(cells, start, end):
        return 0
    places, points = scratch[_MOST_CELLS : 2 * _MOST_CELLS], scratch[2 * _MOST_CELLS : ROOM]
    size = 0
    for index in range(_decode_points(cells, start + len(_PREFIX), end, points)):
        cell = cell_of(points[index])
        if cell & ROLES:
            size = apply_role(cell, 0, scratch, places, size)
        else:
            scratch[size] = cell
            size += 1
    return size


@step
def _decode_points(cells: Cells, at: int, end: int, points: Scratch) -> int:
    dash = end - 1
    while dash >= at and cells[dash] & BASE != ord("-"):
        dash -= 1
    count = max(dash - at, 0)
    for index in range(count):
        points[index] = min(cells[at + index] & BASE, _LAST_POINT)
    at = dash + 1
    point, position, bias, damping = 0x80, 0, _FIRST_BIAS, _DAMP
    while at < end:
        delta, at = _read_delta(cells, at, end, bias)
        count += 1
        point += (position + delta) // count
        position = (position + delta) % count
        if delta < 0 or point > _LAST_POINT:
            return 0
        for index in range(count - 1, position, -1):
            points[index] = points[index - 1]
        points[position] = point
        position, bias, damping = position + 1, _adapt(delta // damping, count), 2
    return count


@inlined
def _read_delta(cells: Cells, at: int, end: int, bias: int) -> tuple[int, int]:
    """A number of variable length, or -1, and where it ends."""
    delta, weight, level = 0, 1, _RADIX
    while at < end and weight < 1 << 32:
        base = cells[at] & BASE
        digit = base - ord("a") if base >= ord("a") else base - ord("0") + 26
        at += 1
        if not 0 <= digit < _RADIX:
            break
        delta += digit * weight
        threshold = min(max(level - bias, _LOWEST), _HIGHEST)
        if digit < threshold:
            return delta, at
        weight, level = weight * (_RADIX - threshold), level + _RADIX
    return -1, at


@inlined
def _adapt(delta: int, count: int) -> int:
    delta += delta // count
    level = 0
    while delta > (_RADIX - _LOWEST) * _HIGHEST // 2:
        delta, level = delta // (_RADIX - _LOWEST), level + _RADIX
    return level + _RADIX * delta // (delta + _SKEW)
