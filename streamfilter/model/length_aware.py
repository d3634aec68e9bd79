"""The default event model: Bernoulli, with presence more likely in a longer message."""

import math

import numpy as np

from streamfilter.jit import kernel
from streamfilter.model.arrays import Counts, Flags, Floats, Hashes, Integers, Rows
from streamfilter.model.counts import TEXT_FAMILIES, CountTable, family_of, is_known
from streamfilter.text import EVIDENCE

SMOOTHING = 0.1


@kernel
def _score(
    hashes: Hashes,
    rows: Rows,
    offsets: Integers,
    counts: Counts,
    log_mass: Floats,
    smoothing: float,
    evidence: Flags,
) -> tuple[Floats, Flags]:
    scores = np.zeros((len(offsets) - 1, len(log_mass)))
    seen = np.zeros(len(offsets) - 1, np.bool_)
    for message in range(len(scores)):
        known = 0
        for i in range(offsets[message], offsets[message + 1]):
            if is_known(counts, rows[i]):
                known += 1
                seen[message] |= evidence[family_of(hashes[i])]
                for label in range(len(log_mass)):
                    scores[message, label] += (
                        math.log(counts[rows[i], label] + smoothing) - log_mass[label]
                    )
        for label in range(len(log_mass)):
            scores[message, label] /= 1.25 * math.sqrt(known + 1)
    return scores, seen


class LengthAware:
    """A scorer for the table as it is now."""

    def __init__(self, table: CountTable, examples: Integers, smoothing: float | None) -> None:
        self._table = table
        self._smoothing = smoothing or SMOOTHING
        vocabulary = max(1, table.vocabulary[:TEXT_FAMILIES].sum())
        mass = table.totals[:TEXT_FAMILIES].sum(axis=0) + self._smoothing * vocabulary
        self._log_mass = np.log(mass)
        self.prior: Floats = 0.2 * np.log(np.maximum(examples, 1))

    def score(self, hashes: Hashes, rows: Rows, offsets: Integers) -> tuple[Floats, Flags]:
        """Scores by message and label, the prior apart, and whether each message has evidence."""
        counts = self._table.counts
        return _score(hashes, rows, offsets, counts, self._log_mass, self._smoothing, EVIDENCE)

    def contributions(self, hashes: Hashes, rows: Rows) -> Floats:
        """What each feature of one message adds to each label's score."""
        alone = self.score(hashes, rows, np.arange(len(hashes) + 1))[0]
        known = int(self._table.counts[rows].any(axis=1).sum())
        return alone * math.sqrt(2 / (known + 1))
