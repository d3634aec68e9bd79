"""Bernoulli naive Bayes, exactly: every example counts once, and every absent feature counts too.

P(present) = (count + a) / (examples + 2a)
"""

import math

import numpy as np

from streamfilter.kernels.jit import inlined, kernel
from streamfilter.model import sums
from streamfilter.model.arrays import Counts, Floats, Hashes, Integers, Records, Rows
from streamfilter.model.counts import TEXT_FAMILIES, CountTable, family_of, is_known
from streamfilter.model.encoding import Batch, Encoded, Labelled
from streamfilter.model.event_model import ABSENT, SEEN, TRAINED, Scores
from streamfilter.text import EVIDENCE

# scikit-learn's 1 drowns the many rare features of a small class.
SMOOTHING = 0.01

# Logarithms are looked up for counts below this, which nearly all are.
_TABULATED = 256


@inlined
def _log_odds(count: int, examples: int, smoothing: float) -> float:
    return math.log((count + smoothing) / (examples - count + smoothing))


@kernel
def _fit(
    spectrum: Integers, vocabulary: int, examples: Integers, smoothing: float
) -> tuple[Floats, Floats]:
    """Each label's score for a message with no features, and the table of log-odds.

    Features with equal counts add equal terms, so this never visits the vocabulary.
    """
    empty = np.zeros(len(examples))
    odds = np.zeros((_TABULATED, len(examples)))
    for label, n in enumerate(examples):
        unseen = vocabulary
        for count in range(1, min(n + 1, len(spectrum))):
            if spectrum[count, label]:
                empty[label] += spectrum[count, label] * math.log(n - count + smoothing)
                unseen -= spectrum[count, label]
        empty[label] += unseen * math.log(n + smoothing) - vocabulary * math.log(n + 2 * smoothing)
        empty[label] += math.log(n) if n else ABSENT
        for count in range(min(n + 1, _TABULATED)):
            odds[count, label] = _log_odds(count, n, smoothing)
    return empty, odds


@kernel
def _score(
    hashes: Hashes,
    rows: Rows,
    offsets: Integers,
    counts: Counts,
    examples: Integers,
    smoothing: float,
    empty: Floats,
    odds: Floats,
) -> tuple[Floats, Integers]:
    scores = np.empty((len(offsets) - 1, len(examples)))
    notes = np.full(len(offsets) - 1, TRAINED * (np.count_nonzero(examples) >= 2))
    for message in range(len(scores)):
        for label in range(len(examples)):
            scores[message, label] = empty[label]
        for i in range(offsets[message], offsets[message + 1]):
            if not is_known(counts, rows[i]):
                continue
            notes[message] |= SEEN * EVIDENCE[family_of(hashes[i])]
            for label in range(len(examples)):
                count = counts[rows[i], label]
                if count < _TABULATED:
                    scores[message, label] += odds[count, label]
                else:
                    scores[message, label] += _log_odds(count, examples[label], smoothing)
    return scores, notes


class Textbook:
    """The `EventModel` that equals scikit-learn's `BernoulliNB`. It has no tenants."""

    weighs = False

    def __init__(self, table: CountTable, smoothing: float | None) -> None:
        self._table = table
        self._smoothing = smoothing or SMOOTHING
        self._examples = sums.sum_features(np.zeros(1, np.uint64), sums.EXAMPLES, 1)
        self._fit: tuple[Integers, float, Floats, Floats] | None = None

    def _fitted(self) -> tuple[Integers, float, Floats, Floats]:
        if self._fit is None:
            table, smoothing = self._table, self._smoothing
            examples = table.counts[table.find(self._examples)][0]
            vocabulary = int(table.vocabulary[:TEXT_FAMILIES].sum())
            self._fit = examples, smoothing, *_fit(table.spectrum, vocabulary, examples, smoothing)
        return self._fit

    def score(self, messages: Encoded) -> Scores:
        return Scores(*self._score(messages.batch))

    def score_into(self, batch: Batch, scores: Floats, notes: Integers) -> bool:
        scores[:], notes[:] = self._score(batch)
        return False

    def _score(self, batch: Batch) -> tuple[Floats, Integers]:
        (hashes, offsets, _), table = batch, self._table
        return _score(hashes, table.find(hashes), offsets, table.counts, *self._fitted())

    def contributions(self, message: Encoded) -> Floats:
        apart = message._replace(offsets=np.arange(len(message.hashes) + 1))
        return self.score(apart).scores - self._fitted()[2]

    def part(self, message: Encoded) -> range:
        return range(0)

    def weigh(self, examples: Labelled, weights: Records, before: Records) -> None:
        weights["count"] = weights["fields"]
        self.count(examples, weights, 1)

    def count(self, examples: Labelled, weights: Records, sign: int) -> None:
        messages, labels, deltas = examples.messages, examples.labels, sign * weights["count"]
        lengths = np.diff(messages.offsets)
        self._table.add(messages.hashes, labels.repeat(lengths), deltas.repeat(lengths))
        self._table.add(self._examples.repeat(len(labels)), labels, deltas)
