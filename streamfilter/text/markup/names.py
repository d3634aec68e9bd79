"""ASCII names, such as those of tags and entities, as numbers that a kernel can compare."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from streamfilter.kernels.jit import inlined, step

LOWER_CASE = 0x20
_LONGEST_NAME = 32
_KEY_MASK = (1 << 55) - 1
_IN_NAME = np.array([bytes([byte]).isalnum() for byte in range(256)])


@inlined
def extend_key(key: int, byte: int) -> int:
    """The key of a name that has one more byte. That of the empty name is zero."""
    return (key * 131 + byte) & _KEY_MASK


def key_of(name: str, number: Callable[[str], int] = ord) -> int:
    """What `read_name` gives for a name."""
    key = 0
    for letter in name:
        key = extend_key(key, number(letter))
    return key


def name_table(values: dict[str, int], number: Callable[[str], int] = ord) -> NDArray[np.int64]:
    """A table for `look_up`. A key of `values` may hold several names, parted by spaces."""
    merged: dict[int, int] = {}
    for names, value in values.items():
        for name in names.split():
            key = key_of(name, number)
            merged[key] = merged.get(key, 0) | value
    return np.array(sorted(merged.items()), np.int64)


@step
def look_up(table: NDArray[np.int64], key: int) -> int:
    """The value of a key in a sorted table of pairs, or zero."""
    low, left = 0, len(table)
    while left > 1:  # With no branch to mispredict.
        half = left >> 1
        low += half & (table[np.uint64(low + half), 0] - key - 1) >> 63
        left -= half
    return int(table[low, 1]) if table[low, 0] == key else 0


@inlined
def is_letter(byte: int) -> bool:
    return ord("a") <= byte | LOWER_CASE <= ord("z")


@inlined
def is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


@inlined
def is_word_byte(byte: int) -> bool:
    """Whether a byte may belong to a letter or a digit, of any script."""
    return is_letter(byte) or is_digit(byte) or byte >= 0x80


@inlined
def hex_value(byte: int) -> int:
    """The value of a hexadecimal digit, or -1."""
    if is_digit(byte):
        return byte - ord("0")
    return (byte | LOWER_CASE) - ord("a") + 10 if ord("a") <= byte | LOWER_CASE <= ord("f") else -1


@step
def read_name(data: bytes, at: int, end: int, case_bit: int) -> tuple[int, int]:
    """A key for the letters and digits at `at`, and where they end."""
    key = 0
    end = min(end, at + _LONGEST_NAME)
    while at < end and _IN_NAME[data[np.uint64(at)]]:
        key = extend_key(key, data[np.uint64(at)] | case_bit)
        at += 1
    return key, at


@step
def find(data: bytes, at: int, end: int, byte: int) -> int:
    """Where a byte first occurs, or `end`."""
    while at < end and data[np.uint64(at)] != byte:
        at += 1
    return at
