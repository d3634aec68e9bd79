"""Finds the hosts of links and mail addresses, however they are written.

A *label* is one of the names between a host's dots. A host's *site* is the part that somebody
registered: its last two labels, or three as in `example.co.uk`. Hosts are read before look-alike
letters and leetspeak are undone, since `paypa1.com` is not `paypal.com`.
"""

from pathlib import Path

import numpy as np

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Cells, Occurrences, Scratch, Tokens
from streamfilter.text.cells import (
    ACCENTS,
    ALPHANUMERIC,
    BASE,
    DIGIT,
    DISGUISES,
    GLYPH,
    KINDS,
    LATIN,
    LETTER,
)
from streamfilter.text.characters import cell_of
from streamfilter.text.contacts.punycode import ROOM, decode_label, is_punycode
from streamfilter.text.families import Family
from streamfilter.text.hashing import combine, emit, hash_cells
from streamfilter.text.markup.names import extend_key, key_of, look_up, name_table
from streamfilter.text.survey import COMMON_DOMAINS, DOT, HOST_WORD, flags_of
from streamfilter.text.watching import Filter, Hits, note_host

_TOP_LEVEL, _COMMON, _SECOND_LEVEL, _WWW = 1, 2, 4, 8
_LISTED = (Path(__file__).parents[1] / "data" / "top_level_domains.txt").read_text("utf-8").split()
_LABELS = name_table(
    {
        " ".join(_LISTED): _TOP_LEVEL,
        COMMON_DOMAINS: _COMMON,
        "ac co com edu go gob gov ltd me mil ne net nic or org plc sch web": _SECOND_LEVEL,
        "www": _WWW,
    },
    lambda letter: ord(letter) if letter.isascii() else cell_of(ord(letter)) & BASE,
)
_DOT_WORD, _CO = key_of("dot"), key_of("co")
_OPENING, _CLOSING = tuple(b"[({<"), tuple(b"])}>")
_WIDE_DOT = ord("。")
_LONGEST_LABEL = 63
_LONGEST_USER = 64


@step
def find_hosts(
    cells: Cells,
    size: int,
    tokens: Tokens,
    token_count: int,
    scratch: Scratch,
    watched: Filter,
    hits: Hits,
    found: Occurrences,
) -> int:
    """Emit each host's site, and the host too where it says more. Returns their number."""
    count = done = path_end = 0
    labels = scratch[ROOM:]
    for index in range(1, token_count - 1):
        if not flags_of(tokens, index) & DOT or tokens[index]["start"] < done:
            continue
        is_named = (flags_of(tokens, index - 1) | flags_of(tokens, index + 1)) & HOST_WORD
        is_spaced = tokens[index]["end"] != tokens[index + 1]["start"]
        if is_spaced and not (is_named or tokens[index]["bits"] & LETTER):
            continue
        before = index - 1 - (index > 1 and tokens[index - 1]["bits"] & ALPHANUMERIC == 0)
        start = _label_start(cells, done, tokens[before]["end"])
        label_count = _read_labels(cells, size, start, labels)
        if label_count < 2:
            continue
        done = labels[2 * label_count - 1]
        if _is_host(cells, size, labels, label_count, start < path_end):
            count = _emit_host(cells, labels, label_count, scratch, watched, hits, found, count)
            if done >= path_end and _has_path(cells, size, done):
                path_end = done
                while path_end < size and cells[path_end] & KINDS & ~GLYPH:
                    path_end += 1
    return count


@inlined
def _base(cells: Cells, size: int, at: int) -> int:
    return int(cells[at] & BASE) if 0 <= at < size else 0


@inlined
def _has_path(cells: Cells, size: int, end: int) -> bool:
    after = _base(cells, size, end)
    is_port = after == ord(":") and end + 1 < size and cells[end + 1] & DIGIT != 0
    return is_port or after == ord("/")


@inlined
def _is_in_label(cell: int, kinds: int) -> bool:
    return cell & kinds != 0 or cell & BASE == ord("-") or cell & BASE == ord("_")


@step
def _label_start(cells: Cells, earliest: int, end: int) -> int:
    """Text without spaces runs up to a link, so glyphs and letters mix only after a scheme."""
    at = plain = end
    kinds = DIGIT | (GLYPH if cells[end - 1] & GLYPH else LETTER)
    while at > earliest and _is_in_label(cells[at - 1], ALPHANUMERIC):
        at -= 1
        plain -= plain == at + 1 and _is_in_label(cells[at], kinds)
    at = at if _follows_scheme(cells, at) else plain
    while at < end and not cells[at] & ALPHANUMERIC:
        at += 1
    return at


@step
def _label_end(cells: Cells, size: int, at: int, may_mix: bool) -> int:
    start = at
    kinds = ALPHANUMERIC if may_mix else DIGIT | (GLYPH if cells[at] & GLYPH else LETTER)
    while at < size and _is_in_label(cells[at], kinds):
        at += 1
    while at > start and not cells[at - 1] & ALPHANUMERIC:
        at -= 1
    return at


@step
def _key(cells: Cells, start: int, end: int) -> int:
    key = 0
    for at in range(start, min(end, start + _LONGEST_LABEL)):
        key = extend_key(key, cells[at] & BASE)
    return key


