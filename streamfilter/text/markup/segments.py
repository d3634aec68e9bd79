"""Divides a text that has tags into segments: text that is shown, text that is hidden, and markup.

A segment is an int64 that holds its first byte, its end and its kind.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Scratch
from streamfilter.text.markup.elements import close_element, open_element
from streamfilter.text.markup.names import LOWER_CASE, find, is_word_byte, key_of, read_name
from streamfilter.text.markup.styles import PAGE, hides, normalise, read_sheet
from streamfilter.text.markup.tags import (
    BLOCK,
    RAW,
    UNSHOWN,
    VOID,
    find_close,
    holds_prose,
    is_tag,
    read_attributes,
    traits_of,
)

# Text of two kinds, then markup that does not part words and markup that does.
SHOWN, HIDDEN, INLINE, BREAK = range(4)
OPENERS = "<[{"

_IS_OPENER = np.isin(np.arange(256), list(OPENERS.encode()))
_STYLE = key_of("style")
_LONGEST_LINK = 500
_SHEET_UNREAD = -1


@inlined
def is_opener(byte: int) -> bool:
    return byte == ord("<") or byte | LOWER_CASE == ord("{")


@inlined
def unpack(segment: int) -> tuple[int, int, int]:
    """A segment's start, end and kind."""
    return segment >> 33, segment >> 2 & 0x7FFFFFFF, segment & 3


@step
def _add(segments: Scratch, count: int, start: int, end: int, kind: int) -> int:
    segments[count] = start << 33 | end << 2 | kind
    return count + (start < end)


