"""CSS values: numbers with their units, and colours. They are read from normalised characters."""

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Scratch
from streamfilter.text.markup.names import (
    extend_key,
    hex_value,
    is_digit,
    is_letter,
    key_of,
    look_up,
    name_table,
)

# A colour has four bits for each of red, green and blue.
WHITE = 0xFFF
TRANSPARENT = 0x1000
NO_COLOUR = -1
FAINTEST = 0.1
"""The highest opacity at which text cannot be read."""

_NAMED = 0x2000
_NAMES = name_table(
    {
        "white snow ivory azure mintcream ghostwhite whitesmoke floralwhite seashell honeydew "
        "aliceblue lavenderblush oldlace linen window canvas": _NAMED | WHITE,
        "black": _NAMED,
        "red": _NAMED | 0xF00,
        "lime": _NAMED | 0x0F0,
        "blue": _NAMED | 0x00F,
        "yellow": _NAMED | 0xFF0,
        "green": _NAMED | 0x080,
        "navy": _NAMED | 0x008,
        "gray grey": _NAMED | 0x888,
        "silver": _NAMED | 0xCCC,
        "transparent": _NAMED | TRANSPARENT,
    }
)
_NOT_COLOURS = name_table({"none inherit initial unset currentcolor auto var": 1})
_RGB, _RGBA, _HSL, _HSLA = map(key_of, ("rgb", "rgba", "hsl", "hsla"))


@step
def read_word(text: Scratch, at: int, end: int) -> tuple[int, int]:
    """The key of the next run of letters, digits, dashes and underscores, and where it ends."""
    while at < end and text[at] <= ord(" "):
        at += 1
    key = 0
    while at < end and (
        is_letter(text[at]) or is_digit(text[at]) or text[at] == ord("-") or text[at] == ord("_")
    ):
        key = extend_key(key, text[at])
        at += 1
    return key, at


@step
def read_number(text: Scratch, at: int, end: int) -> tuple[float, int]:
    """The next number and where it ends, which is past `end` if there is none. 50% is 0.5."""
    first = at
    while at < end and not is_digit(text[at]):
        at += 1
    if at >= end:
        return 0.0, end + 1
    at -= at > first and text[at - 1] == ord(".")
    sign = -1.0 if at > first and text[at - 1] == ord("-") else 1.0
    value, scale, is_fraction = 0.0, 1.0, False
    while at < end and (is_digit(text[at]) or (text[at] == ord(".") and not is_fraction)):
        if text[at] == ord("."):
            is_fraction = True
        else:
            scale *= 0.1 if is_fraction else 1.0
            value = value * (1.0 if is_fraction else 10.0) + (text[at] - ord("0")) * scale
        at += 1
    return sign * value / (100.0 if at < end and text[at] == ord("%") else 1.0), at


@step
def read_colour(text: Scratch, at: int, end: int) -> int:
    """The colour at `at`. One with an unknown name is some dull colour, always the same."""
    while at < end and (text[at] <= ord(" ") or text[at] == ord("#")):
        at += 1
    name, after = read_word(text, at, end)
    if name in (_RGB, _RGBA, _HSL, _HSLA):
        return _read_function(text, after, end, name in (_HSL, _HSLA))
    digits = 0
    while at + digits < after and hex_value(text[at + digits]) >= 0:
        digits += 1
    if at + digits == after and digits in (3, 4, 6, 8):
        stride, colour = 1 + (digits > 4), 0
        for channel in range(3):
            colour = colour << 4 | hex_value(text[at + stride * channel])
        is_faint = digits % 4 == 0 and hex_value(text[at + 3 * stride]) <= 1
        return TRANSPARENT if is_faint else colour
    if not name or look_up(_NOT_COLOURS, name):
        return NO_COLOUR
    known = look_up(_NAMES, name)
    return known & ~_NAMED if known else 0x444 + (name % 4093 & 0x777)


@step
def _read_function(text: Scratch, at: int, end: int, is_hsl: bool) -> int:
    colour = 0
    for _ in range(3):
        value, at = read_number(text, at, end)
        is_share = at < end and text[at] == ord("%")
        channel = int(min(max(value * (16.0 if is_share else 1 / 16), 0.0), 15.0))
        colour = colour << 4 | channel
    if is_hsl and not 0 < colour & 0xF < 0xF:  # So light or dark that hue does not matter.
        colour = (colour & 0xF) * 0x111
    opacity, at = read_number(text, at, end)
    return TRANSPARENT if at <= end and opacity <= FAINTEST else colour


@inlined
def are_alike(one: int, other: int) -> bool:
    """Whether text in one colour cannot be read on the other."""
    distance = 0
    for shift in range(0, 12, 4):
        distance = max(distance, abs((one >> shift & 0xF) - (other >> shift & 0xF)))
    return distance <= 1