@step
def _read_dot(cells: Cells, size: int, at: int) -> tuple[int, bool]:
    """The label after `.`, `[.]`, ` dot ` and the like, or zero; and whether it is a full stop."""
    first = at
    at += _base(cells, size, at) == ord(" ")
    is_bracketed = _base(cells, size, at) in _OPENING
    at += is_bracketed
    base = _base(cells, size, at)
    is_word = at > first and at + 3 < size and _key(cells, at, at + 3) == _DOT_WORD
    if not (is_word or base == ord(".") or base == _WIDE_DOT):
        return 0, False
    at += 3 if is_word else 1
    if is_bracketed and _base(cells, size, at) not in _CLOSING:
        return 0, False
    is_parted = is_bracketed or _base(cells, size, at) == ord(" ")
    at += is_bracketed
    at += _base(cells, size, at) == ord(" ")
    if at >= size or not cells[at] & ALPHANUMERIC or (is_word and not is_parted):
        return 0, False
    if base == _WIDE_DOT and not (cells[at] & LATIN and cells[first - 1] & (LETTER | DIGIT)):
        return 0, False
    return at, at > first + 1 and not (is_bracketed or is_word)


@step
def _read_labels(cells: Cells, size: int, at: int, labels: Scratch) -> int:
    """Write the start and end of each label from `at`, and return their number."""
    if at >= size or not cells[at] & ALPHANUMERIC:
        return 0
    count = 0
    end = _label_end(cells, size, at, _follows_scheme(cells, at))
    while True:
        labels[2 * count], labels[2 * count + 1] = at, end
        count += 1
        key = _key(cells, at, end)
        at, is_full_stop = _read_dot(cells, size, end)
        if not at or (count > 1 and cells[at] & GLYPH and not cells[end - 1] & GLYPH):
            return count
        end = _label_end(cells, size, at, False)
        if is_full_stop and not look_up(_LABELS, key) & _WWW:
            is_country = count > 1 and key == _CO and end - at == 2
            if not (is_country or look_up(_LABELS, _key(cells, at, end)) & _COMMON):
                return count


@inlined
def _follows_scheme(cells: Cells, at: int) -> bool:
    return at > 1 and cells[at - 1] & BASE == ord("/") and cells[at - 2] & BASE == ord("/")


@inlined
def _traits(cells: Cells, labels: Scratch, number: int) -> int:
    return look_up(_LABELS, _key(cells, labels[2 * number], labels[2 * number + 1]))


@step
def _is_host(cells: Cells, size: int, labels: Scratch, count: int, in_path: bool) -> bool:
    """Whether dotted names are a host, and not a user, a file, a number or two sentences."""
    start, last, end = labels[0], labels[2 * count - 2], labels[2 * count - 1]
    follows_user = _base(cells, size, start - 1) == ord("@")
    has_scheme = _follows_scheme(cells, start)
    if _base(cells, size, end) == ord("@") or (has_scheme and _has_password(cells, size, end)):
        return False
    if cells[last] & DIGIT:
        return _is_address(cells, labels, count)
    if has_scheme:
        return True
    if in_path and not (follows_user or _base(cells, size, start - 1) == ord("=")):
        return False
    if _traits(cells, labels, count - 1) & _TOP_LEVEL or is_punycode(cells, last, end):
        return True
    has_path = _base(cells, size, end) == ord("/") and end - last > 1 and cells[start] & DIGIT == 0
    return has_path or (count > 2 and _traits(cells, labels, 0) & _WWW != 0)


@inlined
def _has_password(cells: Cells, size: int, end: int) -> bool:
    if _base(cells, size, end) == ord(":"):
        for at in range(end, min(end + _LONGEST_USER, size)):
            if cells[at] & BASE in (ord("@"), ord("/"), ord(" ")):
                return bool(cells[at] & BASE == ord("@"))
    return False


@step
def _is_address(cells: Cells, labels: Scratch, count: int) -> bool:
    """Whether the labels are the four numbers of an IP address."""
    for number in range(min(count, 4)):
        start, end = labels[2 * number], labels[2 * number + 1]
        if end - start > 3 or not cells[start] & cells[end - 1] & DIGIT:
            return False
    return count == 4


@step
def _emit_host(
    cells: Cells,
    labels: Scratch,
    label_count: int,
    scratch: Scratch,
    watched: Filter,
    hits: Hits,
    found: Occurrences,
    count: int,
) -> int:
    last, end = labels[2 * label_count - 2], labels[2 * label_count - 1]
    site = label_count - 2
    if cells[last] & DIGIT:
        site = 0
    elif site > 0 and end - last == 2 and _traits(cells, labels, site) & _SECOND_LEVEL:
        site -= 1
    whole = min(site, int(_traits(cells, labels, 0) & _WWW != 0))
    bits = 0
    for at in range(labels[0], end):
        bits |= cells[at]
    is_disguised = bits & DISGUISES != 0
    for number in range(1, label_count):
        dot = labels[2 * number - 1]
        is_disguised |= dot + 1 != labels[2 * number] or cells[dot] & BASE != ord(".")
    key = np.uint64(0)
    for number in range(label_count - 1, -1, -1):
        start, stop = labels[2 * number], labels[2 * number + 1]
        decoded = decode_label(cells, start, stop, scratch)
        if decoded:
            key = combine(key, hash_cells(scratch, 0, decoded, BASE | ACCENTS))
        else:
            key = combine(key, hash_cells(cells, start, stop, BASE | ACCENTS))
        if number in (site, whole):
            count = emit(found, count, Family.HOST.value, key, start, end)
        note_host(watched, hits, key, end, is_disguised)
    return count
