"""The filter's model in memory, with no Redis."""

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from streamfilter.content import (
    Id,
    Message,
    fields_of,
    message_of,
    several,
    spelled,
    with_mail_read,
    within_limit,
)
from streamfilter.errors import InputError, SettingsError
from streamfilter.ledger import export_file, restoring
from streamfilter.ledger.erasure import Subject
from streamfilter.ledger.history import History, Record, Request, key_of
from streamfilter.ledger.index import DOUBTED, in_order, key_in
from streamfilter.ledger.ledger import UNKNOWN_ID
from streamfilter.ledger.memory import MemoryStore
from streamfilter.ledger.requests import request_of
from streamfilter.ledger.selection import to_undo
from streamfilter.ledger.sources import Source, sources_of
from streamfilter.ledger.undo import Summary, undone
from streamfilter.model import Model
from streamfilter.model.explanation import Explanation, explain
from streamfilter.model.parallel import in_parallel
from streamfilter.model.verdicts import classify, classify_text
from streamfilter.policy import entries
from streamfilter.policy.applying import Policy
from streamfilter.records import Outcome, Stamp, Verdict, as_bytes, now
from streamfilter.rules.rule import Rule
from streamfilter.settings import FEEDBACK_FIELDS, Settings
from streamfilter.text import TOKENIZER_VERSION


