"""Learning and scoring, with the model that workers use."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamfilter.evaluation.corpus import Corpus
from streamfilter.evaluation.learner import Learner
from streamfilter.evaluation.splits import Plan, Split, splits_of
from streamfilter.model import Judgements, Model
from streamfilter.model.arrays import Flags, Floats, Integers
from streamfilter.records import LOW_CONFIDENCE, SURE, UNTRAINED

Advance = Callable[[int], None]


class Fold(NamedTuple):
    """A split that was run: its time, and how many of its tested rows were also learned."""

    split: Split
    seconds: float
    also_in_training: int


@dataclass(frozen=True)
class Trial:
    """What the model made of each tested row. The arrays are in the files' order."""

    corpus: Corpus
    plan: Plan
    folds: list[Fold]
    tested: Integers
    probabilities: Floats
    guess: Integers
    """One past the last label where the model was untrained, and so made no guess."""
    reason: Integers

    @cached_property
    def truth(self) -> Integers:
        return self.corpus.labels[self.tested]

    @cached_property
    def wrong(self) -> Flags:
        return np.not_equal(self.guess, self.truth)

    @cached_property
    def confidence(self) -> Floats:
        highest: Floats = self.probabilities.max(axis=1)
        return highest

    @cached_property
    def has_evidence(self) -> Flags:
        """Where the minimum confidence alone decides between a label and `unsure`."""
        return np.isin(self.reason, (SURE, LOW_CONFIDENCE))


def fitted(corpus: Corpus, rows: Integers, vocabulary: int | None) -> Model:
    """A model of these rows alone, its vocabulary included."""
    model = Model(corpus.settings)
    Learner(model, corpus.examples, corpus.turns).learn(rows)
    if vocabulary:
        return model.restricted(corpus.examples.messages.take(rows).hashes, vocabulary)
    return model


def guesses(judged: Judgements) -> Integers:
    return np.where(judged.reason == UNTRAINED, judged.probabilities.shape[1], judged.guess)


def run_trial(corpus: Corpus, plan: Plan, advance: Advance = lambda rows: None) -> Trial:
    splits = splits_of(corpus, plan)
    # Load the compiled kernels now, or the first fold's time would include that.
    first = np.arange(2)
    fitted(corpus, first, plan.vocabulary).judge(corpus.encoded.take(first))
    folds, parts = [], []
    for split in splits:
        start = time.perf_counter()
        if plan.method == "online":
            parts.append(_online(corpus, advance))
            repeated = corpus.contents != split.test
        else:
            training = split.training(corpus)
            model = fitted(corpus, training, plan.vocabulary)
            parts.append(model.judge(corpus.encoded.take(split.test)))
            repeated = np.isin(corpus.contents[split.test], corpus.contents[training])
            advance(len(split.test))
        folds.append(Fold(split, time.perf_counter() - start, int(repeated.sum())))
    tested = np.concatenate([split.test for split in splits])
    order = np.argsort(tested)
    judged = Judgements._make((*(array[order] for array in _joined(parts)[:-1]), {}))
    judged.probabilities[judged.reason == UNTRAINED] = 1 / len(corpus.settings.labels)
    return Trial(
        corpus, plan, folds, tested[order], judged.probabilities, guesses(judged), judged.reason
    )


def _online(corpus: Corpus, advance: Advance) -> Judgements:
    model = Model(corpus.settings)
    learner, parts = Learner(model, corpus.examples, corpus.turns), []
    for row in np.arange(len(corpus.rows)).reshape(-1, 1):
        parts.append(model.judge(corpus.encoded.take(row)))
        learner.learn(row)
        advance(1)
    return _joined(parts)


def _joined(parts: list[Judgements]) -> Judgements:
    columns = list(zip(*parts, strict=True))
    return Judgements._make((*map(np.concatenate, columns[:-1]), {}))
