"""Adding one weighed example to the table, or taking it out: its text features and the sums."""

import numpy as np

from streamfilter.kernels.jit import bare_kernel, inlined, step
from streamfilter.model import sums
from streamfilter.model.arrays import Counts, Hashes, Integers, Record, Records, Rows
from streamfilter.model.counts import PUSH_SHIFT, SUM_FAMILY, CountTable, bump, family_of
from streamfilter.model.encoding import Labelled
from streamfilter.weights import DOUBTED, Weights

WEIGHTS = np.dtype([(name, np.int64) for name in Weights._fields])

Cells = tuple[Counts, Integers, Integers]
"""A table's counts, totals and vocabulary."""

Places = tuple[Hashes, Rows, Integers, Rows]
"""Where examples are counted: their features, the rows of those, the offsets at which each
example starts, and by example the rows of its sums."""


@inlined
def _add_sum(cells: Cells, row: int, label: int, delta: int) -> None:
    if delta:
        bump(cells[0], cells[1], cells[2], row, SUM_FAMILY, label, delta)


@step
def _tally_sums(
    cells: Cells, rows: Rows, size: int, label: int, weights: Record, sign: int
) -> None:
    """Add one example of `size` text features to the sums that have these rows."""
    _add_sum(cells, rows[sums.EXAMPLES], label, sign * (size > 0 or weights["fields"] > 0))
    _add_sum(cells, rows[sums.DISTINCT], label, sign * weights["fields"])
    if size:
        _add_sum(cells, rows[sums.LEADERS], label, sign * weights["leads"] * weights["typical"])
        _add_sum(cells, rows[sums.WEIGHT], label, sign * weights["count"])
        _add_sum(cells, rows[sums.MASS], label, sign * weights["count"] * size)
        _add_sum(cells, rows[sums.RUN_UP], label, sign * weights["run_up"])
        _add_sum(cells, rows[sums.RUN_DOWN], label, sign * weights["run_down"])
        _add_sum(cells, rows[sums.PARTS], label, sign * weights["part"] ** 4)
    if weights["overlap"]:
        _add_sum(cells, rows[sums.SCORED], label, sign)
        _add_sum(cells, rows[sums.OVERLAP], label, sign * weights["overlap"] * weights["count"])
        _add_sum(cells, rows[sums.RISK], label, sign * weights["risk"])
        _add_sum(cells, rows[sums.MISSED], label, sign * weights["missed"])
        _add_sum(cells, rows[sums.DOUBTFUL], label, sign * (weights["doubt"] >= DOUBTED))
        _add_sum(cells, rows[sums.SURPRISES], label, sign * weights["surprise"])


@step
def tally(
    cells: Cells, places: Places, example: int, label: int, weights: Record, sign: int
) -> None:
    features, rows, offsets, sum_rows = places
    start, end = offsets[example], offsets[example + 1]
    delta = sign * (weights["count"] + (weights["push"] << PUSH_SHIFT))
    if delta:
        for i in range(start, end):
            bump(cells[0], cells[1], cells[2], rows[i], family_of(features[i]), label, delta)
    _tally_sums(cells, sum_rows[example], end - start, label, weights, sign)


@bare_kernel
def tally_all(cells: Cells, places: Places, labels: Integers, weights: Records, sign: int) -> None:
    for example in range(len(labels)):
        tally(cells, places, example, labels[example], weights[example], sign)


def places_in(table: CountTable, examples: Labelled) -> Places:
    """Make the rows that these examples are counted in."""
    features, offsets = examples.messages.hashes, examples.messages.offsets
    tenants = examples.messages.every_tenant()
    if tenants.any():
        features = sums.tenant_features(features, offsets, tenants)
    sum_rows = table.insert(sums.sum_features(tenants, 0, sums.SUMS)).reshape(-1, sums.SUMS)
    return features, table.insert(features), offsets, sum_rows


def cells_of(table: CountTable) -> Cells:
    """Valid until rows are next inserted."""
    return table.counts, table.totals, table.vocabulary
