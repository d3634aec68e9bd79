"""One change to the examples, which keeps the model equal to their weighted sum."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, groupby
from typing import NamedTuple

from streamfilter.content import SHARED, tenant_key
from streamfilter.ledger import counting, erasure, history, index
from streamfilter.ledger.history import Example, History, Record, Request, Statement, Tombstone
from streamfilter.ledger.overlay import Overlay, Store
from streamfilter.model import Model
from streamfilter.records import TRAINED, Outcome
from streamfilter.text import MAX_FEATURES
from streamfilter.weights import reweighs_due

MAX_WORK = 48_000
"""Features that one change handles, give or take an example. It keeps a script to tens of ms."""

KEPT_DROPPED = 10_000
"""Each tenant's tombstones from `max_examples`. A moderator's tombstones are all kept."""

KEPT_REPORTED = 100_000
"""Each tenant's messages with open reports."""

BLANK = "the message is blank, so there is nothing to learn"
UNKNOWN_ID = "there is no example with that id; send its text or its entry"

# Other work, as so many features.
_RECORD_WORK = 10
_CHARACTERS_A_FEATURE = 100


class Result(NamedTuple):
    """What became of one request."""

    outcome: Outcome
    reason: str = ""
    removed: int | None = None


class Ledger:
    """Does as much as one write can take, and leaves what is to be written in `records`.

    It is inside `guard` whenever it touches the model. Call `finish` last.
    """

    def __init__(
        self,
        model: Model,
        store: Store,
        guard: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self.model, self._settings, self._guard = model, model.settings, guard
        self.records = Overlay(model.settings, store)
        self.changes = 0
        """How many examples were added, replaced, removed or given other weights."""
        self.owing = 0
        """How many more tenants are owed re-weighing than before."""
        self._changed: Counter[bytes] = Counter()
        self._leaving: list[counting.Keyed] = []
        self._arriving: dict[bytes, Record] = {}
        self._work = 0

    @property
    def is_full(self) -> bool:
        return self._work >= MAX_WORK

    def apply(self, requests: Sequence[Request]) -> list[Result]:
        """Carry out the first few requests. One that erases a great many may not be finished."""
        keys = [request.key for request in requests]
        self.records.read_states([SHARED, *(key[: len(SHARED)] for key in keys)])
        erasures = list(map(self._erasure_keys, requests))
        for key, others in zip(keys, erasures, strict=True):
            self.records.expect([key, *others])
        results: list[Result] = []
        has_erased = False
        for request, key, others in zip(requests, keys, erasures, strict=True):
            self._work += _RECORD_WORK
            record, event = self._get(key) or Record(key, request.tenant, ()), request.event
            if isinstance(event, Statement):
                others = self._erasure_keys(request) if has_erased else others
                results.append(self._state(record, event, others))
            elif (removed := self._forget(record, event, request.erases)) is not None:
                results.append(Result("forgotten", removed=removed) if removed >= 0 else _STALE)
                has_erased = True
            if self.is_full:
                break
        self._flush()
        return results

    def _erasure_keys(self, request: Request) -> list[bytes]:
        kinds = self.records.state(SHARED).erasures
        if request.tenant:
            kinds = kinds + self.records.state(tenant_key(request.tenant)).erasures
        if not kinds or not isinstance(request.event, Statement) or not request.event.content:
            return []
        content = request.event.content
        return list(erasure.tombstone_keys(self._settings, request.tenant, content, kinds))

    def _state(self, record: Record, statement: Statement, erasures: list[bytes]) -> Result:
        """Add a statement to a record's history."""
        settings, old = self._settings, record.example
        if statement.content is not None and not history.scored(settings, statement.content):
            return Result("rejected", BLANK)
        for other in filter(None, map(self.records.get, erasures)):
            if any(erasure.is_erased_by(settings, event, statement) for event in other.history):
                return _STALE
        is_late = False
        for event in record.history:
            if history.keeps_out(event, statement):
                return _STALE
            is_late |= event.action == "learn" and history.precedes(statement, event)
        events = history.with_event(record.history, statement)
        if statement.content is None:
            if not any(each.stamp == statement.stamp for each in history.resolved(events)):
                return Result("rejected", UNKNOWN_ID)
        elif record.history and statement.action == "train" and _is_trained_so(record, statement):
            events = record.history
        new = self._replace(record, events).example
        if new and settings.max_examples:
            self.limit(record.key[: len(SHARED)])
        if statement.action == "report":
            return Result("reported")
        if is_late:
            return _STALE
        if not (old and new):
            return _LEARNED
        return Result("duplicate" if history.says_the_same(settings, old, new) else "relabelled")

    def _forget(
        self, record: Record, tombstone: Tombstone, content: history.Content | None
    ) -> int | None:
        """How many examples went: -1 if none since newer feedback stands, None if not done yet."""
        removed, events = 0, record.history
        for event in events:  # An earlier write may have made a start.
            if isinstance(event, Tombstone) and event._replace(removed=0) == tombstone:
                removed, events = event.removed, tuple(e for e in events if e is not event)
        events = history.with_event(events, tombstone)
        stands = bool(history.example_of(self._settings, events))
        removed += bool(record.example and not stands)
        is_done = True
        if content is not None:
            self._flush()
            place = record.key[: len(SHARED)] + index.content_part(self._settings, content)
            kinds = index.BY_CONTENT, index.UNLEARNED
            for member in chain.from_iterable(self.records.members(kind + place) for kind in kinds):
                if (key := index.key_in(member)) != record.key:
                    removed += self._erase_from(key, tombstone, content)
                if self.is_full:
                    is_done = False
                    break
        counted = tombstone._replace(removed=removed)
        self._replace(record, tuple(counted if e is tombstone else e for e in events))
        return None if not is_done else -1 if stands and not removed else removed

    def _erase_from(self, key: bytes, tombstone: Tombstone, content: history.Content) -> bool:
        """Whether the example had that content, and has it no longer."""

        def has_it(item: Statement | Example | None) -> bool:
            return bool(item and erasure.erases(self._settings, content, item.content or {}))

        if not (record := self._get(key)):
            return False
        events = history.without(
            record.history, lambda each: has_it(each) and history.keeps_out(tombstone, each)
        )
        return has_it(record.example) > has_it(self._replace(record, events).example)

    def rewrite(
        self, keys: Sequence[bytes], edit: Callable[[Record], History]
    ) -> list[tuple[Record | None, Record | None]]:
        """Give the first few records other histories. Returns each as it was and as it is."""
        self.records.expect(keys)
        pairs = []
        for key in keys:
            self._work += _RECORD_WORK
            record = self._get(key)
            pairs.append((record, record and self._replace(record, edit(record), in_order=False)))
            if self.is_full:
                break
        self._flush()
        if self._settings.max_examples:
            for tenant in list(self._changed):
                self.limit(tenant)
        return pairs

    def adopt(self, records: Sequence[Record]) -> int:
        """Take in the first few of these from elsewhere. Returns how many.

        One whose key is already here is passed over. An example keeps any weights that it has.
        """
        self.records.expect(record.key for record in records)
        self.records.read_states(record.key[: len(SHARED)] for record in records)
        for done, record in enumerate(records, 1):
            self._work += _RECORD_WORK
            if record.history and not self._get(record.key):
                new = self._replace(record._replace(history=(), example=None), record.history)
                old, example = record.example, new.example
                if old and old.weights and example and old[:2] == example[:2]:
                    weighed = example._replace(weights=old.weights)
                    self._arriving[record.key] = new._replace(example=weighed)
                    self._changed[record.key[: len(SHARED)]] -= 1
            if self.is_full or done == len(records):
                self._flush()
                return done
        return 0

    def limit(self, tenant: bytes) -> None:
        """Drop a tenant's examples that are past `max_examples`."""
        if not (most := self._settings.max_examples):
            return
        state = self.records.state(tenant)
        if max(state.examples.values(), default=0) + len(self._arriving) <= most:
            return
        self._flush()
        for label, held in list(state.examples.items()):
            for key in self._first(index.BY_LABEL + tenant + index.label_part(label), held - most):
                if record := self.records.get(key):
                    self._replace(record, _dropped(record))
        self._flush()

    def _first(self, prefix: bytes, count: int) -> Iterable[bytes]:
        """The first keys in one part of the index, for as long as this change has room."""
        for _, member in zip(range(count), self.records.members(prefix), strict=False):
            yield index.key_in(member)
            if self._work >= 2 * MAX_WORK:
                return

    def reweigh(self) -> bool:
        """Pay some of the re-weighing that is owed. Returns whether any was."""
        found = False
        for member in self.records.members(index.OWED):
            found, tenant = True, member[len(index.OWED) :]
            state = self.records.state(tenant)
            while state.owed and not self.is_full:
                self._reweigh_next(tenant, state)
            if self.is_full:
                break
        return found

    def _reweigh_next(self, tenant: bytes, state: index.TenantState) -> None:
        """The examples after the cursor, at most to the end of one round."""
        batch: dict[bytes, Record] = {}
        from_start = not state.cursor
        for member in self.records.members(index.BY_CONTENT + tenant, bytes.fromhex(state.cursor)):
            state.cursor, self._work = member.hex(), self._work + _RECORD_WORK
            if (record := self.records.get(index.key_in(member))) and record.example:
                batch[record.key] = record
                self._work += len(record.example.features) // 8
            if self.is_full or len(batch) == state.owed:
                break
        else:
            state.cursor = ""
            if from_start and not batch:
                self._owe(tenant, 0)
        if examples := counting.keyed(list(batch.values())):
            messages = counting.labelled(self._settings, examples)
            with self._guard():
                weights = self.model.reweigh(messages, counting.weights_of(examples))
            for (key, example), new in zip(examples, weights, strict=True):
                if new != example.weights:
                    self.records.reweigh(batch[key], example._replace(weights=new))
                    self.changes += 1
            self._owe(tenant, state.owed - len(examples))

    def _owe(self, tenant: bytes, owed: int) -> None:
        state, member = self.records.state(tenant), {index.OWED + tenant}
        if change := bool(owed) - bool(state.owed):
            self.records.move(*((set(), member) if owed else (member, set())))
            self.owing += change
        state.owed = owed

    def finish(self) -> None:
        """Keep tombstones and reports within their limits, and note the re-weighing now owed."""
        for tenant, state in list(self.records.states.items()):
            for key in self._first(index.DROPPED + tenant, state.dropped - KEPT_DROPPED):
                if record := self.records.get(key):
                    self._replace(record, tuple(e for e in record.history if e.action != "drop"))
            for key in self._first(index.REPORTED + tenant, state.reported - KEPT_REPORTED):
                if record := self.records.get(key):
                    self._replace(record, tuple(e for e in record.history if e.action != "report"))
        self._flush()
        for tenant, changes in (+self._changed).items():
            state = self.records.state(tenant)
            self._owe(
                tenant, reweighs_due(self._settings, state.owed, changes, state.examples.total())
            )
        self._changed.clear()

    def _get(self, key: bytes) -> Record | None:
        if key in self._arriving:
            self._flush()
        return self.records.get(key)

    def _replace(self, record: Record, events: History, *, in_order: bool = True) -> Record:
        """Give a record another history, and have the model follow.

        Calls to the model are put off and made in batches. With `in_order`, the result is the same
        as if they were not.
        """
        if events == record.history:
            return record
        settings, key, old = self._settings, record.key, record.example
        if record.history:  # A label may have been removed since the record last changed.
            events = history.without(events, lambda each: each.label not in settings.labels)
        events = history.pruned(settings, events)
        new = history.example_of(settings, events)
        self._work += sum(map(history.size_of, events)) // _CHARACTERS_A_FEATURE
        if (
            old
            and new
            and (old.reported, old.trained) == (new.reported, new.trained)
            and history.says_the_same(settings, old, new)
        ):
            new, old = new._replace(weights=old.weights, features=old.features), None
        if old:
            if self._arriving and in_order:
                self._flush()
            self._leaving.append((key, old))
            self._work += len(old.features) // 8
        record = Record(key, record.tenant, events, new)
        arrives = new is not None and new.weights is None
        if new and arrives:
            self._arriving[key] = record
            self._work += min(history.size_of(new), MAX_FEATURES)
        else:
            self.records.put(key, record if events else None)
        if old or arrives:
            self.changes += 1
            self._changed[key[: len(SHARED)]] += 1
        return record

    def _flush(self) -> None:
        """Make the calls to the model that were put off."""
        if self._leaving:
            with self._guard():
                counting.count(self.model, self._leaving, -1)
            self._leaving = []
        if not self._arriving:
            return
        records, self._arriving = self._arriving, {}
        examples = counting.keyed(list(records.values()))
        features = counting.features_of(self._settings, [each.content for _, each in examples])
        for is_weighed, run in groupby(
            zip(examples, features, strict=True), lambda each: bool(each[0][1].weights)
        ):
            batch = [
                (key, Example(*example[:-1], its_features)) for (key, example), its_features in run
            ]
            with self._guard():
                if is_weighed:
                    counting.count(self.model, batch)
                    weights = counting.weights_of(batch)
                else:
                    weights = self.model.learn(counting.labelled(self._settings, batch))
            for (key, example), its_weights in zip(batch, weights, strict=True):
                weighed = Example(*example[:-2], its_weights, example.features)
                self.records.put(key, Record(*records[key][:-1], weighed))


_LEARNED, _STALE = Result("learned"), Result("stale")


def _is_trained_so(record: Record, row: Statement) -> bool:
    """Whether this source has given this very row before, and no other file has replaced it."""
    rows = [each for each in record.statements if each.action == "train"]
    alike = [each for each in rows if (each.label, each.content) == (row.label, row.content)]
    return bool(alike) and alike[-1] is rows[-1] and row.source in {each.source for each in alike}


def _dropped(record: Record) -> History:
    """Unless it was only ever trained, older feedback for it may still be on its way."""
    last = record.history[-1]
    kept = tuple(e for e in record.history if isinstance(e, Tombstone) and e.action != "drop")
    return kept if last.stamp == TRAINED else (*kept, Tombstone("drop", "", last.time, last.stamp))
