"""Runs of bytes that stand for one character or for none: UTF-8, escapes and colour codes.

Each reader returns a code point and where its bytes end. A colour code is NUL, which is invisible.
"""

from html.entities import html5

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.markup.names import (
    LOWER_CASE,
    hex_value,
    is_digit,
    is_letter,
    is_word_byte,
    look_up,
    name_table,
    read_name,
)

SECTION_SIGN = ord("§")
ESCAPE_STARTS = "&%§^\x03\x04\x1b"
_REPLACEMENT = 0xFFFD
_IRC_COLOUR, _IRC_HEX_COLOUR, _ANSI = 0x03, 0x04, 0x1B
_LONGEST_CODE = 40
# The HTML standard has closed this list, so it is the same on every Python.
_ENTITIES = name_table({name[:-1]: ord(text[0]) for name, text in html5.items() if name[-1] == ";"})


@step
def read_escape(data: bytes, first: int, at: int, end: int) -> tuple[int, int]:
    """What the ASCII byte at `at` introduces, in a text that starts at `first`."""
    byte, after = int(data[at]), at + 1
    if byte == ord("&"):
        return _read_ampersand(data, first, at, end)
    if byte == ord("%"):
        return _read_percent(data, first, at, end)
    if byte == ord("^"):  # Quake and its descendants: ^1red.
        is_code = at + 2 < end and is_digit(data[after]) and _starts_word(data[at + 2])
        return (0, at + 2) if is_code else (byte, after)
    if byte == _IRC_COLOUR:
        return 0, _skip_colours(data, after, end, 10, 2)
    if byte == _IRC_HEX_COLOUR:
        return 0, _skip_colours(data, after, end, 16, 6)
    if byte == _ANSI and after < end and data[after] == ord("["):
        after += 1
        while after < end and ord("0") <= data[after] <= ord(";"):
            after += 1
        return 0, after + (after < end and is_letter(data[after]))
    return byte, after


@step
def read_section_sign(data: bytes, after: int, end: int) -> tuple[int, int]:
    """Minecraft's `§a` and `§#ff00aa`, from the byte after the sign. `§12` is a paragraph."""
    if after < end and data[after] == ord("#") and _skip(data, after + 1, end, 16, 6) == after + 7:
        return 0, after + 7
    if after < end and (is_letter(data[after]) or (after + 1 < end and is_digit(data[after]))):
        is_code = is_letter(data[after]) or _starts_word(data[after + 1])
        return (0, after + 1) if is_code else (SECTION_SIGN, after)
    return SECTION_SIGN, after


@inlined
def read_utf8(data: bytes, at: int, end: int) -> tuple[int, int]:
    """A code point above ASCII. Bad bytes are replaced as Python does it."""
    lead = int(data[at])
    at += 1
    if not 0xC2 <= lead <= 0xF4:
        return _REPLACEMENT, at
    following = 1 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & (0x3F >> following)
    # The second byte rules out overlong forms, surrogates and anything past U+10FFFF.
    low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    for _ in range(following):
        if at == end or not low <= data[at] <= high:
            return _REPLACEMENT, at
        point = point << 6 | (data[at] & 0x3F)
        at += 1
        low, high = 0x80, 0xBF
    return point, at


@step
def read_entity(data: bytes, at: int, end: int) -> tuple[int, int]:
    """The HTML entity at `at`, or else the `&` itself."""
    if at + 1 < end and data[at + 1] == ord("#"):
        point, after = _read_number(data, at + 2, end)
        if point:
            return point, after + (after < end and data[after] == ord(";"))
        return ord("&"), at + 1
    key, after = read_name(data, at + 1, end, 0)
    point = look_up(_ENTITIES, key) if after < end and data[after] == ord(";") else 0
    return (point, after + 1) if point else (ord("&"), at + 1)


@inlined
def _starts_word(byte: int) -> bool:
    return is_word_byte(byte) and not is_digit(byte)


