"""Numeric fields: a normal distribution for each field and label."""

import math
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streamfilter.kernels.jit import kernel
from streamfilter.model.arrays import Flags, Floats, Integers
from streamfilter.model.encoding import Encoded, Labelled
from streamfilter.model.event_model import ABSENT, SEEN, Scores
from streamfilter.model.fields import moments
from streamfilter.model.fields.moments import SHRINK, Moments, Ranges

# One field moves the log-odds by at most _MOST_EVIDENCE. A value more than _USUAL_SPREADS from
# every mean is where no normal curve can be believed, and the limit falls to _LEAST_EVIDENCE, so
# that a sender cannot outvote the text with an absurd number.
_MOST_EVIDENCE = 40.0
_LEAST_EVIDENCE = 2.0
_USUAL_SPREADS = 10.0
_FARTHEST = 1e6
# A curve through a few values is mostly chance. The limit is also (values / this) squared, for the
# thinner of the two labels that are compared.
_VALUES_FOR_ONE = 5

# One value, and one more in this many, can be left out at each end as stray. A label with fewer
# than _FEW values cannot tell its own strays, and goes by the values of all labels.
_STRAYS_IN = 100
_FEW = 10


class Curves(NamedTuple):
    """By field and label, shrunk. The last column is all labels pooled."""

    means: Floats
    spreads: Floats
    values: Floats
    """How many each curve was fitted to."""

    def full_size(self) -> tuple[Floats, Floats]:
        """Means and standard deviations, by field and label."""
        most = np.finfo(np.float64).max / SHRINK
        means, spreads = (np.clip(each[:, :-1], -most, most) * SHRINK for each in self[:2])
        return means, spreads


def _kept(ranges: Ranges, by_label: Sequence[Ranges]) -> Moments:
    values = sum(each.values for each in ranges.values())
    if values < _FEW:
        strays = moments.strays(moments.merged(by_label), 1) if values else set()
    else:
        strays = moments.strays(ranges, 1 + values // _STRAYS_IN)
    return moments.summed(ranges[start] for start in ranges.keys() - strays)


def _fit_field(by_label: Sequence[Ranges]) -> tuple[list[float], list[float], list[float]]:
    """A row of `Curves`. A field whose pooled spread is 0 says nothing."""
    kept = [_kept(ranges, by_label) for ranges in by_label]
    pooled = moments.summed(kept)
    spreads, whole = [each.spread() for each in kept], pooled.spread()
    # A label whose values are all equal takes the widest spread of the others: a narrower one
    # would make that value strong evidence, though it may be the usual one of every label.
    # If no label has a spread, each narrows as more equal values arrive.
    widest = max(spreads)
    spreads = [
        (spread or widest or whole / each.values or whole) if each.values else whole
        for each, spread in zip(kept, spreads, strict=True)
    ]
    means = [(each if each.values else pooled).mean() for each in kept]
    return [*means, pooled.mean()], [*spreads, whole], [float(e.values) for e in (*kept, pooled)]


@kernel
def _add_scores(
    numbers: Floats,
    chosen: Integers,
    means: Floats,
    spreads: Floats,
    values: Floats,
    scores: Floats,
    notes: Integers,
) -> None:
    terms = np.empty(scores.shape[1])
    log_spreads = np.log(spreads)
    for field in range(len(numbers)):
        reach = _FARTHEST * spreads[field, -1]
        if reach == 0:
            continue
        low, high = means[field, -1] - reach, means[field, -1] + reach
        for message in chosen:
            if math.isnan(numbers[field, message]):
                continue
            notes[message] |= SEEN
            value = min(max(numbers[field, message] / SHRINK, low), high)
            best, nearest, behind_best = -math.inf, math.inf, 0.0
            for label in range(len(terms)):
                distance = min(abs(value - means[field, label]) / spreads[field, label], 1e100)
                terms[label] = -0.5 * distance**2 - log_spreads[field, label]
                if scores[message, label] > ABSENT / 2:
                    behind_best = values[field, label] if terms[label] > best else behind_best
                    best, nearest = max(best, terms[label]), min(nearest, distance)
            trust = (_USUAL_SPREADS / max(nearest, _USUAL_SPREADS)) ** 2
            limit = _LEAST_EVIDENCE + (_MOST_EVIDENCE - _LEAST_EVIDENCE) * trust
            for label in range(len(terms)):
                earned = (min(values[field, label], behind_best) / _VALUES_FOR_ONE) ** 2
                scores[message, label] += min(max(terms[label] - best, -limit, -earned), 0)


class Numbers:
    """The numeric fields of a model's examples. A tenant's are pooled with the shared ones.

    Each example's are kept as an *entry* of fixed size, which is stored as the start of its sketch.
    The sums are made from the entries, in memory. A draft only notes which entries change.
    """

    def __init__(self, fields: int, labels: int, base: "Numbers | None" = None) -> None:
        self._shape, self._base = (fields, labels), base
        self._format = f"<QI{fields}d"
        self.entry_size = struct.calcsize(self._format) if fields else 0
        self.entries: dict[bytes, bytes] = {}
        self._ranges: dict[int, dict[tuple[int, int], Ranges]] = {}
        self._curves: dict[int, Curves] = {}

    def entries_of(self, examples: Labelled, counted: Flags) -> dict[bytes, bytes]:
        """By key. An example that is not `counted` has every value missing."""
        messages = examples.messages
        values = np.where(counted, messages.numbers, math.nan).tolist()
        pack = struct.Struct(self._format).pack
        rows = map(pack, messages.every_tenant().tolist(), examples.labels.tolist(), *values)
        return dict(zip(examples.keys, rows, strict=True))

    def entry(self, key: bytes) -> bytes:
        return self.entries.get(key, self._base.entry(key) if self._base else b"")

    def apply(self, entries: Mapping[bytes, bytes]) -> None:
        """An empty entry removes the example's."""
        if self._base:
            self.entries.update(entries)
            return
        for key, entry in entries.items():
            old = self.entries.pop(key, b"")
            if entry:
                self.entries[key] = entry
            if entry != old:
                self._add(old, -1)
                self._add(entry, 1)

    def _add(self, entry: bytes, sign: int) -> None:
        if entry:
            tenant, label, *values = struct.unpack(self._format, entry)
            ranges = self._ranges.setdefault(tenant, defaultdict(dict))
            for field, value in enumerate(values):
                if not math.isnan(value):
                    moments.add(ranges[field, label], value, sign)
            if tenant:
                self._curves.pop(tenant, None)
            else:
                self._curves.clear()

    def curves(self, tenant: int = 0) -> Curves:
        if tenant not in self._curves:
            fields, labels = map(range, self._shape)
            owners = [self._ranges[each] for each in {0, tenant} & self._ranges.keys()]
            rows = [
                _fit_field([moments.merged([own[field, n] for own in owners]) for n in labels])
                for field in fields
            ]
            self._curves[tenant] = Curves(*map(np.array, zip(*rows, strict=True)))
        return self._curves[tenant]

    def add_scores(self, messages: Encoded, scores: Scores) -> None:
        """Add the fields' log-likelihoods. A missing value adds nothing."""
        places: dict[int, list[int]] = defaultdict(list)
        for place, tenant in enumerate(messages.tenants.tolist()):
            places[tenant if tenant in self._ranges else 0].append(place)
        for tenant, chosen in places.items() or [(0, range(messages.size))]:
            _add_scores(
                messages.numbers, np.array(chosen, np.int64), *self.curves(tenant), *scores[:2]
            )
