"""Filling the review queue from the verdict streams.

Every server runs a keeper, and the one that holds a short lease does the work. It reads from a
cursor and not in a consumer group, so workers write nothing more and trimming never waits for it.
While the workers are busy it mostly rests, and reads only a sample if it cannot then keep up.
While nothing happens it looks less and less often, since some services bill by the command.
"""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from streamfilter.batches import batches
from streamfilter.content import tenant_key
from streamfilter.errors import StoreError, StreamfilterError
from streamfilter.operations.review import items
from streamfilter.operations.review.contents import Contents
from streamfilter.operations.review.sample import DAY, WEEK, Draw, Pick
from streamfilter.operations.review.standing import standings
from streamfilter.records import LOW_CONFIDENCE, REASONS, Verdict, as_text
from streamfilter.settings import UNSURE, Settings
from streamfilter.store.filter import Filter
from streamfilter.store.review import verdicts
from streamfilter.store.review.queue import Item, LeaseLostError, Queue, Write
from streamfilter.store.streams.results import verdict_of

log = logging.getLogger(__name__)

_BUSY = 1000  # Verdicts a second.
_SHARE_WHEN_BUSY = 0.04  # Of a core.
_WORTH_A_REST = 0.01
_PAUSE = 0.25
_IDLE_PAUSE = 2.0  # With a rest before it, still within the lease.
_BACK_OFF = 1.25
_LONGEST_PAUSE = 1.0  # Well within the lease.
_UNDO_MILLISECONDS = DAY // 24
_CHECKS_A_SECOND = 500


class Keeper:
    """Call `run` in a thread; or in tests, `catch_up`."""

    def __init__(self, filter: Filter) -> None:
        self._filter, self._queue = filter, Queue(filter)
        self._stopping = threading.Event()
        self._term: _Term | None = None
        self._progress: object = None
        self._pause = _PAUSE

    def stop(self) -> None:
        self._stopping.set()

    def run(self, prepare: Callable[[], None]) -> None:
        """`prepare` comes before each round, so that slow first calls do not outlast the lease."""
        problem = ""
        with self._filter:
            while not self._stopping.is_set():
                try:
                    prepare()
                    self._work_at_leisure()
                    problem = ""
                except StreamfilterError as error:
                    if not problem:
                        log.error("the review queue is not being kept", extra={"error": str(error)})
                    problem = str(error)
                self._stopping.wait(self._next_pause())
            with suppress(StoreError):
                self._queue.release_lease()

    def _next_pause(self) -> float:
        before, self._progress = self._progress, self._term and self._term.progress()
        is_idle = self._progress == before
        self._pause = min(_BACK_OFF * self._pause, _IDLE_PAUSE) if is_idle else _PAUSE
        return self._pause

    def _work_at_leisure(self) -> None:
        started = time.thread_time()
        for stream in self._steps():
            worked = time.thread_time() - started
            if worked > _WORTH_A_REST:
                self._rest(stream, worked)
                started = time.thread_time()
            if self._stopping.is_set():
                return

    def _rest(self, stream: str, worked: float) -> None:
        """For as long as it worked, and much longer if the workers turn out to be busy."""
        server, owed, pause = self._filter.server, worked / _SHARE_WHEN_BUSY, worked
        length = server.call(stream, "XLEN", stream)
        while (pause := min(pause, owed, _LONGEST_PAUSE)) > 0 and not self._stopping.wait(pause):
            before, length = length, server.call(stream, "XLEN", stream)
            if abs(length - before) < _BUSY * pause:
                return
            owed, pause = owed - pause, _LONGEST_PAUSE
            with suppress(LeaseLostError):  # The next step finds that out too.
                self._queue.write([])

    def catch_up(self) -> bool:
        """One round with no rest. Returns whether this keeper holds the lease."""
        for _ in self._steps():
            pass
        return self._term is not None

    def _steps(self) -> Iterator[str]:
        head = self._filter.head()
        try:
            if self._term and self._term.settings != head.settings:
                self._term = _Term(self._filter, self._queue, head.settings)
            if not self._term and self._queue.take_lease():
                self._term = _Term(self._filter, self._queue, head.settings)
            if self._term:
                yield from self._term.round(head.token)
        except StreamfilterError as error:
            self._term = None  # What it has in memory may not have been written.
            if not isinstance(error, LeaseLostError):
                raise


