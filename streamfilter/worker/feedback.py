"""The consumer that learns from feedback."""

import time
from collections.abc import Sequence

from streamfilter.errors import StoreError
from streamfilter.store.connection.link import ReplyError, Wait
from streamfilter.store.model.learning import Learner
from streamfilter.store.streams.group import Entry
from streamfilter.store.streams.messages import size_of
from streamfilter.worker.consumer import READ_WAIT, UPKEEP_EVERY, Consumer, Shared, StoppedError

_RETRY_WAITING_AFTER = 1.0

# Each write to the model stalls scoring for a moment, however little it holds. So while messages
# are backed up, labels gather for this long between writes.
_GATHER = 0.1
# Meanwhile each step of re-weighing is followed by a rest this many times as long.
_REST = 15


class FeedbackConsumer(Consumer):
    """Reads the feedback stream, and has the learner answer each batch."""

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared, None)
        self._learner = Learner(shared.filter, shared.cache, self._pause)
        self._retry_at = self._reweigh_at = self._check_at = 0.0
        self._enforced = 0

    def _pause(self, seconds: float) -> None:
        """Waiting for a long `check` or `import` is not being stuck."""
        self.beat = time.monotonic()
        if self.shared.stopping.wait(seconds):
            raise StoppedError

    def _peek(self, wait: Wait) -> bool:
        command = self.group.peek_command(wait)
        return bool(self.shared.filter.server.call(self.stream, *command, wait=wait))

    def _read(self, wait: float) -> int:
        learner, shared = self._learner, self.shared
        if time.monotonic() >= self._check_at:
            self._check_model()
        wait = min(wait, _RETRY_WAITING_AFTER if learner.reader.waiting else UPKEEP_EVERY)
        if learner.reader.waiting and time.monotonic() > self._retry_at:
            learner.reader.waiting, self._retry_at = False, time.monotonic() + _RETRY_WAITING_AFTER
            self.group.recover()
        if shared.cache.head.owing:
            wait = min(wait, max(0.0, self._reweigh_at - time.monotonic()))
        entries, gathered_at = [], 0.0
        if self._is_worth_reading(wait):
            entries = self.group.read(self.count, min(wait, READ_WAIT))
            self._is_quiet = not entries
        if entries:
            trickle = len(entries) < self.count
            self.note_read(len(entries), sum(map(size_of, entries)))
            self._answer(entries, set())
            if not trickle:
                return len(entries)
            if wait and self._is_scoring_behind:
                gathered_at = time.monotonic() + _GATHER
        if shared.cache.head.owing and time.monotonic() >= self._reweigh_at:
            self._reweigh()
        shared.stopping.wait(gathered_at - time.monotonic())
        return len(entries)

    @property
    def _is_scoring_behind(self) -> bool:
        return time.monotonic() < self.shared.backlog_seen_at + _GATHER

    def _reweigh(self) -> None:
        """One step. It can always wait, so it gives way to scoring and to a full Redis."""
        started = time.monotonic()
        try:
            self._learner.reweigh(steps=1)
            rest = _REST * (time.monotonic() - started) * self._is_scoring_behind
        except ReplyError:
            rest = _RETRY_WAITING_AFTER
        self._reweigh_at = time.monotonic() + rest

    def _answer(self, entries: Sequence[Entry], crashed: set[bytes]) -> None:
        unanswered = dict(entries)
        while True:
            try:
                return self._learner.answer(unanswered, crashed, self.shared.metrics.answered)
            except (StoreError, StoppedError):
                raise
            except Exception:
                rest = [entry for entry in unanswered.items() if entry[0] not in crashed]
                if not (culprits := self.culprits(rest)):
                    raise
                crashed = crashed | culprits

    def _rehearse(self, entry: Entry) -> None:
        self._learner.rehearse(entry)

    def _check_model(self) -> None:
        """This is how an idle worker learns of new settings, and of a model that is not whole."""
        self.shared.cache.refresh()
        self._check_at = time.monotonic() + UPKEEP_EVERY
        self._housekeep(self.shared.cache.verify)

    def _upkeep(self) -> None:
        super()._upkeep()
        self._learner.lease.has_replica()  # To remember one that is then cut off.
        if (most := self.shared.cache.head.settings.max_examples) != self._enforced:
            self._learner.limit()  # `configure` may have been interrupted.
            self._enforced = most
