"""Whether CSS hides an element's text.

A *style* is an int64: in its low half the few properties that can hide text, and in its high half
a mask of those that it sets. A *sheet* is a hash table of the styles of selectors.
"""

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Scratch
from streamfilter.text.markup.escapes import read_entity
from streamfilter.text.markup.names import (
    LOWER_CASE,
    hex_value,
    is_letter,
    key_of,
    look_up,
    name_table,
)
from streamfilter.text.markup.values import (
    FAINTEST,
    NO_COLOUR,
    TRANSPARENT,
    WHITE,
    are_alike,
    read_colour,
    read_number,
    read_word,
)

_COLOUR_BITS = 13
_INK = (1 << _COLOUR_BITS) - 1
_PAPER = _INK << _COLOUR_BITS
_PICTURE = 0x1000  # As a background, on which any colour may show.
GONE = 1 << 26  # No descendant can undo this one.
_UNSEEN = 1 << 27
TINY = 1 << 28
_VALUES = (1 << 32) - 1
PAGE = WHITE << _COLOUR_BITS
"""Black on white."""

# In pixels.
_SMALLEST_TYPE = 4
_USUAL_TYPE = 16
_OFF_SCREEN = 500

COLOUR, BACKGROUND, _DISPLAY, _VISIBILITY, _OPACITY, _FONT_SIZE = range(1, 7)
_SIZE, _OVERFLOW, _OFFSET, _CLIP, _TRANSFORM = range(7, 12)
_PROPERTIES = name_table(
    {
        "color -webkit-text-fill-color": COLOUR,
        "background background-color background-image": BACKGROUND,
        "display mso-hide content-visibility": _DISPLAY,
        "visibility": _VISIBILITY,
        "opacity -moz-opacity zoom scale": _OPACITY,
        "font font-size": _FONT_SIZE,
        "width height max-width max-height line-height": _SIZE,
        "overflow overflow-x overflow-y": _OVERFLOW,
        "left right top bottom inset text-indent margin margin-left margin-right margin-top "
        "translate letter-spacing": _OFFSET,
        "clip clip-path": _CLIP,
        "transform -webkit-transform filter": _TRANSFORM,
    }
)
_HIDING = name_table({"none hidden collapse all clip": 1})
_PICTURES = name_table({"url linear-gradient radial-gradient": 1})
_SHRINKING = name_table({"scale scalex scaley scale3d opacity alpha matrix": 1})
_MOVING = name_table({"translate translatex translatey translate3d": 1})
_UNITS = name_table({"em rem ex ch": _USUAL_TYPE, "in": 96, "cm": 38, "mm": 4, "vw vh": 8})
_EM, _INSET = key_of("em"), key_of("inset")
_PROBES = 8


@inlined
def setting(mask: int, value: int) -> int:
    """The style that sets the properties in `mask`."""
    return mask << 32 | value


@inlined
def cascade(earlier: int, later: int) -> int:
    """Two styles as one, where the later has the last word."""
    return (earlier & ~(later >> 32)) | later


@inlined
def hides(style: int) -> bool:
    ink, paper = style & _INK, (style & _PAPER) >> _COLOUR_BITS
    if style & (GONE | _UNSEEN | TINY) or ink == TRANSPARENT:
        return True
    return paper != _PICTURE and are_alike(ink, paper)


@inlined
def on_picture() -> int:
    return setting(_PAPER, _PICTURE << _COLOUR_BITS)


@step
def normalise(data: bytes, at: int, end: int, text: Scratch) -> int:
    """Copy CSS to `text` in lower case, without comments or escapes, and return its length."""
    size = 0
    while at < end:
        point, at = int(data[at]), at + 1
        if point == ord("/") and at < end and data[at] == ord("*"):
            at += 2
            while at < end and not (data[at] == ord("/") and data[at - 1] == ord("*")):
                at += 1
            at += 1
            continue
        if point == ord("&"):
            point, at = read_entity(data, at - 1, end)
        elif point == ord("\\"):
            point, last = 0, min(at + 6, end)
            while at < last and hex_value(data[at]) >= 0:
                point, at = point << 4 | hex_value(data[at]), at + 1
            if not point:
                continue
            at += at < end and data[at] == ord(" ")
        text[size] = point | LOWER_CASE if is_letter(point) else point
        size += 1
    return size


@step
def read_declarations(text: Scratch, at: int, end: int) -> int:
    """The style of a list such as `color: red; display: none`."""
    style = 0
    is_flat = is_cropped = False
    while at < end:
        name, at = read_word(text, at, end)
        while at < end and text[at] <= ord(" "):
            at += 1
        stop = at
        while stop < end and text[stop] != ord(";"):
            stop += 1
        kind = look_up(_PROPERTIES, name) if at < stop and text[at] == ord(":") else 0
        if kind == _SIZE:
            pixels, is_number, _ = _read_length(text, at + 1, stop)
            is_flat |= is_number and pixels <= 1
        elif kind == _OVERFLOW:
            is_cropped |= look_up(_HIDING, read_word(text, at + 1, stop)[0]) != 0
        elif kind:
            style = cascade(style, read_property(kind, text, at + 1, stop))
        at = stop + 1
    return style | GONE * (is_flat and is_cropped)


