"""What the report shows beyond the summary: curves, features and mistakes."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from streamfilter.evaluation.corpus import Corpus
from streamfilter.evaluation.measures import at_least
from streamfilter.evaluation.summary import blocking_confidence
from streamfilter.evaluation.trial import Trial, fitted, guesses
from streamfilter.model import Model, encode_rows
from streamfilter.model.arrays import Floats, Integers
from streamfilter.records import UNTRAINED
from streamfilter.text import FAMILY_SHIFT, Family, describe, locate

Points = list[tuple[float, float]]

_CURVE_POINTS = 300
_CURVE_FOLDS = 5
# Alone in a message, any strong feature would take the score to its limit. Each is therefore
# scored among features that were never learned.
_CONTEXT = 100
_UNKNOWN = Family.PAIR << FAMILY_SHIFT

_CANDIDATES = 20_000  # The commonest features, among which the strongest are sought.


def _spaced(first: int, last: int, count: int) -> Integers:
    """Whole numbers, evenly spread on a logarithmic axis."""
    return np.unique(np.geomspace(min(first, last), last, count).round().astype(np.int64))


def _points(xs: Floats | Integers, ys: Floats | Integers) -> Points:
    return list(zip(xs.tolist(), ys.tolist(), strict=True))


def _thresholds(confidence: Floats) -> Floats:
    """The values that occur, highest first, thinned where there are many."""
    values = np.unique(confidence[confidence > 0])[::-1]
    return values[:: len(values) // (10 * _CURVE_POINTS) + 1]


def caught_by_blocked(trial: Trial, positive: int) -> Points:
    """The shares of negatives blocked and positives caught, as the minimum confidence falls."""
    confidence = blocking_confidence(trial, positive)
    sides = confidence[trial.truth != positive], confidence[trial.truth == positive]
    return _points(*(at_least(side, _thresholds(confidence)) / len(side) for side in sides))


def accuracy_by_unsure(trial: Trial) -> Points:
    """The share left unsure and the accuracy of the rest, as the minimum confidence falls."""
    confidence = np.where(trial.has_evidence, trial.confidence, 0.0)
    thresholds = _thresholds(confidence)
    sure = at_least(confidence, thresholds)
    return _points(
        1 - sure / len(confidence), at_least(confidence[~trial.wrong], thresholds) / sure
    )


def learning_curve(trial: Trial) -> Points:
    """The error rate by the number of examples learned."""
    if trial.plan.method == "online":
        sizes = _spaced(10, len(trial.tested), 24)
        return _points(sizes, trial.wrong.cumsum()[sizes - 1] / sizes)
    corpus, random = trial.corpus, np.random.default_rng(trial.plan.seed)
    splits = [fold.split for fold in trial.folds[:_CURVE_FOLDS]]
    trainings = [random.permutation(split.training(corpus)) for split in splits]
    most = max(map(len, trainings))
    sizes = _spaced(max(4, 4 * len(corpus.settings.labels), most // 200), most, 10)
    errors = np.zeros(len(sizes))
    for split, training in zip(splits, trainings, strict=True):
        messages, truth = corpus.encoded.take(split.test), corpus.labels[split.test]
        for step, size in enumerate(sizes):
            model = fitted(corpus, np.sort(training[:size]), trial.plan.vocabulary)
            errors[step] += np.sum(guesses(model.judge(messages)) != truth)
    return _points(sizes, errors / sum(len(split.test) for split in splits))


def worst_mistakes(trial: Trial, most: int) -> list[int]:
    """Places in the trial's arrays, from the lowest probability of the true label up."""
    wrong = np.flatnonzero(trial.wrong & (trial.reason != UNTRAINED))
    order = np.argsort(trial.probabilities[wrong, trial.truth[wrong]], kind="stable")
    return list(map(int, wrong[order[:most]]))


def text_of(corpus: Corpus, row: int) -> str:
    fields = corpus.rows[row].fields
    return "\n".join(filter(None, map(fields.get, corpus.settings.text)))