@step
def divide(data: bytes, first: int, end: int, segments: Scratch, scratch: Scratch) -> int:
    """Write the segments of `data[first:end]`, and return their number."""
    room = end - first + 16
    elements, text = scratch[:room], scratch[room : 2 * room]
    sheet = scratch[2 * room : 2 * room + room // 2]
    count = _walk(data, first, end, segments, elements, text, sheet[:0])
    if count == _SHEET_UNREAD:  # A style sheet holds for what comes before it too.
        for slot in range(len(sheet)):
            sheet[slot] = 0
        _read_sheets(data, first, end, text, sheet)
        count = _walk(data, first, end, segments, elements, text, sheet)
    return count


@step
def _read_sheets(data: bytes, at: int, end: int, text: Scratch, sheet: Scratch) -> None:
    while at < end:
        name, at = read_name(data, find(data, at, end, ord("<")) + 1, end, LOWER_CASE)
        if name == _STYLE:
            start = min(find(data, at, end, ord(">")) + 1, end)
            at = _find_closing_tag(data, start, end, name)
            read_sheet(text, normalise(data, start, at, text), sheet)


@step
def _find_closing_tag(data: bytes, at: int, end: int, name: int) -> int:
    while True:
        at = find(data, at, end, ord("<"))
        if at + 2 >= end:
            return end
        if data[at + 1] == ord("/") and read_name(data, at + 2, end, LOWER_CASE)[0] == name:
            return at
        at += 1


@inlined
def _find_opener(data: bytes, at: int, end: int) -> int:
    while at < end and not _IS_OPENER[data[np.uint64(at)]]:
        at += 1
    return at


@step
def _walk(
    data: bytes,
    at: int,
    end: int,
    segments: Scratch,
    elements: Scratch,
    text: Scratch,
    sheet: Scratch,
) -> int:
    count = depth = 0
    elements[0] = PAGE
    written = unquoted_until = at
    in_word = False
    while at < end:
        if not is_opener(data[at]):
            at = _find_opener(data, at, end)
            in_word = is_word_byte(data[at - 1])
            continue
        kind = HIDDEN if hides(elements[depth]) else SHOWN
        before = _add(segments, count, written, at, kind)
        added, after = _add_comment(data, at, end, segments, before)
        if not after:
            added, after = _add_labelled_link(data, at, end, in_word, kind, segments, before)
        if after:
            count, at, written = added, after, after
            continue
        close, is_closed = find_close(data, at, end, at >= unquoted_until)
        if not is_closed:
            unquoted_until = max(unquoted_until, close)
            close, is_closed = find_close(data, at, end, False)
        if not (is_closed and is_tag(data, at, close, end, in_word)):
            unquoted_until = max(unquoted_until, close)  # So quotes are not searched again.
            at, in_word = at + 1, False
            continue
        count, depth, raw = _add_tag(
            data, at, close, in_word, segments, before, elements, depth, text, sheet
        )
        if raw == _STYLE and len(sheet) == 0:
            return _SHEET_UNREAD
        in_word &= unpack(segments[count - 1])[2] == INLINE
        written = close + 1
        at = _find_closing_tag(data, written, end, raw) if raw else written
    return _add(segments, count, written, end, HIDDEN if hides(elements[depth]) else SHOWN)


@step
def _add_tag(
    data: bytes,
    at: int,
    close: int,
    in_word: bool,
    segments: Scratch,
    count: int,
    elements: Scratch,
    depth: int,
    text: Scratch,
    sheet: Scratch,
) -> tuple[int, int, int]:
    """Returns the new count and depth, and the tag's name if raw text follows it."""
    is_closing = data[at + 1] == ord("/")
    name = read_name(data, at + 1 + is_closing, close, LOWER_CASE)[0]
    traits = traits_of(name) & (-1 if data[at] == ord("<") else BLOCK)
    link = link_end = at
    if is_closing:
        inner = depth
        depth = close_element(elements, depth, name, traits)
    else:
        style, link, link_end = read_attributes(data, at + 1, close, text, sheet)
        inner = open_element(elements, depth, name, traits, style)
        depth = inner - (traits & VOID != 0)
    is_shown = not hides(elements[inner])
    kind = BREAK if traits & BLOCK and (is_shown or traits & UNSHOWN) else INLINE
    aside, aside_end = link, link_end
    if link < link_end and is_shown and (kind == BREAK or not in_word):
        count = _add(segments, _add(segments, count, at, link, BREAK), link, link_end, SHOWN)
        kind, aside_end = BREAK, aside
    if holds_prose(data, at, close):
        aside, aside_end = at + 1, close
    count = _add(segments, _add(segments, count, aside, aside_end, HIDDEN), at, close + 1, kind)
    return count, depth, name if traits & RAW and not is_closing else 0


@step
def _add_comment(data: bytes, at: int, end: int, segments: Scratch, count: int) -> tuple[int, int]:
    """The new count and the end of `<!-- -->`, `<!name>` or `<?name>`, or zero if it is none."""
    if data[at] != ord("<") or at + 3 >= end or data[at + 1] not in (ord("!"), ord("?")):
        return count, 0
    if data[at + 1] == ord("!") and data[at + 2] == data[at + 3] == ord("-"):
        close = find(data, at + 4, end, ord(">"))
        while close < end and not data[close - 1] == data[close - 2] == ord("-"):
            close = find(data, close + 1, end, ord(">"))
        count = _add(segments, count, at + 4, close - 2 * (close < end), HIDDEN)
    else:
        close, is_closed = find_close(data, at, end, False)
        if not is_closed:
            return count, 0
        count = _add(segments, count, at + 2, close, HIDDEN)
    after = min(close + 1, end)
    return _add(segments, count, at, after, INLINE), after


@step
def _add_labelled_link(
    data: bytes, at: int, end: int, in_word: bool, kind: int, segments: Scratch, count: int
) -> tuple[int, int]:
    """The same for `[label](link)`, `<link|label>` or `[[link|label]]` as a part of a word."""
    doubled = int(at + 1 < end and data[at + 1] == data[at])
    close, is_closed = find_close(data, at + doubled, min(end, at + _LONGEST_LINK), False)
    if not is_closed:
        return count, 0
    label = at + doubled + 1
    if data[at] == ord("[") and not doubled and close + 1 < end and data[close + 1] == ord("("):
        limit = min(end, close + _LONGEST_LINK)
        label_end, link, link_end = close, close + 2, find(data, close + 2, limit, ord(")"))
        after = link_end + 1 if link_end < limit else 0
        in_word |= label == label_end
    else:
        bar = find(data, label, close, ord("|"))
        is_piped = bar < close and find(data, label, close, ord(" ")) == close
        after = min(close + 1 + doubled, end) if is_piped else 0
        link, link_end, label, label_end = label, bar, bar + 1, close
        if find(data, label, label_end, ord("/")) < label_end:
            link, link_end, label, label_end = label, label_end, link, link_end
    if not (after and (in_word or (after < end and is_word_byte(data[after])))):
        return count, 0
    count = _add(segments, _add(segments, count, at, at + 1, INLINE), label, label_end, kind)
    return _add(segments, count, link, link_end, HIDDEN), after
