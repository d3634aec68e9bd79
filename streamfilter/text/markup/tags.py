"""Tells tags from text, and reads their attributes.

A tag is HTML's `<b>`, BBCode's `[b]`, or anything of that shape in `<>`, `[]` or `{}`.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Scratch
from streamfilter.text.markup.names import (
    LOWER_CASE,
    find,
    is_digit,
    is_letter,
    is_word_byte,
    key_of,
    look_up,
    name_table,
    read_name,
)
from streamfilter.text.markup.styles import (
    BACKGROUND,
    COLOUR,
    GONE,
    TINY,
    cascade,
    normalise,
    on_picture,
    read_declarations,
    read_property,
    selector,
    setting,
    style_of,
)
from streamfilter.text.markup.values import read_number, read_word

# What a tag's name says of it.
_KNOWN = 1
BLOCK = 2  # It parts words.
VOID = 4  # It has no content.
UNSHOWN = 8  # Its content is not shown.
RAW = 16  # Its content holds no tags.
SIBLING = 32  # The next one of its name closes it.
_TRAITS = name_table(
    {
        "a abbr b big cite code del em font i ins mark q s small span strike strong sub sup tt u "
        "wbr": _KNOWN,
        "article aside blockquote body br button center dd div dl dt footer form h1 h2 h3 h4 h5 "
        "h6 head header hr html iframe img input li link main meta nav ol option p pre script "
        "section style table tbody td th thead title tr ul quote list": BLOCK,
        "area base br col embed hr img input link meta source wbr": VOID,
        "head title style script template noscript noembed noframes iframe datalist dialog xml "
        "audio video canvas object rp desc metadata defs": UNSHOWN,
        "title style script": RAW,
        "p li dd dt td th tr option": SIBLING,
    }
)
_LINK, _STYLE, _HIDDEN, _CLASS, _ID, _INK, _PAPER, _PICTURE, _SIZE = range(1, 10)
_ATTRIBUTES = name_table(
    {
        "href src url": _LINK,
        "style": _STYLE,
        "hidden": _HIDDEN,
        "class": _CLASS,
        "id": _ID,
        "color colour text": _INK,
        "bgcolor": _PAPER,
        "background": _PICTURE,
        "size": _SIZE,
    }
)
_FONT, _HIDDEN_NAME = key_of("font"), key_of("hidden")
_LONGEST_TAG = 300  # Outside HTML.
_PROSE_WORDS = 5


@inlined
def traits_of(name: int) -> int:
    return look_up(_TRAITS, name)


@inlined
def _closer(opener: int) -> int:
    return opener + 2  # In ASCII, for `<`, `[` and `{`.


@step
def find_close(data: bytes, at: int, end: int, heed_quotes: bool) -> tuple[int, bool]:
    """Where the search for the bracket that closes `data[at]` ends, and whether it is there.

    It stops at the next opening bracket, so that no byte is searched twice.
    """
    opener = data[at]
    if opener != ord("<"):
        end = min(end, at + _LONGEST_TAG)
    after_equals = False
    at += 1
    while at < end and data[np.uint64(at)] != opener:
        byte = data[np.uint64(at)]
        if byte == _closer(opener):
            return at, True
        if heed_quotes and after_equals and (byte == ord('"') or byte == ord("'")):
            at = find(data, at + 1, end, byte)
        after_equals = byte == ord("=") or (after_equals and byte <= ord(" "))
        at += 1
    return min(at, end), False


@step
def is_tag(data: bytes, at: int, close: int, end: int, in_word: bool) -> bool:
    """`a<b and c>d`, `<jo@example.com>`, `<name>`, `[sic]` and `cl[a]im` are text."""
    is_html, is_closing = data[at] == ord("<"), data[at + 1] == ord("/")
    first = at + 1 + is_closing
    name, after = read_name(data, first, close, LOWER_CASE)
    is_named = first < close and is_letter(data[first])
    has_value = has_space = has_sign = has_word = False
    for inside in range(first, close):
        byte = data[np.uint64(inside)]
        has_value |= byte == ord("=")
        has_space |= byte <= ord(" ")
        has_sign |= byte == ord("#") or byte == ord(":") or is_digit(byte)
        has_word |= is_letter(byte) or is_digit(byte)
    if is_closing and (first == close or (is_named and not has_space)):
        return True
    if is_named and (data[after] <= ord(" ") or data[after] == ord("/") or after == close):
        if _skip_spaces(data, after, close) < close:
            return (has_value or _says_hidden(data, after, close)) and data[at] != ord("{")
        if is_html and (traits_of(name) or in_word):
            return True
    if is_named and data[after] == ord("=") and data[at] != ord("{"):
        return True
    is_joined = close + 1 < end and (is_word_byte(data[close + 1]) or data[close + 1] == data[at])
    starts_like_name = is_word_byte(data[first]) or data[first] in (ord("#"), ord(":"))
    is_labelled = data[at] == ord("[") and find(data, first, close, ord(":")) < close
    if has_word and starts_like_name and not (has_space or is_labelled) and (has_sign or has_value):
        is_colour = data[first] == ord("#") or (close - first == 6 and data[at] == ord("{"))
        is_address = find(data, first, close, ord(".")) < close
        if (in_word and is_joined) or ((in_word or is_joined) and is_colour and not is_address):
            return True
    return is_named and not has_space and _is_closed(data, close, end, data[at], name)


@inlined
def _skip_spaces(data: bytes, at: int, end: int) -> int:
    while at < end and (data[at] <= ord(" ") or data[at] == ord("/")):
        at += 1
    return at


@step
def _says_hidden(data: bytes, at: int, end: int) -> bool:
    while at < end:
        name, at = read_name(data, at + 1, end, LOWER_CASE)
        if name == _HIDDEN_NAME:
            return True
    return False


@step
def _is_closed(data: bytes, at: int, end: int, opener: int, name: int) -> bool:
    """Whether `[/name` follows soon."""
    end = min(end, at + _LONGEST_TAG)
    while at + 2 < end:
        at = find(data, at + 1, end - 2, opener)
        if data[at + 1] == ord("/") and read_name(data, at + 2, end, LOWER_CASE)[0] == name:
            return True
    return False


@step
def holds_prose(data: bytes, at: int, end: int) -> bool:
    """Whether a tag has several words in a row, which SMS would show and no attribute needs."""
    most = 0
    for inside in range(at, end):  # A bound, which becomes vector instructions.
        most += (data[np.uint64(inside)] == ord(" ")) | (data[np.uint64(inside)] >= 0xE0)
    words = 0
    for inside in range(at + 1, end * (most >= _PROSE_WORDS)):
        byte = data[inside]
        if byte == ord("=") or byte == ord(";"):
            words = 0
        elif (data[inside - 1] == ord(" ") and is_word_byte(byte)) or byte >= 0xE0:
            words += 1
        if words >= _PROSE_WORDS:
            return True
    return False


@step
def _read_value(data: bytes, at: int, end: int) -> tuple[int, int]:
    """The start and end of the value after an attribute's name. Both are `at` without one."""
    start = at
    while start < end and data[start] <= ord(" "):
        start += 1
    if start == end or data[start] != ord("="):
        return at, at
    start += 1
    while start < end and data[start] <= ord(" "):
        start += 1
    if start < end and (data[start] == ord('"') or data[start] == ord("'")):
        return start + 1, find(data, start + 1, end, data[start])
    stop = start
    while stop < end and data[stop] > ord(" "):
        stop += 1
    return start, stop


