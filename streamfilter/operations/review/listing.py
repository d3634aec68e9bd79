"""Reading the review queue: unsure verdicts, reports, doubted labels and the audit sample."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from streamfilter.batches import batches
from streamfilter.operations import examples
from streamfilter.operations.review import items
from streamfilter.operations.review.copies import NearCopies
from streamfilter.operations.review.standing import standings
from streamfilter.operations.scoring import Scorer
from streamfilter.settings import UNSURE, Settings
from streamfilter.store.filter import Filter
from streamfilter.store.review.queue import Item, Queue, kind_of

if TYPE_CHECKING:
    from streamfilter.model.explanation import Explanation

KINDS = ("unsure", "reported", "doubted", "audit")
SHOWN_CHARACTERS = 4000
MOST_RECORDS = 200
"""Of each of the reported and the doubted, how many are looked at in one go."""


class Group(NamedTuple):
    """Near copies that one label answers. The first item is the one to show."""

    items: list[Item]
    copies: int
    why: "Explanation | None" = None


class Listing(NamedTuple):
    """The first groups of the queue, in the order in which they are shown."""

    groups: list[Group]
    totals: dict[str, int]
    """Groups of each kind, also of those not listed."""


class _Place(NamedTuple):
    """Where a group stands in the queue."""

    id: str
    copies: int
    order: int
    """Among those of its kind and size."""


def listing(
    filter: Filter, scorer: Scorer, tenant: str | None, kind: str | None, limit: int
) -> Listing:
    """With no tenant, the groups of all."""
    queue, settings = Queue(filter), filter.head().settings
    stored = {group.items[0].id: group for group in _of_records(filter, settings, tenant)}
    # An unsure message that was also reported is listed once.
    reported = {(item.tenant, item.example) for group in stored.values() for item in group.items}
    places = [_Place(id, group.copies, n) for n, (id, group) in enumerate(stored.items())]
    places += _unanswered(queue, tenant)
    totals, groups = Counter(kind_of(place.id) for place in places), list[Group]()
    wanted = _in_order(place for place in places if kind in (None, kind_of(place.id)))
    for batch in batches(wanted, len, min(limit, 50)):
        held = list(queue.items(place.id for place in batch if place.id not in stored))
        alone = {place.id for place in batch if place.copies == 1 and kind_of(place.id) == UNSURE}
        held = [i for i in held if i.id not in alone or (i.tenant, i.example) not in reported]
        still_open = {item.id: item for item in _unsettled(filter, scorer, held)}
        for id, copies, _ in batch:
            if id in stored or id in still_open:
                groups.append(stored.get(id) or Group([still_open[id]], copies))
            else:
                totals[kind_of(id)] -= 1
        if len(groups) >= limit:
            break
    return Listing(groups[:limit], {each: totals[each] for each in KINDS})


def _unanswered(queue: Queue, tenant: str | None) -> Iterator[_Place]:
    """Newest first; but the audit is shuffled, so that answering only its start biases nothing."""
    counts = {id: count for id, count in queue.counts().items() if tenant in (None, count.tenant)}
    for id in counts.keys() - queue.answers(counts):
        shuffled = int.from_bytes(hashlib.blake2b(id.encode(), digest_size=8).digest())
        yield _Place(
            id, counts[id].copies, shuffled if kind_of(id) == "audit" else -counts[id].last
        )


def _in_order(places: Iterable[_Place]) -> list[_Place]:
    """The largest first. Among those of one size the kinds take turns, so that none is buried."""
    turns: Counter[tuple[int, str]] = Counter()
    ranks = {}
    for place in sorted(places, key=lambda place: (place.order, place.id)):
        turns[place.copies, kind := kind_of(place.id)] += 1
        ranks[place] = -place.copies, turns[place.copies, kind], KINDS.index(kind)
    return sorted(ranks, key=ranks.__getitem__)


def _unsettled(filter: Filter, scorer: Scorer, held: list[Item]) -> Iterator[Item]:
    """Without those that feedback has erased or decided since the keeper last looked."""
    verdicts = scorer.classify([item.message for item in held]) if held else []
    states = standings(filter, held)
    for item, verdict, state in zip(held, verdicts, states, strict=True):
        is_decided = state == "labelled" or bool(
            (verdict.like or verdict.rule) and verdict.label != UNSURE
        )
        if state != "erased" and not (is_decided and item.kind == UNSURE):
            yield item


def _of_records(filter: Filter, settings: Settings, tenant: str | None) -> Iterator[Group]:
    for read, item_of in (examples.reported, items.reported), (examples.doubted, items.doubted):
        found = [item for record in read(filter, tenant, MOST_RECORDS) if (item := item_of(record))]
        answers = Queue(filter).answers(item.id for item in found)
        found = [i for i in found if i.id not in answers or answers[i.id].time < i.time]
        groups: dict[tuple[str, str], list[Item]] = {}
        for item, first in zip(found, NearCopies(settings).group(found), strict=True):
            groups.setdefault((first, item.facts["label"]), []).append(item)
        yield from (Group(group, len(group)) for group in groups.values())


def explained(scorer: Scorer, group: Group) -> Group:
    """With the evidence in the part that is shown. An audit item must give no hint."""
    if (item := group.items[0]).kind == "audit":
        return group
    shown = {name: value[:SHOWN_CHARACTERS].encode() for name, value in item.fields.items()}
    return group._replace(why=scorer.explain(shown))
