"""What is known about one message: who said what about it, and the example that follows.

A *record* holds a *history* of events in the order in which they were sent. The example is a
function of that history alone. So feedback can be processed in any order, and taking an event out
leaves the example as if it had never been sent.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from streamfilter.content import SHARED, tenant_key
from streamfilter.records import IMPORTED, Stamp
from streamfilter.settings import MAX_REPORTS, Settings, fold_label
from streamfilter.weights import Weights

Content = Mapping[str, str]

KEPT_MILLISECONDS = 30 * 86_400_000
KEPT_EVENTS = 50
"""Of labels and forgets. Reports have a limit of their own, so they cannot push those out."""
KEPT_CHARACTERS = 1 << 20
_KEPT_REPORTS_A_SOURCE = 2


class Statement(NamedTuple):
    """A label for a message: from a file (`train`), a moderator (`learn`) or an end user."""

    action: Literal["train", "learn", "report"]
    label: str
    content: Content | None
    """None if it named the example by id alone, and so means the content that it had then."""
    source: str
    time: Stamp
    stamp: Stamp
    """Its place in the order. For feedback it is the entry's id, as `time` nearly always is."""


class Tombstone(NamedTuple):
    """Marks that statements were removed, and keeps out older ones that come late.

    `forget` is of one id. `erase` is of some content, or of one value of a `field`, under any id.
    `drop` is left by `max_examples`, and unlike the others does not keep out `train`.
    """

    action: Literal["forget", "erase", "drop"]
    source: str
    time: Stamp
    stamp: Stamp
    field: str = ""
    removed: int = 0
    """How many examples went."""


Event = Statement | Tombstone
History = tuple[Event, ...]


class Request(NamedTuple):
    """What one feedback entry or trained row asks for: to add an event to a record."""

    id: bytes
    tenant: str
    event: Event
    erases: Content | None = None
    """The content that an `erase` is of. It is not stored."""

    @property
    def key(self) -> bytes:
        return key_of(self.tenant, self.id)


class Example(NamedTuple):
    """A labelled message as the model counts it."""

    label: str
    content: Content
    source: str
    time: Stamp
    """Who gave it this label and content first, and when."""
    reported: bool = False
    """Only end users say so."""
    trained: bool = False
    """A file said so first."""
    weights: Weights | None = None
    """None until the model has weighed it."""
    features: bytes = b""
    """The hashes that were counted, as little-endian 64-bit integers."""


class Record(NamedTuple):
    """All that is stored under one id. It has no example if it was forgotten or only reported."""

    key: bytes
    tenant: str
    history: History
    example: Example | None = None

    @property
    def id(self) -> bytes:
        return self.key[len(SHARED) :]

    @property
    def statements(self) -> list[Statement]:
        return [event for event in self.history if isinstance(event, Statement)]

    @property
    def open_reports(self) -> list[Statement]:
        """Those that say something new, and that no moderator has answered since."""
        if self.history[-1].action != "report":
            return []
        settled = self.example.label if self.example and not self.example.reported else None
        found = []
        for statement in reversed(list(resolved(self.history))):
            if statement.action != "report":
                break
            if statement.label != settled:
                found.append(statement)
        return found[::-1]


def key_of(tenant: str, id: bytes) -> bytes:
    """A record's key. Each tenant has its own ids."""
    return tenant_key(tenant) + id


def size_of(item: Event | Example) -> int:
    """In characters."""
    content = None if isinstance(item, Tombstone) else item.content
    return len(item.source) + (sum(map(len, content.values())) if content else 0)


def scored(settings: Settings, content: Content) -> Content:
    """Without the fields that are only kept."""
    if len(content) == 1 and next(iter(content)) in settings.fields:
        return content
    return {name: content[name] for name in settings.fields if name in content}


def precedes(one: Event, other: Event) -> bool:
    """By stamp. An id from the future is no date, and says nothing of ids that are."""
    both_feedback = min(one.stamp, other.stamp) > IMPORTED
    if both_feedback and (one.stamp > one.time) != (other.stamp > other.time):
        return one.time < other.time
    return one.stamp < other.stamp


def keeps_out(event: Event, statement: Statement) -> bool:
    """Whether the event is a tombstone that the statement comes too late for."""
    if isinstance(event, Statement) or (event.action, statement.action) == ("drop", "train"):
        return False
    return not precedes(event, statement)


def with_event(history: History, event: Event) -> History:
    if not (place := len(history)):
        return (event,)
    while place and precedes(event, history[place - 1]):
        place -= 1
    earlier = history[:place]
    if isinstance(event, Tombstone):
        earlier = tuple(each for each in earlier if isinstance(each, Tombstone))
    return (*earlier, event, *history[place:])


