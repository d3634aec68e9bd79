"""Looks for given hosts and phrases while a text is tokenized, so that rules need no second pass.

Each host and each run of words has a 64-bit *key*. The keys that are wanted are in a Bloom filter,
so a *hit* is now and then one that nobody asked for, and the caller looks each up exactly.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Scratch, Tokens
from streamfilter.text.cells import ALPHANUMERIC
from streamfilter.text.hashing import combine

Filter: TypeAlias = NDArray[np.int64]
"""A power of two of words, with three bits of one word set for each key. Empty if not in use."""
Hits: TypeAlias = NDArray[np.int64]
"""A row for each hit. Row 0 has, in place of a key, the number of hits, which may not all fit."""

KEY, TEXT, PLACE, CONCEALED = range(4)
"""PLACE is where a host ends, or the negative of a phrase's length. CONCEALED is whether the hit
is in hidden text, or a disguised host."""

EVERYTHING: Filter = np.full(1, -1)
"""Gives every host and its suffixes, and every run of words from the first."""
NOTHING: Filter = np.empty(0, np.int64)

GOES_ON = 0x15 << 58 | 0x2B << 52 | 0x0D << 46
"""Turns the key of two words or more into one that says that a wanted phrase starts with them."""

_HOST, _PHRASE = np.uint64(1), np.uint64(2)


@inlined
def _key(state: np.uint64, kind: np.uint64) -> int:
    return int(np.int64(combine(state, kind)))


@inlined
def word_and_bits(key: Any, words: int) -> tuple[Any, Any]:
    """Where a key is in a filter of so many words. Takes an array of keys as well."""
    bits = 1 << (key >> 58 & 63) | 1 << (key >> 52 & 63) | 1 << (key >> 46 & 63)
    return key >> 22 & (words - 1), bits


@inlined
def _holds(watched: Filter, key: int) -> bool:
    word, bits = word_and_bits(key, len(watched))
    return bool(watched[np.uint64(word)] & bits == bits)


@step
def _note(hits: Hits, key: int, place: int, is_disguised: bool) -> None:
    hits[0, KEY] += 1
    row = hits[0, KEY]
    if row < len(hits):
        hits[row, KEY], hits[row, TEXT], hits[row, PLACE] = key, hits[0, TEXT], place
        hits[row, CONCEALED] = hits[0, CONCEALED] | is_disguised


@step
def note_host(watched: Filter, hits: Hits, state: np.uint64, end: int, is_disguised: bool) -> None:
    """Note a host or a suffix of one, if it is wanted."""
    if len(watched) > 0 and _holds(watched, _key(state, _HOST)):
        _note(hits, _key(state, _HOST), end, is_disguised)


@step
def note_phrases(
    watched: Filter, hits: Hits, tokens: Tokens, token_count: int, words: Scratch
) -> None:
    """Note each run of words that is wanted. Symbols between words do not count."""
    count = 0
    for index in range(token_count):
        token = tokens[np.uint64(index)]
        words[np.uint64(count)] = np.int64(token["hash"])
        count += token["bits"] & ALPHANUMERIC != 0
    for first in range(min(count, 1) if len(watched) == 1 else count):
        state = np.uint64(words[np.uint64(first)])
        if _holds(watched, _key(state, _PHRASE)):
            _note(hits, _key(state, _PHRASE), -1, False)
        for last in range(first + 1, count):
            state = combine(state, np.uint64(words[np.uint64(last)]))
            key = _key(state, _PHRASE)
            if _holds(watched, key):
                _note(hits, key, first - last - 1, False)
            if not _holds(watched, key ^ GOES_ON):
                break
