"""How much each new example counts under the length-aware model."""

import numpy as np

from streamfilter.model.arrays import Hashes, Integers
from streamfilter.model.counts import CountTable

STATE = ("recent",)
"""Names of the running integers that `learn` keeps between calls. They start at 0."""


def learn(
    table: CountTable,
    hashes: Hashes,
    offsets: Integers,
    labels: Integers,
    examples: Integers,
    state: Integers,
    smoothing: float | None,
) -> Integers:
    """Weigh each example in turn and add it to the table. Returns the weights."""
    weights = np.ones(len(labels), np.int64)
    lengths = np.diff(offsets)
    table.add(hashes, np.repeat(labels, lengths), np.repeat(weights, lengths))
    return weights