def resolved(history: History) -> Iterator[Statement]:
    """The statements, each with its content. One by id alone that has none to mean is skipped."""
    labelled: list[Statement] = []
    reported: Statement | None = None
    for event in history:
        if isinstance(event, Tombstone):
            continue
        if event.content is None:  # A row that was trained later ranks lower, but was not meant.
            known = [s for s in labelled if s.action != "train" or s.time[0] <= event.time[0]]
            if not (meant := next(iter(known[-1:] + labelled[:1]), reported)):
                continue
            event = event._replace(content=meant.content)
        if event.action == "report":
            reported = reported or event
        else:
            labelled.append(event)
        yield event


def without(history: History, unwanted: Callable[[Statement], bool]) -> History:
    """Takes out statements. The test is given each with its content."""
    gone = {(s.time, s.stamp, s.source) for s in resolved(history) if unwanted(s)}
    return tuple(
        event
        for event in history
        if isinstance(event, Tombstone) or (event.time, event.stamp, event.source) not in gone
    )


def example_of(settings: Settings, history: History) -> Example | None:
    match history:  # The usual case, quickly.
        case (Statement("train" | "learn" as action, label, dict(content), source, time),) if (
            label in settings.labels
        ):
            return Example(label, content, source, time, False, action == "train")
    if not (support := _support(settings, list(resolved(history)))):
        return None
    first, last = support[0], support[-1]
    kind = last.action == "report", first.action == "train"
    return Example(last.label, last.content or {}, first.source, first.time, *kind)


def _support(settings: Settings, statements: Sequence[Statement]) -> list[Statement]:
    """The statements that make the example what it is.

    Those are the newest label, with the ones just before it that say the same. Failing that, they
    are the first reports of spam that are enough, from different sources, of the same content.
    """
    labels = [s for s in statements if s.action != "report" and s.label in settings.labels]
    if labels:
        start = len(labels) - 1
        while start and says_the_same(settings, labels[start - 1], labels[-1]):
            start -= 1
        return labels[start:]
    votes = {s.source: s for s in statements if s.label in settings.labels}
    of_spam = [vote for vote in votes.values() if fold_label(vote.label) == "spam"]
    for vote in of_spam:
        agreeing = [other for other in of_spam if says_the_same(settings, vote, other)]
        if len(agreeing) >= settings.reports_needed:
            return agreeing[: settings.reports_needed]
    return []


def says_the_same(settings: Settings, one: Statement | Example, other: Statement | Example) -> bool:
    if one.label != other.label:
        return False
    ours, theirs = one.content or {}, other.content or {}
    return ours == theirs or scored(settings, ours) == scored(settings, theirs)


def pruned(settings: Settings, history: History) -> History:
    """Within the limits on age, number and size, apart from the events that must stay."""
    if len(history) <= 2:
        return history
    statements = list(resolved(history))
    tombstones = [event for event in history if isinstance(event, Tombstone)]
    support = _support(settings, statements)
    labels = [each for each in statements if each.action != "report"]
    lasting: list[Event] = [*(support[:1] + labels[-1:] if labels else support)]
    lasting += labels[: -len(support)][-1:]
    lasting += [each for each in labels if each.source != labels[-1].source][-1:]
    lasting += [each for each in labels if each.action == "train"][-1:]
    lasting += list({(t.action, t.source): t for t in tombstones}.values())[-KEPT_EVENTS:]

    whole = {(s.time, s.stamp, s.source): s for s in statements}
    oldest, room = max(event.time[0] for event in history) - KEPT_MILLISECONDS, KEPT_CHARACTERS
    seen: Counter[tuple[str, ...]] = Counter()
    kept: list[Event] = []
    content = None
    for event in reversed(history):
        if isinstance(event, Statement):
            event = whole.get((event.time, event.stamp, event.source), event)
            if event.content and event.content != content:
                content, room = event.content, room - size_of(event)
        limits: dict[tuple[str, ...], int] = {("labels",): KEPT_EVENTS}
        if event.action == "report":
            limits = {("reports",): MAX_REPORTS, ("by", event.source): _KEPT_REPORTS_A_SOURCE}
        fits = all(seen[kind] < most for kind, most in limits.items())
        if event in lasting or (fits and event.time[0] >= oldest and room >= 0):
            seen.update(limits.keys())
            kept.append(event)
    return history if len(kept) == len(history) else tuple(reversed(kept))
