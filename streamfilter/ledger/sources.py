"""Who labels how much, and how often the other examples or other sources disagree."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from streamfilter.ledger.history import Record, Tombstone, resolved
from streamfilter.weights import DOUBTED

_SURE = 2.0  # Standard errors.
_FEWEST_BAD = 5  # Among many sources, some have a few bad labels by chance.


class Source(NamedTuple):
    """A moderator, a file or an end user."""

    source: str
    labels: int
    """Reports included. Each message counts once."""
    doubted: float
    """The share of those that the rest of the examples contradict."""
    overruled: float
    """The share that a moderator has since changed."""
    reports: int
    forgets: int


def _bounds(share: float, count: int) -> tuple[float, float]:
    """Wilson's interval."""
    z = _SURE**2 / max(count, 1)
    half = math.sqrt(z * share * (1 - share) + z * z / 4)
    return (share + z / 2 - half) / (1 + z), (share + z / 2 + half) / (1 + z)


def sources_of(records: Iterable[Record]) -> list[Source]:
    """The least trustworthy first, by the share of bad labels that each has at the least."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        example = record.example
        for event in record.history:
            if isinstance(event, Tombstone) and event.action != "drop" and not event.field:
                tallies[event.source]["forgets"] += 1
        for source, said in {each.source: each for each in resolved(record.history)}.items():
            tally = tallies[source]
            tally["labels"] += 1
            tally["reports"] += said.action == "report"
            if example and said.label != example.label:
                tally["overruled"] += not example.reported
            elif example and example.weights:
                tally["doubted"] += example.weights.doubt >= DOUBTED
    found = []
    for source, tally in tallies.items():
        doubted, overruled = (tally[n] / max(1, tally["labels"]) for n in ("doubted", "overruled"))
        found.append(
            Source(source, tally["labels"], doubted, overruled, tally["reports"], tally["forgets"])
        )
    return sorted(found, key=_trust)


def _trust(source: Source) -> tuple[float, int]:
    return -_bounds(source.doubted + source.overruled, source.labels)[0], -source.labels


def sources_by_tenant(records: Iterable[Record]) -> list[tuple[str, Source]]:
    """In the same order, with each tenant's apart from their namesakes, as an undo takes them."""
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        groups[record.tenant].append(record)
    found = [(tenant, each) for tenant, own in groups.items() for each in sources_of(own)]
    return sorted(found, key=lambda pair: _trust(pair[1]))


def standing_out(sources: list[Source]) -> Source | None:
    """The first of these, if its share of bad labels is surely over twice that of the rest."""
    if not (labels := sum(each.labels for each in sources[1:])):
        return None
    worst, *rest = sources
    usual = sum((each.doubted + each.overruled) * each.labels for each in rest) / labels
    least = _bounds(worst.doubted + worst.overruled, worst.labels)[0]
    is_many = (worst.doubted + worst.overruled) * worst.labels >= _FEWEST_BAD
    return worst if is_many and least > max(2 * _bounds(usual, labels)[1], 0.05) else None
