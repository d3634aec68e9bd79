"""Which rows are learned and which are tested."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from streamfilter.errors import InputError
from streamfilter.evaluation.corpus import Corpus
from streamfilter.model.arrays import Integers

Method = Literal["folds", "fold-column", "test", "online"]

USUAL_FOLDS = 5
_MOST_NAMED_FOLDS = 1000


@dataclass(frozen=True)
class Plan:
    """How an evaluation divides its rows into those that it learns and those that it tests."""

    method: Method = "folds"
    folds: int | None = None
    seed: int = 0
    vocabulary: int | None = None
    test_files: int = 0
    """How many of the corpus's files, counted from the last, are only tested."""


class Split(NamedTuple):
    """The rows that one fold tests."""

    name: str
    test: Integers
    """Every other row is learned, in the files' order as `train` would."""

    def training(self, corpus: Corpus) -> Integers:
        return np.delete(np.arange(len(corpus.rows)), self.test)


def stratified_folds(labels: Integers, folds: int, seed: int) -> Integers:
    """A fold for each row. Folds differ by at most one row, in all and for each label."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    dealt = np.empty(len(labels), np.int64)
    dealt[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % folds
    return dealt


def splits_of(corpus: Corpus, plan: Plan) -> list[Split]:
    size = len(corpus.rows)
    if plan.method == "online":
        return [Split("online", np.arange(size))]
    if plan.method == "test":
        start = corpus.files[-plan.test_files].rows.start
        if len(np.unique(corpus.labels[:start])) < 2:
            raise InputError("the training files have one label; add examples of another")
        return [Split("test", np.arange(start, size))]
    if plan.method == "fold-column":
        names, dealt = _named_folds(corpus)
    else:
        folds = plan.folds or min(USUAL_FOLDS, size)
        if folds > size:
            raise InputError(f"{size} rows cannot fill {folds} folds; lower --folds")
        names = [str(fold + 1) for fold in range(folds)]
        dealt = stratified_folds(corpus.labels, folds, plan.seed)
    return [Split(name, np.flatnonzero(dealt == fold)) for fold, name in enumerate(names)]


def _named_folds(corpus: Corpus) -> tuple[list[str], Integers]:
    # Shorter names first, so that 2 comes before 10.
    names = sorted({row.fold or "" for row in corpus.rows}, key=lambda name: (len(name), name))
    if not 2 <= len(names) <= _MOST_NAMED_FOLDS:
        raise InputError(
            f"--fold-column needs 2 to {_MOST_NAMED_FOLDS:,} different values "
            f"and has {len(names):,}; use --folds"
        )
    indexes = {name: index for index, name in enumerate(names)}
    return names, np.array([indexes[row.fold or ""] for row in corpus.rows])
