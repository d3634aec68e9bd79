"""Why a message got its verdict."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from streamfilter.model.arrays import Floats
from streamfilter.model.encoding import Encoded, encode_rows
from streamfilter.model.event_model import ABSENT
from streamfilter.model.hidden import revealed
from streamfilter.model.naive_bayes import Model
from streamfilter.model.verdicts import verdicts_for
from streamfilter.records import MIXED, REASONS, Verdict
from streamfilter.text import describe, locate

_LEAST_CHANCE = 1e-300


class Evidence(NamedTuple):
    """What some words, or a field's value, add to the guess's lead over its rival."""

    field: str
    """Empty for the prior, a part and near copies."""
    text: str
    """The words or value as they stood in the message, or a description in brackets."""
    weight: float
    """Log-odds: above 0 for the guess, below 0 against it."""


class Explanation(NamedTuple):
    """A verdict, and what led to it."""

    verdict: Verdict
    rival: str | None
    """The second most probable label."""
    score: float
    """The log-odds of the guess against its rival."""
    evidence: list[Evidence]
    """Strongest first. The weights add up to `score`. If a part of the text made the verdict
    `mixed`, its words come before all, as `[part: …]` with no weight."""


def explain(model: Model, fields: Mapping[str, bytes], revision: int) -> Explanation:
    message = encode_rows(model.settings, [fields])
    [verdict] = verdicts_for(model, message, revision)
    if verdict.guess is None or verdict.probability is None:
        return Explanation(verdict, None, 0.0, [])
    guess = model.settings.labels.index(verdict.guess)
    scores = model.scores(message).scores[0]
    rival = next(label for label in np.argsort(-scores, kind="stable") if label != guess)
    weights: dict[tuple[str, str], float] = defaultdict(float)
    if min(scores[guess], scores[rival]) > ABSENT / 2:
        for field, text, adds in (*_text(model, fields, message), *_values(model, fields, message)):
            weights[field, text] += float(adds[guess] - adds[rival])
    score = sum(weights.values())
    final = model.judge(message).probabilities[0]
    if abs(final[guess] - _chance(scores, guess)) > 1e-9:
        voted = math.log(final[guess]) - math.log(max(final[rival], _LEAST_CHANCE))
        like = (
            f"a near copy of example {verdict.like}" if verdict.like else "its near copies disagree"
        )
        weights["", f"[{like}]"] = more = voted - score
        score += more
    evidence = [Evidence(*where, weight) for where, weight in weights.items() if weight]
    evidence.sort(key=lambda item: -abs(item.weight))
    if verdict.reason == REASONS[MIXED] and (part := _part(model, fields, message)):
        evidence.insert(0, Evidence("", f"[part: {part}]", 0.0))
    return Explanation(verdict, model.settings.labels[rival], score, evidence)


def _part(model: Model, fields: Mapping[str, bytes], message: Encoded) -> str:
    features = model.text.part(message) or model.text.part(revealed(message))
    if not features:
        return ""
    whole = "\n".join(_texts(model, fields).values())
    spans = locate(whole, model.settings.tokenizer)[features.start : features.stop]
    return whole[min(span.start for span in spans) : max(span.end for span in spans)]


def _texts(model: Model, fields: Mapping[str, bytes]) -> dict[str, str]:
    names = model.settings.text
    return {name: fields[name].decode(errors="replace") for name in names if fields.get(name)}


def _chance(scores: Floats, label: int) -> float:
    return math.exp(scores[label] - np.logaddexp.reduce(scores))


Parts = Iterator[tuple[str, str, Floats]]


def _text(model: Model, fields: Mapping[str, bytes], message: Encoded) -> Parts:
    by_name = _texts(model, fields)
    names, texts = list(by_name), list(by_name.values())
    whole, ends = "\n".join(texts), np.cumsum([len(text) + 1 for text in texts])
    scores, with_hidden = model.read(message)
    parts = model.text.contributions(revealed(message) if len(with_hidden) else message)
    yield "", "[prior]", scores.scores[0] - parts.sum(axis=0)
    places = {feature: place for place, feature in enumerate(message.hashes.tolist())}
    for span in locate(whole, model.settings.tokenizer):
        field = names[np.searchsorted(ends, span.start, side="right")]
        yield field, describe(whole, span), parts[places[span.hash]]


def _values(model: Model, fields: Mapping[str, bytes], message: Encoded) -> Parts:
    settings = model.settings
    names = [name for name in settings.numeric + settings.categorical if name in fields]
    alone = encode_rows(settings, [*({name: fields[name]} for name in names), {}])
    alone = alone._replace(tenants=message.tenants.repeat(alone.size))
    *scores, nothing = model.scores(alone).scores
    for name, score in zip(names, scores, strict=True):
        yield name, fields[name].decode(errors="replace"), score - nothing
