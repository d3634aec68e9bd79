"""Categorical fields: P(value) = (count + 1) / (examples with the field + values seen).

A tenant's counts are added to the shared ones.
"""

import math

import numpy as np

from streamfilter.kernels.jit import kernel
from streamfilter.model import sums
from streamfilter.model.arrays import Counts, Flags, Floats, Integers, Rows
from streamfilter.model.counts import TEXT_FAMILIES, CountTable, is_known
from streamfilter.model.encoding import Encoded, Labelled
from streamfilter.model.event_model import SEEN, Scores


def count(table: CountTable, examples: Labelled, counted: Flags, sign: int) -> None:
    """Add the values of the examples that are `counted`, or with a sign of -1 take them out."""
    tenants = examples.messages.every_tenant()
    for field, values in enumerate(examples.messages.categories):
        chosen = np.flatnonzero(counted & (values != 0))
        owned = chosen[tenants[chosen] != 0]
        features = np.concatenate((
            sums.tenant_features(values[chosen], np.arange(len(chosen) + 1), tenants[chosen]),
            sums.sum_features(tenants[owned], sums.SUMS + field, 1),
        ))  # fmt: skip
        labels = examples.labels[np.concatenate((chosen, owned))]
        table.add(features, labels, np.full(len(labels), sign))


@kernel
def _add_field(
    rows: tuple[Rows, Rows, Rows],
    counts: Counts,
    totals: Integers,
    values: int,
    scores: Floats,
    notes: Integers,
) -> None:
    shared, own, own_totals = rows
    for message in range(len(scores)):
        if not is_known(counts, shared[message]) and not is_known(counts, own[message]):
            continue
        labels_with_it = 0
        for label in range(counts.shape[1]):
            labels_with_it += totals[label] + counts[own_totals[message], label] > 0
        if labels_with_it < 2:  # Its commonest value would speak for the one label that has it.
            continue
        notes[message] |= SEEN
        seen = max(values, 2) if is_known(counts, own_totals[message]) else values
        for label in range(counts.shape[1]):
            times = counts[shared[message], label] + counts[own[message], label]
            mass = totals[label] + counts[own_totals[message], label]
            scores[message, label] += math.log((times + 1) / (mass + seen))


def add_scores(table: CountTable, messages: Encoded, scores: Scores) -> None:
    """Add the fields' log-likelihoods. A missing or unknown value adds nothing."""
    tenants, own = messages.tenants, np.zeros(messages.size, np.int32)
    own_totals = own
    for field, values in enumerate(messages.categories):
        if len(tenants):
            features = sums.tenant_features(values, np.arange(len(values) + 1), tenants)
            own = table.find(features) * (tenants != 0)
            own_totals = table.find(sums.sum_features(tenants, sums.SUMS + field, 1))
        family, rows = TEXT_FAMILIES + field, (table.find(values), own, own_totals)
        _add_field(rows, table.counts, table.totals[family], table.vocabulary[family], *scores[:2])
