"""Features of a batch of texts, and where in a text each one stands."""

import re
import secrets
from collections.abc import Sequence
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from streamfilter.text.cells import PLACE_END
from streamfilter.text.disguises.traces import DISGUISE_NAMES
from streamfilter.text.families import FAMILY_SHIFT, Family, as_visible
from streamfilter.text.hashing import feature_hash
from streamfilter.text.kernel import Workspace, run
from streamfilter.text.watching import KEY, NOTHING, Filter, Hits

TOKENIZER_VERSION: int = 2
MAX_FEATURES = 10_000

_WORDS_ONLY = {"default": False, "words": True}
_SEED = secrets.randbits(63)
_SURROGATES = re.compile("[\ud800-\udfff]")
# Workspaces of these sizes are kept between calls. A longer text gets one of its own.
_USUAL_CAPACITY, _MAIL_CAPACITY = 1 << 16, 1 << 18
_idle_workspaces: list[Workspace] = []
_NO_HITS = np.zeros((1, 4), np.int64)  # Never written to.

_DISGUISES = {feature_hash(Family.DISGUISE, kind): name for kind, name in enumerate(DISGUISE_NAMES)}


class Features(NamedTuple):
    """Text `i` has the distinct features `hashes[offsets[i] : offsets[i + 1]]`."""

    hashes: NDArray[np.uint64]
    offsets: NDArray[np.int64]


class Watched(NamedTuple):
    """`Features`, and a row for each hit on what was watched for. See `watching`."""

    hashes: NDArray[np.uint64]
    offsets: NDArray[np.int64]
    hits: Hits


class Span(NamedTuple):
    """A feature, and the characters of the original text where it first occurs."""

    hash: int
    start: int
    end: int


@overload
def tokenize(texts: Sequence[bytes], tokenizer: str = ..., watch: None = ...) -> Features: ...
@overload
def tokenize(texts: Sequence[bytes], tokenizer: str = ..., *, watch: Filter) -> Watched: ...
@overload
def tokenize(
    texts: Sequence[bytes], tokenizer: str = ..., watch: Filter | None = ...
) -> Features | Watched: ...
def tokenize(
    texts: Sequence[bytes], tokenizer: str = "default", watch: Filter | None = None
) -> Features | Watched:
    """The distinct features of each UTF-8 text, in an order that depends only on the text.

    With `watch`, which a `RuleSet` provides, also the hosts and phrases that it asks for.
    """
    words_only = _is_words(tokenizer)
    if watch is None:
        return _tokenize(texts, words_only, NOTHING, _NO_HITS)
    room = 4 * len(texts) + 64
    while True:
        hits = np.empty((1 + room, 4), np.int64)
        hits[0] = 0
        features = _tokenize(texts, words_only, watch, hits)
        if hits[0, KEY] <= room:
            return Watched(*features, hits[1 : 1 + hits[0, KEY]])
        room = int(hits[0, KEY])


def _tokenize(texts: Sequence[bytes], words_only: bool, watched: Filter, hits: Hits) -> Features:
    data = b"".join(texts)
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    offsets = np.zeros(len(texts) + 1, np.int64)
    try:
        usual = _idle_workspaces.pop()
    except IndexError:
        usual = Workspace(_USUAL_CAPACITY)
    space, parts, done, at = usual, [], 0, 0
    while True:
        done, at, filled, _ = run(
            data, lengths, done, at, words_only, _SEED, *space.arrays, offsets, watched, hits
        )
        parts.append(space.out[:filled].copy())
        if done == len(texts):
            break
        if lengths[done] > space.capacity:
            space = Workspace(max(int(lengths.max()), _MAIL_CAPACITY))
            usual = space if space.capacity == _MAIL_CAPACITY else usual
    _idle_workspaces.append(usual)
    return Features(parts[0] if len(parts) == 1 else np.concatenate(parts), offsets)


class OneText:
    """`tokenize` for one text after another, each time into the same arrays."""

    LONGEST = 4096
    """In bytes."""

    def __init__(self) -> None:
        space, self._length = Workspace(self.LONGEST), np.zeros(1, np.int64)
        self._out, self.offsets = space.out, np.zeros(2, np.int64)
        self._rest = _SEED, *space.arrays, self.offsets, NOTHING, _NO_HITS

    def hashes(self, text: bytes, tokenizer: str) -> NDArray[np.uint64]:
        self._length[0] = len(text)
        return self._out[: run(text, self._length, 0, 0, _WORDS_ONLY[tokenizer], *self._rest)[2]]


def locate(text: str, tokenizer: str = "default") -> list[Span]:
    """The features that `tokenize` gives for a text, each with the place it first occurs."""
    data = _SURROGATES.sub("\ufffd", text).encode()
    space = Workspace(len(data))
    lengths, offsets = np.array([len(data)], np.int64), np.zeros(2, np.int64)
    rest = offsets, NOTHING, _NO_HITS
    *_, filled, count = run(data, lengths, 0, 0, _is_words(tokenizer), _SEED, *space.arrays, *rest)
    _, firsts = np.unique(space.found["hash"][:count], return_index=True)
    found = space.found[np.sort(firsts)]

    first, last = space.places[found["start"]], space.places[found["end"] - 1]
    starts = np.minimum(first >> 32, last >> 32)  # Reversed text runs from last to first.
    ends = np.maximum(first & PLACE_END, last & PLACE_END)
    characters = np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80)
    starts, ends = characters.searchsorted(starts), characters.searchsorted(ends)
    return list(map(Span, space.out[:filled].tolist(), starts.tolist(), ends.tolist()))


def describe(text: str, span: Span) -> str:
    """The words as they stood in the message, or in brackets what else the feature is."""
    words = text[span.start : span.end]
    match span.hash >> FAMILY_SHIFT:
        case Family.HIDDEN:
            visible = span._replace(hash=int(as_visible(np.uint64(span.hash))))
            return f"[hidden: {describe(text, visible)}]"
        case Family.HOST:
            return f"[link to {words}]"
        case Family.PHONE:
            return f"[number to call {words}]"
        case Family.GRAM:
            return f"…{words}…"
        case Family.CASED:
            return f"[capitals in {words}]"
        case Family.EDGE:
            return f"[{words} first or last]"
        case Family.DIGITS:
            return f"[a number as long as {words}]"
        case Family.LENGTH:
            return "[message length]"
        case Family.SHAPE:
            return "[share of accented letters]"
        case Family.DISGUISE:
            return f"[{_DISGUISES[span.hash]}]"
    return words


def _is_words(tokenizer: str) -> bool:
    try:
        return _WORDS_ONLY[tokenizer]
    except KeyError:
        raise ValueError(f"unknown tokenizer {tokenizer!r}: use default or words") from None