@step
def read_attributes(
    data: bytes, at: int, end: int, text: Scratch, sheet: Scratch
) -> tuple[int, int, int]:
    """The style that a tag sets, and the start and end of its link, from its name to its end.

    In `[color=red]`, the name is an attribute too.
    """
    tag = read_name(data, at, end, LOWER_CASE)[0]
    style, inline = style_of(sheet, selector(0, tag)), 0
    link_start = link_end = first = at
    while at < end:
        name, after = read_name(data, at, end, LOWER_CASE)
        kind = look_up(_ATTRIBUTES, name) if at == first or data[at - 1] != ord("-") else 0
        start, stop = _read_value(data, after, end) if name else (at, at)
        if kind == _HIDDEN and at > first:
            style |= GONE
        elif kind == _LINK and link_start == link_end:
            link_start, link_end = start, stop
        elif kind == _STYLE:
            inline = cascade(read_declarations(text, 0, normalise(data, start, stop, text)), inline)
        elif kind and start < stop and (kind != _SIZE or at == first or tag == _FONT):
            size = normalise(data, start, stop, text)
            style = cascade(style, _read_attribute(kind, text, size, sheet, at == first))
        at = stop + 1
    return cascade(style, inline), link_start, link_end


@step
def _read_attribute(kind: int, text: Scratch, size: int, sheet: Scratch, is_name: bool) -> int:
    if kind in (_INK, _PAPER):
        return read_property(COLOUR if kind == _INK else BACKGROUND, text, 0, size)
    if kind == _PICTURE:
        return on_picture()
    if kind == _SIZE:  # HTML's size 1 can be read. Forums take it for a pixel or a hundredth.
        number, after = read_number(text, 0, size)
        return setting(TINY, TINY * (after <= size and 0 <= number <= is_name))
    style = at = 0
    while at < size and len(sheet) > 0:
        name, at = read_word(text, at, size)
        key = selector(ord(".") if kind == _CLASS else ord("#"), name)
        style, at = cascade(style, style_of(sheet, key)), at + 1
    return style