class _Term:
    """The work of one keeper, for as long as it holds the lease without a break."""

    def __init__(self, filter: Filter, queue: Queue, settings: Settings) -> None:
        self._filter, self._queue, self.settings = filter, queue, settings
        self._contents = Contents(queue, settings)
        self._cursors = {name: verdicts.Cursor(*each) for name, each in queue.scan("cursors")}
        draws = [Draw.of(draw) for _, draw in queue.scan("draws")]
        self._closed = [draw for draw in draws if draw.end is not None]
        self._now = filter.server.now(filter.keys.head)
        first = Draw(settings.audit, self._now)
        self._draw = next((draw for draw in draws if draw.end is None), first)
        self._held = {id for id, item in self._contents.items.items() if item.kind == "audit"}
        self._held -= {pick.item for draw in self._closed for pick in draw.picks()}
        self._random = random.Random()
        self._checked = self._expired = 0
        self._checked_token = ""

    def progress(self) -> object:
        """Differs from before once it has read more verdicts or followed more feedback."""
        return dict(self._cursors), self._checked_token

    def round(self, token: str) -> Iterator[str]:
        """Yields the stream that it last read wherever it can rest, with all its work saved."""
        server = self._filter.server
        self._now = server.now(self._filter.keys.head)
        for partition in self._filter.keys.partitions(self.settings):
            stream = partition.verdicts
            cursor = self._cursors.get(stream) or verdicts.Cursor(f"{self._now - WEEK}-0", 0)
            for page in verdicts.since(server, stream, cursor):
                self._renew_draw()
                self._take(page)
                self._cursors[stream] = page.cursor
                self._save(Write("cursors", stream, page.cursor), is_news=bool(page.verdicts))
                yield stream
        self._renew_draw()
        if self._now > self._expired + 60_000:
            self._expire()
        self._save(is_news=False)
        pause = 1000 * len(self._contents.items) // _CHECKS_A_SECOND
        if token != self._checked_token and self._now >= self._checked + pause:
            self._checked, self._checked_token = self._now, token
            self._follow_feedback()
            self._contents.save()
        yield stream

    def _take(self, page: verdicts.Page) -> None:
        flats = [flat for _, flat in page.verdicts if flat[4:5] == [b"label"]]
        labels = [as_text(flat[5]) for flat in flats]
        keys = dict(self._draw.see(labels, page.weight, self._random) if self._draw.size else ())
        wanted = [at for at, label in enumerate(labels) if label == UNSURE or at in keys]
        found = [verdict_of(flats[at], self.settings.copy) for at in wanted]
        messages = verdicts.messages(self._filter, self.settings, [v.entry or "" for v in found])
        made = (
            (at, verdict, items.of_message(self.settings, id, fields, verdict.fields()))
            for at, verdict, fields in zip(wanted, found, messages, strict=True)
            if fields and any(fields.get(name, b"").strip() for name in self.settings.fields)
            for id in [f"{UNSURE}:{verdict.entry}"]
        )
        for batch in batches(made, lambda each: each[2].size()):
            states, unsure = standings(self._filter, (item for _, _, item in batch)), []
            for (at, verdict, item), state in zip(batch, states, strict=True):
                if state == "erased":
                    continue
                if at in keys:
                    self._offer(keys[at], verdict, item)
                if verdict.label == UNSURE:
                    unsure.append(item)
                if state == "labelled":  # It stays only if that label answered it in the queue.
                    self._checked_token = ""
            self._contents.add_unsure(unsure, page.weight)
            self._contents.trim()

    def _offer(self, key: float, verdict: Verdict, item: Item) -> None:
        item = item._replace(id=f"audit:{verdict.entry}", facts={})
        guess, confidence = verdict.guess or "", verdict.probability or 0.0
        if verdict.rule:  # No minimum confidence would change these.
            guess, confidence = verdict.label, 1.0
        elif verdict.reason not in (None, REASONS[LOW_CONFIDENCE]):
            confidence = 0.0
        pick = Pick(key, item.id, verdict.label, tenant_key(item.tenant).hex(), guess, confidence)
        dropped = self._draw.offer(pick)
        if dropped != pick:
            self._contents.hold(item)
            self._held.add(item.id)
            self._contents.remove([dropped.item] if dropped else [])

    def _renew_draw(self) -> None:
        draw = self._draw
        is_over = self._now - draw.start >= DAY or draw.size != self.settings.audit
        if is_over or self._queue.answers(pick.item for pick in draw.sample()):
            self._draw = draw.close(self._now, self.settings.audit)
            self._closed.append(draw)
            self._show(draw)
            self._held = set()
            for each in draw, self._draw:
                self._contents.write(Write("draws", str(each.start), vars(each)))

    def _show(self, draw: Draw) -> None:
        """Make the queue's audit items those of the draw."""
        contents, picks = self._contents, [pick.item for pick in draw.picks()]
        contents.remove(self._held.difference(picks))
        self._held = set(picks)
        for place, id in enumerate(picks):
            if place >= draw.shown:
                contents.hide(id)
            elif id in contents.items and id not in contents.counts:
                contents.count(id, 1, contents.items[id].time)

    def _save(self, *last: Write, is_news: bool) -> None:
        shown = self._draw.shown
        self._draw.show(self._now)
        if self._draw.size and (is_news or shown != self._draw.shown):
            self._show(self._draw)
            self._contents.write(Write("draws", str(self._draw.start), vars(self._draw)))
        for write in last:
            self._contents.write(write)
        self._contents.save()

    def _follow_feedback(self) -> None:
        """Remove what was erased, and what was labelled other than through the queue."""
        held = list(self._contents.items.values())
        states = zip(held, standings(self._filter, held), strict=True)
        known = {item.id: state for item, state in states if state}
        labelled = {id for id in known if known[id] == "labelled"}
        self._contents.remove(known.keys() - labelled)
        unsure = {id for id in labelled if self._contents.items[id].kind == UNSURE}
        self._contents.remove(unsure - self._queue.answers(unsure).keys())

    def _expire(self) -> None:
        """An answered item stays for a while, so that undoing the answer brings it back."""
        contents, now = self._contents, self._now
        self._expired = now
        contents.fit_redis()
        contents.remove(id for id, count in contents.counts.items() if count.last < now - WEEK)
        for id, answer in self._queue.answers().items():
            if answer.time < now - _UNDO_MILLISECONDS:
                contents.remove([id])
            if answer.time < now - WEEK - DAY:
                contents.write(Write("answers", id))
        for draw in self._closed:
            if (draw.end or now) < now - WEEK:
                contents.remove(pick.item for pick in draw.picks())
                contents.write(Write("draws", str(draw.start)))
        self._closed = [draw for draw in self._closed if (draw.end or now) >= now - WEEK]
