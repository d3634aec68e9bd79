"""Features of a batch of texts, and where in a text each one stands."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamfilter.text.families import FAMILY_SHIFT, Family

TOKENIZER_VERSION: int = 1
MAX_FEATURES = 10_000


class Features(NamedTuple):
    """Text `i` has the distinct features `hashes[offsets[i] : offsets[i + 1]]`."""

    hashes: NDArray[np.uint64]
    offsets: NDArray[np.int64]


class Span(NamedTuple):
    """A feature, and the characters of the original text where it first occurs."""

    hash: int
    start: int
    end: int


@lru_cache(1 << 16)
def _hash(family: int, key: str) -> int:
    digest = blake2b(key.encode(errors="replace"), digest_size=7).digest()
    return int(family) << FAMILY_SHIFT | int.from_bytes(digest)


def _features(text: str, tokenizer: str) -> Iterator[tuple[int, int, int]]:
    if tokenizer == "words":
        for match in re.finditer(r"[A-Za-z']+", text):
            yield _hash(Family.WORD, match[0].lower()), *match.span()
        return
    previous, previous_start = "", 0
    for match in re.finditer(r"\d+|[^\W\d_\u0e00-\u0eff\u3000-\u9fff]+|\S", text):
        token, (start, end) = match[0].casefold(), match.span()
        yield _hash(Family.WORD if token.isalnum() else Family.SYMBOL, token), start, end
        if token.isdigit():
            token = f"#{len(token)}"
            yield _hash(Family.DIGITS, token), start, end
        elif len(token) > 5:
            yield _hash(Family.PREFIX, token[:5]), start, start + 5
        if previous:
            yield _hash(Family.PAIR, f"{previous} {token}"), previous_start, end
        previous, previous_start = token, start
    if previous:
        yield _hash(Family.LENGTH, str((len(text) ** 2).bit_length())), 0, len(text)


def locate(text: str, tokenizer: str = "default") -> list[Span]:
    """The features of one text, each with the place where it first occurs."""
    first: dict[int, Span] = {}
    for found in _features(text, tokenizer):
        if found[0] not in first:
            first[found[0]] = Span(*found)
    return list(first.values())


def tokenize(texts: Sequence[bytes], tokenizer: str = "default") -> Features:
    """The distinct features of each UTF-8 text."""
    hashes: list[int] = []
    offsets = [0]
    for text in texts:
        hashes += dict.fromkeys(f[0] for f in _features(text.decode(errors="replace"), tokenizer))
        offsets.append(len(hashes))
    return Features(np.array(hashes, np.uint64), np.array(offsets, np.int64))


def describe(text: str, span: Span) -> str:
    """A feature as a reader would name it."""
    if span.hash >> FAMILY_SHIFT == Family.LENGTH:
        return "[length]"
    return text[span.start : span.end]
