"""Publishing a scored batch: the one command that does it, and the connection that sends it."""

from collections import deque
from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
import orjson

from streamfilter.content import SHARED
from streamfilter.model import Judgements
from streamfilter.records import REASONS
from streamfilter.rules.rule import Rule
from streamfilter.store.connection.link import MAX_ARGUMENTS, NO_WAIT, Command, Wait
from streamfilter.store.connection.server import script
from streamfilter.store.filter import Filter, Head
from streamfilter.store.keys import Partition
from streamfilter.store.streams import dead
from streamfilter.store.streams.group import Entry, Flat, Group, entries_of
from streamfilter.store.streams.messages import Batch

_OTHER_ARGUMENTS = 7  # EVAL, the script, its keys with their number, and the header.


def _strings(joined: bytes) -> orjson.Fragment:
    """Values that need no escaping, joined by commas, as a JSON array of strings."""
    return orjson.Fragment(b'["' + joined.replace(b",", b'","') + b'"]')


def _with_further(batch: Batch, further: Mapping[int, Flat]) -> tuple[Flat, list[int]]:
    """The batch's copies and widths, with further fields for a few of its messages."""
    widths = list(batch.widths) or [0] * len(batch.entries)
    ends = list(accumulate(widths))
    merged, start = [], 0
    for place in sorted(further):
        merged += batch.copies[start : ends[place]] + further[place]
        start, widths[place] = ends[place], widths[place] + len(further[place])
    return merged + batch.copies[start:], widths


def command(
    group: str,
    partition: Partition,
    head: Head,
    batch: Batch,
    judged: Judgements,
    rules: Mapping[int, Rule],
    fresh: bool,
) -> Command:
    """`rules` has the rule for the message at each place, where there is one.

    `fresh` says that the entries came in one read of new entries.
    """
    prefix = partition.prefix
    rounded = np.rint(judged.probability * 1e7) / 1e7
    shown = orjson.dumps(rounded, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    header: dict[str, Any] = {
        "group": group,
        "model": str(head.revision),
        "prefix": prefix.decode(),
        "fresh": fresh,
        "labels": head.settings.labels,
        "reasons": REASONS[1:],
        "unsure": (unsure := np.flatnonzero(judged.reason)) + 1,
        "why": judged.reason[unsure],
        "entries": _strings(b",".join(batch.entry_ids)),
        "probabilities": _strings(shown),
        "guesses": judged.guess + 1,
    }
    # Ids and copies go beside the JSON, which could not keep bytes that are not UTF-8.
    arguments = batch.ids or []
    if batch.ids:
        header["named"] = True
        if b"" in arguments:
            pairs = zip(arguments, batch.entry_ids, strict=True)
            arguments = [own or prefix + entry for own, entry in pairs]
    if rules:
        header |= {
            "ruled": [n + 1 for n in rules],
            "rulings": [rule.label for rule in rules.values()],
        }
    if batch.copies or batch.problems or judged.likes or rules:
        further = {place: [b"like", key[len(SHARED) :]] for place, key in judged.likes.items()}
        for place, rule in rules.items():
            further[place] = [*further.get(place, ()), b"rule", rule.id.encode()]
        for place, reason in batch.problems.items():
            entry, fields = batch.entries[place]
            further[place] = dead.letter(partition.messages, prefix + entry, reason, fields)
        extras, header["widths"] = _with_further(batch, further)
        header["dead"], arguments = [n + 1 for n in batch.problems], arguments + extras
    if len(arguments) > MAX_ARGUMENTS - _OTHER_ARGUMENTS:
        header["sizes"], arguments = list(map(len, arguments)), [b"".join(arguments)]
    packed = orjson.dumps(header, option=orjson.OPT_SERIALIZE_NUMPY)
    return script("streams/commit", partition[1:], packed, *arguments)


class Pipeline:
    """A partition's own connection, on which reads and commits are sent ahead of their replies.

    After any error, close it. What was in flight stays pending, and is read again.
    """

    def __init__(self, filter: Filter, group: Group) -> None:
        self._filter, self._group = filter, group
        self._link = filter.server.link(group.stream)
        self._expected: deque[Callable[[Any], None] | None] = deque()
        self._asked_token, self._wait = False, NO_WAIT
        self.reading = False

    @property
    def outdated(self) -> bool:
        """Whether another server may now have the stream."""
        return self._filter.server.is_outdated(self._link, self._group.stream)

    @property
    def expired(self) -> bool:
        return self._link.expired

    def peek(self, wait: Wait) -> bool:
        """Whether a new entry comes within the wait. Nothing may be in flight."""
        self._link.send([self._group.peek_command(wait)])
        waiting = self._filter.server.waiting(self._link, self._group.stream, wait)
        return bool(self._link.receive(waiting))

    def request(self, count: int, wait: float = 0) -> None:
        """Ask for new entries. A read that waits must not be sent ahead of a commit."""
        head, topology = self._filter.keys.head, self._filter.server.topology
        commands = [self._group.read_command(count, wait)]
        self._wait = Wait(wait)
        self._asked_token = topology.address(head) == self._link.address
        if self._asked_token:
            commands.append(("HGET", head, "token"))
        self._link.send(commands)
        self._expected.append(None)
        self.reading = True

    def receive(self) -> tuple[list[Entry], str | None]:
        """The entries asked for, and the model's token after that read if this server has it."""
        self.settle()
        self._expected.popleft()
        self.reading = False
        entries = entries_of(self._link.receive(self._wait))
        token = self._link.reply() if self._asked_token else False
        return entries, (token or b"").decode() if isinstance(token, bytes | None) else None

    def commit(self, command: Command, done: Callable[[Any], None]) -> None:
        self._link.send([command])
        self._expected.append(done)

    def settle(self) -> None:
        """Wait for the commits that were sent before any read that is still open."""
        while self._expected and (done := self._expected[0]):
            self._expected.popleft()
            done(self._link.receive())

    def close(self) -> None:
        """The next pipeline asks afresh which server has the stream."""
        self._link.close()
        self._filter.server.topology.failed(self._link.address)