class Classifier:
    """Learns and scores exactly as workers do. Use it from one thread at a time.

    It takes the settings of `streamfilter configure` as keywords, and `vocabulary`: score with
    only that many text features, those found in the most examples. A message is its text, a
    mapping of its fields, or its text with other fields as keywords.
    """

    def __init__(self, *, vocabulary: int | None = None, **settings: Any) -> None:
        if vocabulary is not None and not (isinstance(vocabulary, Integral) and vocabulary > 0):
            raise SettingsError(f"vocabulary: {vocabulary!r} is not a whole number above 0")
        self.settings = Settings.of(settings)
        self._vocabulary = vocabulary
        self._store = MemoryStore(self.settings)
        self._policy, self._entries = Policy(self._store.model), dict[bytes, bytes]()
        self._restricted = -1, self._store.model
        self._clock: Stamp = (0, 0)

    @classmethod
    def load(cls, export: str | os.PathLike[str], *, vocabulary: int | None = None) -> "Classifier":
        """The model in a file that `streamfilter export` wrote."""
        with export_file.open_file(export) as file:
            saved = export_file.Backup(file, os.fspath(export))
            self = cls(vocabulary=vocabulary, **saved.chosen)
            self._store.adopt(restoring.imported(saved, TOKENIZER_VERSION))
        self._enact(entries.of_rows(self.settings, saved.policy))
        return self

    @property
    def examples(self) -> dict[str, int]:
        """How many examples each label has."""
        return dict(zip(self.settings.labels, self._store.model.examples.tolist(), strict=True))

    def learn(
        self, message: Message | None = None, label: str | None = None, *,
        id: Id | None = None, source: str = "", **fields: object,
    ) -> Outcome:  # fmt: skip
        """Learn an example, known by `id` or else by its content. It replaces one so known."""
        return self._apply(self._request(message, fields, label=label, id=id, source=source))

    def learn_many(
        self,
        messages: Iterable[Message],
        labels: Iterable[str],
        *,
        source: str = "",
        tenant: str | None = None,
    ) -> list[Outcome]:
        """Learn examples in order. If one is bad, none is learned. A blank one is `rejected`."""
        given, named = several(messages), list(labels)
        if len(given) != len(named):
            raise InputError(f"there are {len(given):,} messages but {len(named):,} labels")
        pairs = zip(given, named, strict=True)
        requests = [
            self._request(each, {"tenant": tenant}, label=str(label), source=source)
            for each, label in pairs
        ]
        return [result.outcome for result in self._store.apply(requests)]

    def report(
        self, message: Message | None, label: str, *, source: str, id: Id | None = None,
        **fields: object,
    ) -> Outcome:  # fmt: skip
        """An end user's report, which is only a vote."""
        return self._apply(
            self._request(message, fields, action="report", label=label, id=id, source=source)
        )

    def forget(
        self, text: Message | None = None, *, id: Id | None = None, source: str = "",
        **fields: object,
    ) -> Outcome:  # fmt: skip
        """Erase an example by its `id`, or all that have some content."""
        if id is None and text is None and not fields:
            raise InputError("say which example to forget, by its id or its content")
        return self._apply(self._request(text, fields, action="forget", id=id, source=source))

    def undo(
        self, *, source: str | None = None, since: datetime | None = None, tenant: str = ""
    ) -> Summary:
        """Take back a source's feedback, or all since a time. `source` may hold `*`."""
        return self._rewrite(partial(undone, to_undo(source, since, tenant)))

    def erase(self, field: str, value: str, *, tenant: str | None = None) -> int:
        """Erase all that came with this value of a field. Returns how many examples went."""
        subject = Subject(self.settings, field, spelled(value) or "", spelled(tenant))
        if subject.field not in (*self.settings.stored, *self.settings.columns):
            raise InputError(f"examples do not store the field {field!r}; name it in `keep`")
        for record in self._store.records.values():
            subject.note_record(record)
        if subject.is_tenant:
            theirs = (
                n for n, v in self._entries.items() if v and entries.tenant_in(v) == subject.value
            )
            self._enact(dict.fromkeys(theirs, b""))
        return self._rewrite(subject.edit).forgotten

    def example(self, id: Id, *, tenant: str = "") -> Record | None:
        """An example with its history."""
        record = self._store.records.get(key_of(spelled(tenant) or "", as_bytes(id)))
        return record if record and record.statements else None

    def doubted(self, *, tenant: str | None = None) -> list[Record]:
        """The examples that the others contradict, worst first."""
        members = in_order(self._store.page(DOUBTED, DOUBTED, len(self._store.records)))
        records = (self._store.records[key_in(member)] for member in members)
        return [record for record in records if spelled(tenant) in (None, record.tenant)]

    def sources(self, *, tenant: str | None = None) -> list[Source]:
        """Who labels how much and how well, the least trustworthy first."""
        return sources_of(
            r for r in self._store.records.values() if spelled(tenant) in (None, r.tenant)
        )

    def add_rule(self, label: str, **condition: Any) -> Rule:
        """Takes one of `field`, `domain` and `phrase`, and optionally `tenant` and `seconds`."""
        self._enact(
            added := entries.of_rules(self.settings, [entries.rule_for(label, **condition)])
        )
        return next(entries.rules_in(added))

    def add_rules(self, new: Iterable[Rule]) -> None:
        """Many at once, each made by `streamfilter.rule_for`."""
        self._enact(entries.of_rules(self.settings, new))

    def rules(self, *, tenant: str | None = None) -> list[Rule]:
        return entries.in_force(self._entries, tenant)

    def remove_rule(self, id: str) -> bool:
        """Whether it was there."""
        was_there = bool(self._entries.get(name := entries.RULE + as_bytes(id)))
        self._enact({name: b""})
        return was_there

    def set_min_confidence(self, value: object, *, tenant: str) -> None:
        """A tenant's own. None gives it the filter's again."""
        self._enact(entries.of_confidence(self.settings, tenant, value))

    def _enact(self, changed: entries.Entries) -> None:
        self._entries |= changed
        self._policy.apply(changed)
        self._store.revision += bool(changed)

    def classify(self, message: Message | None = None, /, **fields: object) -> Verdict:
        if fields or message is None:
            message = fields_of(self.settings, message, **fields)
        elif isinstance(message, str) and not self._entries:
            verdict = classify_text(self._model, message, self._store.revision)
            if verdict:
                return verdict
        return self._classify([message])[0]

    def classify_many(self, messages: Iterable[Message]) -> list[Verdict]:
        return in_parallel(partial(self._classify, model=self._model), several(messages))

    def _classify(self, messages: Sequence[Message], model: Model | None = None) -> list[Verdict]:
        settings, model = self.settings, model or self._model
        if not (self._entries or settings.tenant_field):
            return classify(model, messages, self._store.revision)
        given = [message_of(settings, fields_of(settings, each)) for each in messages]
        return self._policy.verdicts(given, self._store.revision, model)

    def explain(self, message: Message | None = None, /, **fields: object) -> Explanation:
        """The verdict, and the words and fields that led to it."""
        given = message_of(self.settings, fields_of(self.settings, message, **fields))
        [verdict] = self._policy.verdicts([given], self._store.revision, self._model)
        return explain(self._model, given, self._store.revision)._replace(verdict=verdict)

    @property
    def _model(self) -> Model:
        store = self._store
        if self._vocabulary is None:
            return store.model
        if self._restricted[0] != store.revision:
            features = b"".join([r.example.features for r in store.records.values() if r.example])
            model = store.model.restricted(np.frombuffer(features, "<u8"), self._vocabulary)
            self._restricted = store.revision, model
        return self._restricted[1]

    def _request(
        self, message: Message | None, fields: dict[str, object], **steering: object
    ) -> Request:
        settings = self.settings
        given = with_mail_read(
            settings, within_limit(settings, fields_of(settings, message, **fields))
        )
        given = {name: value for name, value in given.items() if name not in FEEDBACK_FIELDS}
        given |= {name: as_bytes(value) for name, value in steering.items() if value is not None}
        self._clock = max(self._clock[0], now()[0]), self._clock[1] + 1
        return request_of(settings, given, self._clock)

    def _apply(self, request: Request) -> Outcome:
        [result] = self._store.apply([request])
        if result.reason == UNKNOWN_ID:
            raise InputError("there is no example with that id; give its content")
        return result.outcome

    def _rewrite(self, edit: Callable[[Record], History]) -> Summary:
        summary = Summary()
        keys = [
            key for key, record in self._store.records.items() if edit(record) != record.history
        ]
        for before, after in self._store.rewrite(keys, edit):
            summary.add(self.settings, before, after)
        return summary
