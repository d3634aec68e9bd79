"""Scoring messages as Python callers give them, for verdicts as they get them."""

from collections import defaultdict
from collections.abc import Sequence

from streamfilter.content import MAX_BYTES, SHARED, Message, fields_of, message_of
from streamfilter.model.deciding import Judgements, room_for_one
from streamfilter.model.encoding import NO_TENANTS, Encoded, encode, encode_rows
from streamfilter.model.naive_bayes import Model
from streamfilter.records import NO_FIELDS, REASONS, UNTRAINED, Verdict, as_text
from streamfilter.settings import UNSURE, Settings
from streamfilter.text import OneText

_new = tuple.__new__  # The same as calling Verdict, without a Python frame for each message.
_idle_rooms = defaultdict[int, list[tuple[OneText, Judgements]]](list)  # By the number of labels.


def verdicts_for(model: Model, messages: Encoded, revision: int) -> list[Verdict]:
    return _verdicts(model.settings.labels, model.judge(messages), revision)


def _verdicts(labels: Sequence[str], judged: Judgements, revision: int) -> list[Verdict]:
    _, probabilities, guesses, reasons, likes = judged
    liked = [None] * len(guesses)
    for place, key in likes.items():
        liked[place] = as_text(key[len(SHARED) :])  # type: ignore[call-overload]
    verdicts, columns = [], (guesses.tolist(), probabilities.tolist(), reasons.tolist(), liked)
    for index, chance, why, like in zip(*columns):  # noqa: B905
        label = guess = labels[index]
        reason = None
        if why:
            label, reason = UNSURE, REASONS[why]
            if why == UNTRAINED:
                guess = chance = None
        fields = label, guess, chance, reason, revision, None, None, NO_FIELDS, like, None, None
        verdicts.append(_new(Verdict, fields))
    return verdicts


def classify(model: Model, messages: Sequence[Message], revision: int) -> list[Verdict]:
    return verdicts_for(model, _encode(model.settings, messages), revision)


def classify_text(model: Model, text: str, revision: int) -> Verdict | None:
    """One message in arrays that are used again, since making them takes as long as scoring it.

    None if it takes more than a short text with nothing hidden: that is for `classify`.
    """
    settings = model.settings
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return None
    if len(data) > OneText.LONGEST or not settings.is_plain:
        return None
    idle = _idle_rooms[len(settings.labels)]
    try:
        reader, judged = room = idle.pop()
    except IndexError:
        reader, judged = room = OneText(), room_for_one(len(settings.labels))
    batch, verdict = (reader.hashes(data, settings.tokenizer), reader.offsets, NO_TENANTS), None
    if model.judge_into(batch, judged):
        [verdict] = _verdicts(settings.labels, judged, revision)
    idle.append(room)
    return verdict


def _encode(settings: Settings, messages: Sequence[Message]) -> Encoded:
    if settings.is_plain:
        try:  # The usual case, which needs no mapping for each message.
            texts = list(map(str.encode, messages))  # type: ignore[arg-type]
        except (TypeError, UnicodeEncodeError):
            pass
        else:
            if texts and max(map(len, texts)) <= MAX_BYTES:
                return encode(settings, [texts])
    return encode_rows(settings, [message_of(settings, fields_of(settings, m)) for m in messages])
