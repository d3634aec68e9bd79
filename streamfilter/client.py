"""Sending messages and labels to a filter, and reading what comes back."""

import math
import os
import re
import socket
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

from streamfilter.batches import batches
from streamfilter.content import Id, Message, check_tenant_named, fields_of, several, spelled
from streamfilter.errors import InputError, NoAnswerError, RejectedError, UnavailableError
from streamfilter.ledger.history import Record
from streamfilter.ledger.selection import Selection, to_undo
from streamfilter.ledger.sources import Source
from streamfilter.ledger.undo import Summary
from streamfilter.operations import examples, rules
from streamfilter.policy.entries import rule_for
from streamfilter.records import DeadLetter, Receipt, Verdict, as_bytes, parse_stamp
from streamfilter.rules.rule import Rule
from streamfilter.settings import FEEDBACK_FIELDS, Settings
from streamfilter.store.connection.credentials import CredentialProvider
from streamfilter.store.connection.urls import DEFAULT_URL
from streamfilter.store.filter import Filter
from streamfilter.store.keys import DEFAULT_NAME, Partition
from streamfilter.store.streams import dead, results
from streamfilter.store.streams.group import Entry, Flat, Group
from streamfilter.store.streams.producer import Producer, flatten
from streamfilter.store.streams.results import Subscription

if TYPE_CHECKING:
    from streamfilter.operations.erasing import Erased

_STEERING = FEEDBACK_FIELDS - {"id"}
_NO_WORKER = "see `streamfilter status`, and start a worker if none is running"


