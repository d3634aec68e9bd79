"""The consumer that turns one partition's messages into verdicts."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from streamfilter.model import Judgements
from streamfilter.rules.rule import Rule
from streamfilter.store.connection.link import Command, Wait
from streamfilter.store.keys import Partition
from streamfilter.store.streams import commit
from streamfilter.store.streams.commit import Pipeline
from streamfilter.store.streams.group import Entry
from streamfilter.store.streams.messages import CRASHED, Batch, decode, decode_each
from streamfilter.worker.consumer import READ_WAIT, Consumer, Shared
from streamfilter.worker.second_core import SecondCore

_Commit = tuple[Command, Callable[[list[int]], None]]

# A smaller batch is scored at once: reading ahead would only add to its latency.
_WORTH_READING_AHEAD = 64


class MessageConsumer(Consumer):
    """While it scores one batch, Redis commits the last and reads the next."""

    def __init__(self, shared: Shared, partition: Partition) -> None:
        super().__init__(shared, partition)
        self.partition = partition
        self._pipeline: Pipeline | None = None
        self._second_core = SecondCore()

    def _open(self) -> Pipeline:
        if self._pipeline is None:
            self._pipeline = Pipeline(self.shared.filter, self.group)
        return self._pipeline

    def _peek(self, wait: Wait) -> bool:
        return self._open().peek(wait)

    def _read(self, wait: float, *, ahead: bool = True) -> int:
        pipeline, cache = self._open(), self.shared.cache
        if not pipeline.reading:
            if not self._is_worth_reading(wait):
                return 0
            pipeline.request(self.count, min(wait, READ_WAIT))
            entries, token = pipeline.receive()
            self._is_quiet = bool(wait) and not entries
        else:
            entries, token = pipeline.receive()
        if pipeline.outdated:  # What this server says may be lost, so ask the new one.
            self._abandon()
            self.group.recover()
            return 0
        if token is None:
            token = self.shared.filter.token()
        with cache.lock:
            cache.refresh(token)
            if not entries:
                return 0
            settings, also = cache.head.settings, cache.policy.fields
            shares = self._second_core.shares(entries, backlog=len(entries) >= self.count)
            parts = [list(decode(settings, share, also)) for share in shares]
            if len(entries) >= self.count:
                self.shared.backlog_seen_at = time.monotonic()
            busy = len(entries) >= min(self.count, _WORTH_READING_AHEAD)
            self.note_read(len(entries), sum(batch.size for batch in chain(*parts)))
            if ahead and busy and not self.has_chores:
                pipeline.request(self.count)
            commits = self._score_all(parts)
        self._send(commits)
        return len(entries)

    def _answer(self, entries: Sequence[Entry], crashed: set[bytes]) -> None:
        cache, token = self.shared.cache, self.shared.filter.token()
        with cache.lock:
            cache.refresh(token)
            commits = [self._score(b, fresh=False) for b in self._decode_without(entries, crashed)]
        self._send(commits)
        self._open().settle()

    def _decode_without(self, entries: Sequence[Entry], crashed: set[bytes]) -> list[Batch]:
        settings, also = self.shared.cache.head.settings, self.shared.cache.policy.fields
        if not crashed:
            return list(decode(settings, entries, also))
        batch = decode_each(
            settings, [(e, [] if e in crashed else flat) for e, flat in entries], also
        )
        batch.problems.update((i, CRASHED) for i, e in enumerate(batch.entry_ids) if e in crashed)
        return [batch._replace(entries=entries)]

    def _judge(self, batch: Batch) -> tuple[Judgements, dict[int, Rule]]:
        model = self.shared.cache.model
        messages, rules = self.shared.cache.policy.encode(batch.columns)
        self.shared.metrics.sample(model, messages)
        return model.judge(messages), rules

    def _score_all(self, parts: Sequence[Sequence[Batch]]) -> list[_Commit]:
        """Batches of new entries, in a part for each thread."""
        started = time.monotonic()

        def score(part: Sequence[Batch]) -> list[_Commit]:
            return [self._commit_of(b, *self._judge(b), started, fresh=True) for b in part]

        try:
            return list(chain(*self._second_core.map(score, parts)))
        except Exception:
            return [self._score(batch, fresh=True) for batch in chain(*parts)]

    def _score(self, batch: Batch, *, fresh: bool) -> _Commit:
        """Entries that crash it become dead letters."""
        started = time.monotonic()
        try:
            judged, rules = self._judge(batch)
        except Exception:
            if not (crashed := self.culprits(batch.entries)):
                raise
            [batch] = self._decode_without(batch.entries, crashed)
            judged, rules = self._judge(batch)
        return self._commit_of(batch, judged, rules, started, fresh=fresh)

    def _commit_of(
        self,
        batch: Batch,
        judged: Judgements,
        rules: dict[int, Rule],
        started: float,
        *,
        fresh: bool,
    ) -> _Commit:
        metrics, head = self.shared.metrics, self.shared.cache.head
        return (
            commit.command(self.group.name, self.partition, head, batch, judged, rules, fresh),
            partial(metrics.committed, head.settings.labels, batch, judged, rules, started),
        )

    def _send(self, commits: Sequence[_Commit]) -> None:
        """Not under the cache's lock, or a shard that hangs would stop the other consumers."""
        for command, done in commits:
            self._open().commit(command, done)

    def _rehearse(self, entry: Entry) -> None:
        cache = self.shared.cache
        with cache.lock:
            cache.refresh(cache.head.token)
            self._judge(decode_each(cache.head.settings, [entry], cache.policy.fields))

    def _is_between_batches(self) -> bool:
        if self._pipeline and self._pipeline.reading:
            return False
        self.finish()
        if self._pipeline and self._pipeline.expired:
            self._abandon()
        return True

    def finish(self) -> int:
        with self._recovering():
            read = self._read(0, ahead=False) if self._pipeline and self._pipeline.reading else 0
            if self._pipeline:
                self._pipeline.settle()
            return read

    def _abandon(self) -> None:
        if self._pipeline:
            self._pipeline.close()
            self._pipeline = None
