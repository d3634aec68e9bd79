"""Marking the words of a message that weighed most in its verdict."""

import re
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from streamfilter.model.explanation import Explanation

_MOST_MARKS = 8
_WEAKEST = 0.25
"""As a share of the strongest word's weight."""
_MOST_EVIDENCE = 500

# Scripts that are written without spaces are marked a character at a time.
_UNSPACED = "\u0e00-\u0eff\u3000-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


class Piece(NamedTuple):
    """A stretch of a message's text, marked or not."""

    text: str
    label: str = ""
    """The label that it speaks for; empty if it is not marked."""


def pieces(field: str, text: str, why: "Explanation | None") -> list[Piece]:
    """The whole text, in order."""
    if not why or not why.rival:
        return [Piece(text)]
    by_character = [0.0] * len(text)
    for evidence in why.evidence[:_MOST_EVIDENCE]:
        words = evidence.text.strip("…")
        if evidence.field == field and words and (start := text.find(words)) >= 0:
            for place in range(start, start + len(words)):
                by_character[place] += evidence.weight / len(words)
    sums = [0.0, *accumulate(by_character)]
    weights = {word.span(): sums[word.end()] - sums[word.start()] for word in _WORD.finditer(text)}
    strongest = sorted(weights, key=lambda span: -abs(weights[span]))[:_MOST_MARKS]
    found, done = list[Piece](), 0
    for start, end in sorted(strongest):
        if abs(weight := weights[start, end]) > _WEAKEST * abs(weights[strongest[0]]):
            label = why.verdict.guess if weight > 0 else why.rival
            found += Piece(text[done:start]), Piece(text[start:end], label or "")
            done = end
    return [*found, Piece(text[done:])]
