"""The one compiled function, which runs every stage over a batch, and the memory it works in."""

import numpy as np
from numpy.typing import NDArray

from streamfilter.kernels.jit import bare_kernel, inlined
from streamfilter.text.arrays import OCCURRENCE, TOKEN, Cells, Occurrences, Places, Scratch, Tokens
from streamfilter.text.contacts.hosts import find_hosts
from streamfilter.text.contacts.phones import find_phones
from streamfilter.text.decoding import (
    MAY_HAVE_TAGS,
    PLAIN_CELLS,
    decode,
    decode_segments,
    decode_words,
    finish,
)
from streamfilter.text.disguises.repair import remove_markup, repair
from streamfilter.text.disguises.traces import HIDDEN_TEXT
from streamfilter.text.families import Family
from streamfilter.text.features import find_features, find_words, most_occurrences
from streamfilter.text.hashing import copy_distinct, emit, empty_slots
from streamfilter.text.markup.segments import HIDDEN, SHOWN, divide
from streamfilter.text.survey import (
    MAY_BE_MARKUP,
    MAY_HAVE_CODES,
    MAY_HAVE_HOST,
    MAY_HAVE_PHONE,
    survey,
)
from streamfilter.text.tokens import split
from streamfilter.text.watching import CONCEALED, KEY, TEXT, Filter, Hits, note_phrases


class Workspace:
    """Room for texts of up to `capacity` bytes each. Only the pages in use take up memory."""

    def __init__(self, capacity: int) -> None:
        occurrences = 2 * most_occurrences(capacity)  # Of shown text, then of hidden text.
        self.capacity = capacity
        self.cells = np.empty(2 * capacity, np.int64)
        self.places = np.empty(2 * capacity, np.int64)
        self.tokens = np.empty(capacity + 2, TOKEN)
        self.scratch = np.empty(4 * capacity + 1040, np.int64)  # Segments, then `Scratch`.
        self.found = np.empty(occurrences, OCCURRENCE)
        self.slots = empty_slots(occurrences)
        self.out = np.empty(occurrences, np.uint64)
        self.arrays = (
            PLAIN_CELLS,
            self.cells,
            self.places,
            self.tokens,
            self.scratch,
            self.found,
            self.slots,
            self.out,
        )


@bare_kernel
def run(
    data: bytes,
    lengths: NDArray[np.int64],
    first: int,
    at: int,
    words_only: bool,
    seed: int,
    plain: Cells,
    cells: Cells,
    places: Places,
    tokens: Tokens,
    scratch: Scratch,
    found: Occurrences,
    slots: NDArray[np.uint64],
    out: NDArray[np.uint64],
    offsets: NDArray[np.int64],
    watched: Filter,
    hits: Hits,
) -> tuple[int, int, int, int]:
    """Tokenize from text `first`, which starts at `data[at]`, until one does not fit.

    Returns that text's number and start, how much of `out` is filled, and how many occurrences
    the last text left in `found`.
    """
    filled = count = shown = 0
    for text in range(first, len(lengths)):
        end = at + lengths[text]
        if 2 * (end - at) > len(cells):
            return text, at, filled, count
        hit_count = hits[0, KEY]
        if len(watched) > 0:
            hits[0, TEXT] = text
        if len(watched) > 0 or not words_only:
            shown, count = _read(
                data, at, end, plain, cells, places, tokens, scratch, watched, hits, found
            )
        if words_only:
            size = decode_words(data, at, end, cells, places)
            shown = count = find_words(tokens, split(cells, size, tokens), found)
        if filled + count > len(out):
            if len(watched) > 0:
                hits[0, KEY] = hit_count
            return text, at, filled, count
        distinct = copy_distinct(found, shown, count, slots, seed, out[filled:])
        offsets[text + 1] = offsets[text] + distinct
        filled += distinct
        at = end
    return len(lengths), at, filled, count


@inlined
def _read(
    data: bytes,
    at: int,
    end: int,
    plain: Cells,
    cells: Cells,
    places: Places,
    tokens: Tokens,
    scratch: Scratch,
    watched: Filter,
    hits: Hits,
    found: Occurrences,
) -> tuple[int, int]:
    """Find the features of a text. Returns how many are of its shown part, and how many in all."""
    segments = scratch[:0]
    size, seen = decode(data, at, end, plain, cells, places, 0, True)
    if size == MAY_HAVE_TAGS:
        segments, scratch = scratch[: end - at + 16], scratch[end - at + 16 :]
        segments = segments[: divide(data, at, end, segments, scratch)]
        size, seen = decode_segments(data, segments, SHOWN, plain, cells, places)
    size = finish(data, cells, places, size, seen)
    shown = _read_cells(cells, places, size, True, tokens, scratch, watched, hits, found)
    if len(segments) == 0:
        return shown, shown

    cells, places, rest = cells[size:], places[size:], found[shown + 1 :]
    hidden_size, seen = decode_segments(data, segments, HIDDEN, plain, cells, places)
    hidden_size = finish(data, cells, places, hidden_size, seen)
    hidden = _read_cells(cells, places, hidden_size, False, tokens, scratch, watched, hits, rest)
    if hidden == 0:
        return shown, shown
    for index in range(hidden):
        rest[index]["start"] += size
        rest[index]["end"] += size
    kind = np.uint64(HIDDEN_TEXT)
    shown = emit(found, shown, Family.DISGUISE.value, kind, rest[0]["start"], rest[0]["end"])
    return shown, shown + hidden


@inlined
def _read_cells(
    cells: Cells,
    places: Places,
    size: int,
    is_shown: bool,
    tokens: Tokens,
    scratch: Scratch,
    watched: Filter,
    hits: Hits,
    found: Occurrences,
) -> int:
    """Find the features of decoded text, and return their number."""
    token_count = split(cells, size, tokens)
    hints = survey(tokens, token_count, scratch)
    written = token_count
    if len(watched) > 0:  # A phrase counts as it is written, and again as it is repaired.
        hits[0, CONCEALED] = not is_shown
        note_phrases(watched, hits, tokens, token_count, scratch)
    if hints & (MAY_BE_MARKUP | MAY_HAVE_CODES):
        size, token_count = remove_markup(cells, places, size, tokens, token_count, hints, found)
        hints = survey(tokens, token_count, scratch) if token_count != written else hints
    count = 0
    if hints & MAY_HAVE_HOST:
        count = find_hosts(cells, size, tokens, token_count, scratch, watched, hits, found)
    if hints & MAY_HAVE_PHONE:
        count = find_phones(cells, tokens, token_count, found, count)
    size, token_count, changed = repair(
        cells, places, size, tokens, token_count, hints, found, count
    )
    if len(watched) > 0 and (changed or token_count != written):
        note_phrases(watched, hits, tokens, token_count, scratch)
    return find_features(cells, size, tokens, token_count, hints, is_shown, found, count)