class Client:
    """Threads may share one. It connects on first use, and never repeats a write by itself.

    A message is its text, a mapping of its fields, or its text with other fields as keywords.
    A `credential_provider` is redis-py's, and is asked for each new connection.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        name: str = DEFAULT_NAME,
        *,
        credential_provider: CredentialProvider | None = None,
    ) -> None:
        self._filter = Filter(url, name, credential_provider)
        self._producer = Producer(self._filter)

    @classmethod
    def of(cls, filter: Filter) -> Self:
        """On a connection that is already open."""
        self = cls.__new__(cls)
        self._filter, self._producer = filter, Producer(filter)
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._filter.server.close()

    def send(
        self, message: Message | None = None, /, *, id: Id | None = None, **fields: object
    ) -> str:
        """Add a message, and return its `entry`."""
        flat = _entry(self._producer.settings(), message, id=id, **fields)
        partition, [entry], _ = self._producer.add([flat])
        return (partition.prefix + entry).decode()

    def send_many(self, messages: Iterable[Message]) -> list[str]:
        """Add messages, spread over the partitions, and return their entries in order."""
        settings = self._producer.settings(fresh=True)
        bare = settings.text[0].encode() if settings.text and not settings.json_field else None
        prepared = [
            [bare, as_bytes(each)] if bare and type(each) is str else _entry(settings, each)
            for each in several(messages)
        ]
        share = min(1000, math.ceil(len(prepared) / settings.partitions))
        sent: list[str] = []
        for batch in batches(prepared, lambda fields: sum(map(len, fields)), share):
            partition, entries, _ = self._producer.add(batch)
            prefix = partition.prefix
            sent += [(prefix + entry).decode() for entry in entries]
        return sent

    def ask(
        self,
        message: Message | None = None,
        /,
        *,
        id: Id | None = None,
        timeout: float | None = 5.0,
        **fields: object,
    ) -> Verdict:
        """Send a message and wait for its verdict. Raises NoAnswerError or RejectedError."""
        settings = self._producer.settings()
        flat = _entry(settings, message, id=id, **fields)
        partition, [entry], since = self._producer.add([flat], awaited=True)
        entry, start = partition.prefix + entry, results.just_before(since)
        positions = {partition.verdicts: start, partition.dead: start}
        for stream, found in self._follow(positions, timeout):
            if found[1][3:4] == [entry]:
                if stream == partition.verdicts:
                    return results.verdict_of(found[1], settings.copy)
                if (letter := dead.parse(b"", found)).stream == partition.messages:
                    raise RejectedError(f"message {letter.entry} is a dead letter: {letter.reason}")
        raise NoAnswerError(f"no verdict for {entry.decode()} in {timeout:g} s; {_NO_WORKER}")

    def label(
        self, label: str, text: Message | None = None, *, entry: str | None = None,
        id: Id | None = None, source: str | None = None, **fields: object,
    ) -> str:  # fmt: skip
        """Teach a message's label. Returns the feedback's entry, for `receipt`.

        Name the message by its content, by its verdict's `entry`, or by the `id` of its example.
        """
        return self._feedback(text, **fields, label=label, entry=entry, id=id, source=source)

    def report(
        self, label: str, text: Message | None = None, *, source: str, entry: str | None = None,
        id: Id | None = None, **fields: object,
    ) -> str:  # fmt: skip
        """The same for an end user's report, which is only a vote."""
        return self.label(label, text, **fields, action="report", entry=entry, id=id, source=source)

    def forget(
        self, text: Message | None = None, *, entry: str | None = None, id: Id | None = None,
        source: str | None = None, **fields: object,
    ) -> str:  # fmt: skip
        """Erase an example by its `id` or `entry`, or all that have some content."""
        return self._feedback(text, **fields, action="forget", entry=entry, id=id, source=source)

    def _feedback(self, message: Message | None, /, **fields: object) -> str:
        settings = self._producer.settings()
        if fields.get("tenant") is not None and not settings.tenant_field:
            settings = self._producer.settings(fresh=True)  # Or it would teach the shared model.
        steering = fields_of(settings, None, **{n: fields.pop(n, None) for n in FEEDBACK_FIELDS})
        named = fields_of(settings, message, **fields)
        # A message may happen to have fields with these names, which must not steer its feedback.
        named = {name: value for name, value in named.items() if name not in _STEERING} | steering
        if not named.keys() - {"label", "action", "source", settings.tenant_field}:
            raise InputError("say which message, by its entry, its text or its example's id")
        if "entry" not in named:
            check_tenant_named(settings, named)
        return self._producer.add_feedback(named).decode()

    def undo(
        self,
        *,
        source: str | None = None,
        since: datetime | None = None,
        tenant: str = "",
        dry_run: bool = False,
    ) -> Summary:
        """Take back a source's feedback, or all since a time. `source` may hold `*`."""
        from streamfilter.operations.undo import undo

        return undo(self._filter, to_undo(source, since, tenant), dry_run=dry_run)

    def erase(self, field: str, value: str, *, tenant: str | None = None) -> "Erased":
        """Erase all that came with this value of a field, as a person or a tenant."""
        from streamfilter.operations.erasing import erase

        return erase(self._filter, field, spelled(value) or "", spelled(tenant))

    def sources(self, *, tenant: str | None = None) -> list[Source]:
        """Who labels how much and how well, the least trustworthy first."""
        return examples.sources(self._filter, spelled(tenant))

    def doubted(self, *, tenant: str | None = None) -> list[Record]:
        """The examples that the others contradict, worst first."""
        return examples.doubted(self._filter, spelled(tenant))

    def example(self, id: Id, *, tenant: str = "") -> Record | None:
        """An example with its history."""
        return next(
            examples.examples(self._filter, Selection(tenant=spelled(tenant), id=as_bytes(id))),
            None,
        )

    def add_rule(self, label: str, **condition: Any) -> Rule:
        """Takes one of `field`, `domain` and `phrase`, and optionally `tenant` and `seconds`."""
        self.add_rules([rule := rule_for(label, **condition)])
        return rule

    def add_rules(self, new: Iterable[Rule]) -> None:
        """Many at once, each made by `streamfilter.rule_for`, which takes what `add_rule` does."""
        rules.add(self._filter, list(new))

    def rules(self, *, tenant: str | None = None) -> list[Rule]:
        return rules.listed(self._filter, tenant)

    def remove_rule(self, id: str) -> bool:
        """Whether it was there."""
        return bool(rules.remove(self._filter, [str(id)]))

    def set_min_confidence(self, value: object, *, tenant: str) -> None:
        """A tenant's own. None gives it the filter's again."""
        rules.set_confidence(self._filter, tenant, value)

    def receipt(self, feedback: str, *, timeout: float | None = 5.0) -> Receipt:
        """Wait for the answer to `label` or `forget`. Later messages are scored with it."""
        if not re.fullmatch(r"[0-9]{1,19}-[0-9]+", feedback):
            raise InputError(f"{feedback[:50]!r} is not what label or forget returned")
        wanted = feedback.encode()
        sent = parse_stamp(wanted)[0]
        is_dated = 0 < sent <= 1000 * time.time()  # Else its stream's ids are ahead of the clock.
        start = {self._filter.keys.receipts: results.just_before(sent) if is_dated else b"0-0"}
        for _, (_, flat) in self._follow(start, timeout):
            if flat[1] == wanted:
                return results.receipt_of(flat)
        raise NoAnswerError(f"no receipt for {feedback} in {timeout:g} s; {_NO_WORKER}")

    def _follow(
        self, positions: dict[str, bytes], timeout: float | None
    ) -> Iterator[tuple[str, Entry]]:
        timeout = math.inf if timeout is None else timeout
        tail, deadline = results.Tail(self._filter.server, positions), time.monotonic() + timeout
        yield from tail.read(timeout)
        while (left := deadline - time.monotonic()) > 0:
            yield from tail.read(left)

    def verdicts(
        self,
        group: str,
        *,
        consumer: str | None = None,
        claim_after: float = 30.0,
        timeout: float | None = None,
    ) -> Iterator[Verdict]:
        """Every verdict, at least once, shared among the readers of one group.

        A verdict counts as handled when the loop comes back for the next. The loop waits out
        outages, and ends only after `timeout` seconds with nothing to read.
        """
        consumer = consumer or f"{socket.gethostname()}-{os.getpid()}"
        subscriptions: dict[str, Subscription] = {}
        poller = results.Poller[tuple[Subscription, Entry]](timeout)
        while True:
            for stream in (p.verdicts for p in self._partitions(known=bool(subscriptions))):
                if stream not in subscriptions:
                    member = Group(self._filter.server, stream, group, consumer, claim_after)
                    subscriptions[stream] = Subscription(member)
            for found in poller.round([each.read for each in subscriptions.values()]):
                copy = self._producer.last_settings.copy
                yield from found[0][0].deliver([entry for _, entry in found], copy)
            if poller.expired:
                return

    def watch(
        self, *, from_start: bool = False, timeout: float | None = None
    ) -> Iterator[Verdict | DeadLetter]:
        """Verdicts and dead letters from now on, without a group. `timeout` is as in `verdicts`."""
        prefixes: dict[str, bytes | None] = {}

        def follow_new(from_start: bool) -> list[results.Tail]:
            found: dict[str, bytes | None] = {self._filter.keys.dead: b""}
            for partition in self._partitions(known=bool(prefixes)):
                found |= {partition.verdicts: None, partition.dead: partition.prefix}
            new = [stream for stream in found if stream not in prefixes]
            prefixes.update(found)
            return results.tails(self._filter.server, new, from_start=from_start)

        def follow(tails: list[results.Tail]) -> Iterator[Verdict | DeadLetter]:
            poller = results.Poller[tuple[str, Entry]](timeout)
            while True:
                for found in poller.round([tail.read for tail in tails]):
                    for stream, entry in found:
                        if (prefix := prefixes[stream]) is None:
                            yield results.verdict_of(entry[1], self._producer.last_settings.copy)
                        else:
                            yield dead.parse(prefix, entry)
                if poller.expired:
                    return
                tails += follow_new(from_start=True)

        return follow(follow_new(from_start))

    def _partitions(self, *, known: bool) -> list[Partition]:
        """A reader that already knows some goes on with them through an outage."""
        try:
            return self._filter.keys.partitions(self._producer.settings())
        except UnavailableError:
            if known:
                return []
            raise


def _entry(settings: Settings, text: Message | None, /, **more: object) -> Flat:
    fields = fields_of(settings, text, **more)
    if not fields:
        raise InputError("a message needs text or some other field")
    return flatten(settings, fields)
