"""The cached model: a copy in this process's memory, kept level with Redis by the change log."""

import logging
import threading
import time

from streamfilter.errors import DamagedError, FormatError
from streamfilter.model import Change, Model
from streamfilter.policy.applying import Policy
from streamfilter.store.connection.link import pairs
from streamfilter.store.filter import FORMAT, Filter, Head
from streamfilter.store.model import counts, policy
from streamfilter.store.model.transaction import unpacked, verify
from streamfilter.text import TOKENIZER_VERSION

log = logging.getLogger(__name__)


class _GapError(Exception):
    """The log does not lead from this copy to the head."""


def _catch_up(filter: Filter, model: Model, rules: Policy, head: Head) -> Head:
    """Applies nothing until it has all, so that an error leaves the model at `head`."""
    keys, position, token = filter.keys, head.position, head.token
    missed = []
    while True:
        fields, entries = filter.server.pipeline(
            keys.head,
            [("HGETALL", keys.head), ("XRANGE", keys.log, position + 1, "+", "COUNT", 64)],
        )
        latest = Head.parse(filter.name, pairs(fields))
        entries = entries[: max(0, latest.position - position)]
        if not entries and latest.token != token:
            raise _GapError
        for _, flat in entries:
            entry = pairs(flat)
            if entry.get(b"previous") != token.encode():
                raise _GapError
            missed.append(entry)
            position, token = position + 1, entry[b"token"].decode()
        if latest.token == token:
            for entry in missed:
                model.apply(counts.logged_change(entry))
                rules.apply(unpacked(entry.get(b"policy")))
            if latest.settings != model.settings:
                rules.configure(latest.settings)
            return latest


def load(filter: Filter) -> tuple[Model, Head, Policy]:
    """The model as Redis has it, whole or not.

    A scan is no snapshot, but the log holds values, not differences, so replaying it settles
    whatever changed during the scan.
    """
    while True:
        head, totals = filter.state()
        if is_outdated(filter, head):
            raise filter.outdated()
        model, live = Model(head.settings), filter.keys.generation(head.generation)
        model.apply(counts.NO_CHANGE._replace(totals=totals))
        rules = Policy(model)
        try:
            for entries in policy.pages(filter, head):
                rules.apply(entries)
                head = _catch_up(filter, model, rules, head)
            for page in counts.scan(filter.server, live, head.settings.labels):
                try:
                    model.apply(page)
                except ValueError:
                    raise DamagedError("a stored sketch is unreadable") from None
                head = _catch_up(filter, model, rules, head)
        except _GapError:
            continue
        return model, head, rules


def is_outdated(filter: Filter, head: Head) -> bool:
    """Whether the model must be migrated before it is used. Raises if it is too new."""
    if head.tokenizer > TOKENIZER_VERSION:
        raise FormatError(
            f"filter {filter.name!r} was made with tokenizer {head.tokenizer} and this "
            f"streamfilter has tokenizer {TOKENIZER_VERSION}; upgrade streamfilter"
        )
    return head.format < FORMAT or 0 < head.tokenizer < TOKENIZER_VERSION


class ModelCache:
    """To use `model` or `policy`, hold `lock` from before the `refresh` until after the use."""

    def __init__(self, filter: Filter) -> None:
        self._filter = filter
        self.lock = threading.RLock()
        self.head = Head()
        self.model = Model(self.head.settings)
        self.policy = Policy(self.model)
        self.loaded = False
        self._damage: tuple[str, float, DamagedError] | None = None

    def refresh(self, token: str | None = None) -> None:
        """Come level with Redis: as it is now, or at least as it was when it had this token."""
        if token is None:
            token = self._filter.token()
        if self.loaded and token == self.head.token:
            return
        with self.lock:
            if self.loaded and token != self.head.token:
                try:
                    self.head = _catch_up(self._filter, self.model, self.policy, self.head)
                except _GapError:
                    self.loaded = False
            if not self.loaded:
                self._reload(token)

    def _reload(self, token: str) -> None:
        if self._damage and self._damage[0] == token and time.monotonic() < self._damage[1]:
            raise DamagedError(self._damage[2].cause)
        self.model = Model(self.head.settings)  # Frees the old table before the new one grows.
        self.policy = Policy(self.model)
        started = time.monotonic()
        try:
            model, head, rules = load(self._filter)
            self._check(model, head)
        except DamagedError as error:  # Do not scan a large model again and again to no purpose.
            self._damage = token, time.monotonic() + 10 * (time.monotonic() - started), error
            raise
        model.arrange()
        self.model, self.head, self.policy, self.loaded = model, head, rules, True
        facts = {"revision": head.revision, "examples": int(model.examples.sum())}
        log.info("model loaded", extra=facts | {"seconds": round(time.monotonic() - started, 3)})

    def _check(self, model: Model, head: Head) -> None:
        verify(self._filter, head, model.totals)
        if not model.is_whole():
            raise DamagedError("the counts do not add up")

    def verify(self) -> None:
        """Stop scoring if Redis has lost part of the model since it was loaded."""
        with self.lock:
            head, totals = self.head, dict(self.model.totals)
        try:
            verify(self._filter, head, totals)
        except DamagedError:
            self.loaded = False
            raise

    def advance(self, before: Head, change: Change, after: Head) -> None:
        """Take a change that this process made, without reading it back."""
        with self.lock:
            if self.loaded and self.head.token == before.token:
                self.model.apply(change)
                self.head = after