@inlined
def _valid(point: int) -> int:
    return _REPLACEMENT if point >= 0x110000 or 0xD800 <= point < 0xE000 else point


@step
def _skip(data: bytes, at: int, end: int, radix: int, most: int) -> int:
    end = min(end, at + most)
    while at < end and 0 <= hex_value(data[at]) < radix:
        at += 1
    return at


@step
def _skip_colours(data: bytes, at: int, end: int, radix: int, most: int) -> int:
    """The end of IRC's colour and optional background, as in `04,12`."""
    after = _skip(data, at, end, radix, most)
    if radix == 16 and after < at + most:
        return at
    if at < after < end and data[after] == ord(","):
        background = _skip(data, after + 1, end, radix, most)
        return background if background > after + 1 else after
    return after


@step
def _read_number(data: bytes, at: int, end: int) -> tuple[int, int]:
    """The code point in a numeric entity, or zero, and where its digits end."""
    radix = 10
    if at < end and data[at] | LOWER_CASE == ord("x"):
        radix = 16
        at += 1
    point = 0
    while at < end and 0 <= hex_value(data[at]) < radix:
        point = min(point * radix + hex_value(data[at]), 0x110000)
        at += 1
    return _valid(point), at


@step
def _read_ampersand(data: bytes, first: int, at: int, end: int) -> tuple[int, int]:
    """An entity, or a Minecraft server's `&a` or `&#ff00aa`. `R&D` and `?a&b=c` are neither."""
    point, after = read_entity(data, at, end)
    if at + 2 >= end or data[after - 1] == ord(";"):
        return point, after
    code = data[at + 1]
    if code == ord("#"):
        is_colour = after <= at + 8 == _skip(data, at + 2, end, 16, 6)
        return (0, at + 8) if is_colour else (point, after)
    is_code = hex_value(code) >= 0 or ord("k") <= code | LOWER_CASE <= ord("o")
    is_code |= code == ord("r") or code == ord("x")
    if ord("A") <= code <= ord("Z") and not (at > first and data[at - 1] >= ord("a")):
        is_code = False  # T&Cs.
    if not (is_code and (is_word_byte(data[at + 2]) or data[at + 2] == ord("&"))):
        return point, after
    name_end = read_name(data, at + 1, end, 0)[1]
    is_name = name_end < end and (data[name_end] == ord("=") or data[name_end] == ord(";"))
    return (point, after) if is_name else (0, at + 2)


@inlined
def _percent_byte(data: bytes, at: int, end: int) -> int:
    """The byte that `%41` stands for, or a negative number."""
    if at + 2 >= end or data[at] != ord("%"):
        return -1
    return hex_value(data[at + 1]) << 4 | hex_value(data[at + 2])


@step
def _read_percent(data: bytes, first: int, at: int, end: int) -> tuple[int, int]:
    """A percent-encoded character of UTF-8. Outside a link, `50%de` is not one."""
    point, after = _percent_byte(data, at, end), at + 3
    if point >= 0xC2:
        following = 1 + (point >= 0xE0) + (point >= 0xF0)
        point &= 0x3F >> following
        for _ in range(following):
            byte = _percent_byte(data, after, end)
            point = point << 6 | (byte & 0x3F) if point >= 0 and 0x80 <= byte < 0xC0 else -1
            after += 3
        return (_valid(point), after) if point >= 0x80 else (ord("%"), at + 1)
    if not 0 <= point < 0x80 or _ends_percentage(data, first, at):
        return ord("%"), at + 1
    return point, after


@inlined
def _ends_percentage(data: bytes, first: int, at: int) -> bool:
    if at == first or not is_digit(data[at - 1]):
        return False
    for before in range(at - 1, max(first, at - _LONGEST_CODE) - 1, -1):
        if data[before] <= ord(" "):
            break
        if data[before] == ord("%") or data[before] == ord("/") or data[before] == ord("="):
            return False
    return True