class Feature(NamedTuple):
    """A word or other feature that speaks for a label, as the report lists it."""

    name: str
    strength: float
    """The log-odds that it adds to a strange message for the label, against the nearest rival."""
    examples: int


class Fitted:
    """The model of every row that is not test-only, and what it knows."""

    def __init__(self, trial: Trial) -> None:
        corpus = self._corpus = trial.corpus
        held_out = len(trial.tested) if trial.plan.method == "test" else 0
        self._rows = np.arange(len(corpus.rows) - held_out)
        self.model: Model = fitted(corpus, self._rows, trial.plan.vocabulary)
        examples = corpus.encoded.take(self._rows).capped()
        hashes, first, frequency = np.unique(examples.hashes, return_index=True, return_counts=True)
        ranked = np.argsort(-frequency, kind="stable")
        self._hashes, self.frequency = hashes[ranked], frequency[ranked]
        self._first_rows = np.searchsorted(examples.offsets, first[ranked], side="right") - 1
        self._vocabulary = trial.plan.vocabulary or len(hashes)

    def frequency_by_rank(self) -> Points:
        ranks = _spaced(1, len(self.frequency), _CURVE_POINTS)
        return _points(ranks, self.frequency[ranks - 1])

    def priors(self) -> Floats:
        """The probabilities of a message with nothing known in it."""
        chances: Floats = self.model.examples / max(self.model.examples.sum(), 1)
        if len(self._hashes) and self.model.text.weighs:
            blank = encode_rows(self._corpus.settings, [{}])
            strange = blank._replace(hashes=np.array([_UNKNOWN], np.uint64), offsets=np.arange(2))
            chances = self.model.judge(strange).probabilities[0]
        return chances

    def strongest(self, most: int) -> dict[str, list[Feature]]:
        """For each label, the text features and categorical values that most point to it."""
        settings = self._corpus.settings
        if not self.model.trained:
            return {}
        words = min(_CANDIDATES, self._vocabulary, int(np.sum(self.frequency > 1)))
        values = Counter(
            (name, row.fields[name].casefold())
            for row in self._corpus.rows[: len(self._rows)]
            for name in settings.categorical
            if name in row.fields
        ).most_common(_CANDIDATES)
        blank = encode_rows(settings, [{}]).take(np.zeros(words + 1, np.int64))
        padded = np.full((words + 1, _CONTEXT), _UNKNOWN, np.uint64)
        padded[:-1, -1] = self._hashes[:words]
        probes = (
            blank._replace(hashes=padded.ravel(), offsets=_CONTEXT * np.arange(words + 2)),
            encode_rows(settings, [{name: value} for (name, value), _ in values] + [{}]),
        )
        logs = [self.model.scores(probe).scores for probe in probes]
        evidence = np.concatenate([each[:-1] - each[-1] for each in logs])
        evidence = evidence[:, (learned := self.model.examples > 0)]
        ordered = np.sort(evidence, axis=1)
        strength, favoured = ordered[:, -1] - ordered[:, -2], evidence.argmax(axis=1)

        def feature(index: int) -> Feature:
            if index < words:
                return Feature(self._name(index), strength[index], int(self.frequency[index]))
            (name, value), count = values[index - words]
            return Feature(f"{name} = {value}", strength[index], count)

        found = {}
        for column, label in enumerate(np.flatnonzero(learned)):
            own = np.flatnonzero((favoured == column) & (strength > 0.005))
            distinct: dict[str, Feature] = {}
            for item in map(feature, own[np.argsort(-strength[own], kind="stable")][: 20 * most]):
                shapes = sum(name.startswith("[") for name in distinct)
                if item.name.startswith("[") and 3 * shapes >= most:  # Leave room for words.
                    continue
                distinct.setdefault(item.name.casefold(), item)
                if len(distinct) == most:
                    break
            found[settings.labels[label]] = list(distinct.values())
        return found

    def _name(self, rank: int) -> str:
        text, wanted = text_of(self._corpus, self._first_rows[rank]), int(self._hashes[rank])
        spans = locate(text, self._corpus.settings.tokenizer)
        return next((describe(text, span) for span in spans if span.hash == wanted), "[unnamed]")
