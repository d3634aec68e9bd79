"""Scoring messages as Python callers give them, for verdicts as they get them."""

import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain

from streamfilter.batches import batches
from streamfilter.content import MAX_BYTES, Message, fields_of, no_fields, too_large
from streamfilter.errors import InputError
from streamfilter.model.encoding import Encoded, encode, encode_rows
from streamfilter.model.naive_bayes import Model
from streamfilter.records import NO_FIELDS, REASONS, UNTRAINED, Verdict
from streamfilter.settings import UNSURE, Settings

_PART = 1000
_PART_LENGTH = 1 << 18
_MOST_THREADS = 4  # Past this, the Python between the kernels is the limit.

_new = tuple.__new__  # The same as calling Verdict, without a Python frame for each message.


@lru_cache(16)
def _meanings(labels: tuple[str, ...]) -> list[tuple[str, str, str | None]]:
    """Label, guess and reason, by outcome."""
    return [(UNSURE if why else guess, guess, why or None) for guess in labels for why in REASONS]


def verdicts_for(model: Model, messages: Encoded, revision: int) -> list[Verdict]:
    if not model.fit.trained:
        return [Verdict(UNSURE, None, None, REASONS[UNTRAINED], revision)] * messages.size
    _, probabilities, outcomes = model.judge(messages)
    meanings = map(_meanings(model.settings.labels).__getitem__, outcomes.tolist())
    return [
        _new(Verdict, (label, guess, probability, reason, revision, None, None, NO_FIELDS))
        for (label, guess, reason), probability in zip(meanings, probabilities.tolist())  # noqa: B905
    ]


def classify_one(model: Model, message: Message, revision: int) -> Verdict:
    return verdicts_for(model, _encode(model.settings, [message]), revision)[0]


def classify(model: Model, messages: Sequence[Message], revision: int) -> list[Verdict]:
    """The kernels release the interpreter's lock, so a long list is shared among a few threads."""

    def judge(batch: Sequence[Message]) -> list[Verdict]:
        return verdicts_for(model, _encode(model.settings, batch), revision)

    parts = _parts(messages)
    if len(parts) < 2:
        return judge(messages)
    with _collector_paused(), ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
        return list(chain.from_iterable(pool.map(judge, parts)))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """So many new verdicts would set off full collections that take as long as the scoring."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def checked(settings: Settings, fields: dict[str, bytes]) -> dict[str, bytes]:
    """The fields, if a worker would score them too."""
    if (size := _size(fields)) > MAX_BYTES:
        raise too_large(size)
    if fields.keys().isdisjoint(settings.fields):
        raise InputError(no_fields(settings))
    return fields


def _size(fields: dict[str, bytes]) -> int:
    return sum(map(len, fields.values()))


def _parts(messages: Sequence[Message]) -> list[Sequence[Message]]:
    parts: list[Sequence[Message]] = []
    for start in range(0, len(messages), _PART):
        part = messages[start : start + _PART]
        if set(map(type, part)) == {str} and sum(map(len, part)) <= _PART_LENGTH:
            parts.append(part)
        else:
            parts += batches(part, _length, _PART, _PART_LENGTH)
    return parts


def _length(message: Message) -> int:
    values = message.values() if isinstance(message, Mapping) else [message]
    return sum(len(value) for value in values if isinstance(value, str | bytes))


def _encode(settings: Settings, messages: Sequence[Message]) -> Encoded:
    if settings.fields == settings.text[:1]:
        try:  # The usual case, which needs no mapping for each message.
            texts = list(map(str.encode, messages))  # type: ignore[arg-type]
        except (TypeError, UnicodeEncodeError):
            pass
        else:
            if texts and max(map(len, texts)) <= MAX_BYTES:
                return encode(settings, [texts])
    return encode_rows(settings, [checked(settings, fields_of(settings, m)) for m in messages])
