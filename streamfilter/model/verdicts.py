"""Scoring messages as Python callers give them, for verdicts as they get them."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from streamfilter.batches import batches, text_batches
from streamfilter.content import MAX_BYTES, Message, fields_of, no_fields, too_large
from streamfilter.errors import InputError
from streamfilter.model.encoding import Encoded, encode, encode_rows
from streamfilter.model.naive_bayes import Model
from streamfilter.records import NO_FIELDS, REASONS, UNTRAINED, Verdict
from streamfilter.settings import UNSURE, Settings

_REASONS = np.array([reason or None for reason in REASONS], object)


def verdicts_for(model: Model, messages: Encoded, revision: int) -> list[Verdict]:
    if not model.fit.trained:
        return [Verdict(UNSURE, None, None, REASONS[UNTRAINED], revision)] * messages.size
    _, probability, guess, reason = model.judge(messages)
    names = model.settings.labels
    guesses = [names[label] for label in guess.tolist()]
    labels = guesses.copy()
    for unsure in reason.nonzero()[0].tolist():
        labels[unsure] = UNSURE
    columns = labels, guesses, probability.tolist(), _REASONS[reason].tolist()
    rows = zip(*columns, repeat(revision), repeat(None), repeat(None), repeat(NO_FIELDS))
    # The same as Verdict(*row), without a Python call for each message.
    return list(map(tuple.__new__, repeat(Verdict), rows))


def classify(model: Model, messages: Sequence[Message], revision: int) -> list[Verdict]:
    verdicts = []
    for encoded in _encoded(model.settings, messages):
        verdicts += verdicts_for(model, encoded, revision)
    return verdicts


def checked(settings: Settings, fields: dict[str, bytes]) -> dict[str, bytes]:
    """The fields, if a worker would score them too."""
    if (size := _size(fields)) > MAX_BYTES:
        raise too_large(size)
    if fields.keys().isdisjoint(settings.fields):
        raise InputError(no_fields(settings))
    return fields


def _size(fields: dict[str, bytes]) -> int:
    return sum(map(len, fields.values()))


def _encoded(settings: Settings, messages: Sequence[Message]) -> Iterator[Encoded]:
    if (texts := _bare_texts(settings, messages)) is not None:
        return (encode(settings, [batch]) for batch in text_batches(texts))
    rows = (checked(settings, fields_of(settings, message)) for message in messages)
    return (encode_rows(settings, batch) for batch in batches(rows, _size))


def _bare_texts(settings: Settings, messages: Sequence[Message]) -> list[bytes] | None:
    """The usual case, which needs no mapping for each message."""
    if len(settings.fields) > 1 or not settings.text:
        return None
    try:
        texts = list(map(str.encode, messages))  # type: ignore[arg-type]  # The error is the test.
    except (TypeError, UnicodeEncodeError):
        return None
    return texts if max(map(len, texts), default=0) <= MAX_BYTES else None