@step
def read_property(kind: int, text: Scratch, at: int, end: int) -> int:
    """The style that one property's value gives."""
    word = read_word(text, at, end)[0]
    if kind in (COLOUR, BACKGROUND):
        colour = read_colour(text, at, end)
        if kind == COLOUR:
            return 0 if colour == NO_COLOUR else setting(_INK, colour)
        if look_up(_PICTURES, word):
            return on_picture()
        return 0 if colour in (NO_COLOUR, TRANSPARENT) else setting(_PAPER, colour << _COLOUR_BITS)
    if kind == _DISPLAY:
        return GONE * look_up(_HIDING, word)
    if kind == _VISIBILITY:
        return setting(_UNSEEN, _UNSEEN * look_up(_HIDING, word))
    pixels, is_number, is_relative = _read_length(text, at, end)
    if kind == _FONT_SIZE:
        if is_number and pixels < _SMALLEST_TYPE:
            return setting(TINY, TINY)
        return 0 if is_relative else setting(TINY, 0)
    number = read_number(text, at, end)[0]
    if kind == _OPACITY or (kind == _TRANSFORM and look_up(_SHRINKING, word)):
        return GONE * (is_number and abs(number) <= FAINTEST)
    if kind == _CLIP:
        return GONE * (is_number and (number >= 0.5 if word == _INSET else pixels <= 1))
    if kind == _OFFSET or look_up(_MOVING, word):
        return GONE * _is_off_screen(text, at, end)
    return 0


@step
def _read_length(text: Scratch, at: int, end: int) -> tuple[float, bool, bool]:
    """The first length in pixels, whether there is one, and whether it scales with the type."""
    number, at = read_number(text, at, end)
    unit = read_word(text, at, end)[0]
    is_share = at < end and text[at] == ord("%")
    scale = _USUAL_TYPE if is_share else max(look_up(_UNITS, unit), 1)
    return number * scale, at <= end, is_share or unit == _EM


@step
def _is_off_screen(text: Scratch, at: int, end: int) -> bool:
    while at < end:
        pixels = _read_length(text, at, end)[0]
        if not -_OFF_SCREEN < pixels < 4 * _OFF_SCREEN:
            return True
        at = read_number(text, at, end)[1]
    return False


@step
def read_sheet(text: Scratch, end: int, sheet: Scratch) -> None:
    """Add each rule to the sheet, under the last name of each of its selectors."""
    selectors = opening = 0
    for at in range(end):
        if text[at] == ord("{"):
            selectors, opening = opening, at + 1
        elif text[at] == ord("}"):
            style = read_declarations(text, opening, at) if selectors < opening else 0
            if style:
                _add_selectors(text, selectors, opening, style, sheet)
            selectors = opening = at + 1


@step
def _add_selectors(text: Scratch, at: int, end: int, style: int, sheet: Scratch) -> None:
    key, is_plain, is_nested = 0, True, False
    while at < end:
        if text[at] == ord(",") or text[at] == ord("{"):
            # `.menu li` says nothing of every `li`, nor `a:hover` of an `a` at rest.
            if key and is_plain and not is_nested:
                slot = _slot(sheet, key)
                sheet[slot], sheet[slot + 1] = key, cascade(sheet[slot + 1], style)
            key, is_plain, is_nested = 0, True, False
        is_plain &= text[at] != ord(":") and text[at] != ord("[")
        prefix = text[at] if text[at] == ord(".") or text[at] == ord("#") else 0
        word, after = read_word(text, at + (prefix != 0), end) if text[at] > ord(" ") else (0, at)
        if word:
            is_nested = key != 0 and not prefix
            key = selector(prefix, word)
        at = max(after, at + 1)


@inlined
def selector(prefix: int, name: int) -> int:
    """The key of `.name`, `#name` or, with no prefix, a tag's name."""
    return name << 8 | prefix


@step
def _slot(sheet: Scratch, key: int) -> int:
    """Where a selector is or belongs. In a crowd it shares a slot, which keeps time linear."""
    slots = len(sheet) // 2
    slot = key % 1_000_000_007 * 40_503 % slots
    for _ in range(_PROBES):
        if sheet[2 * slot] == key or sheet[2 * slot] == 0:
            break
        slot = (slot + 1) % slots
    return 2 * slot


@step
def style_of(sheet: Scratch, key: int) -> int:
    """What a sheet says of a selector."""
    if len(sheet) == 0:
        return 0
    slot = _slot(sheet, key)
    return int(sheet[slot + 1]) if sheet[slot] else 0


@inlined
def inherited(parent: int, own: int) -> int:
    """An element's style, from its parent's and from what it sets itself."""
    return cascade(parent, own) & _VALUES
