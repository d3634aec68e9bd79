"""A trial's figures, in the form that `--json` prints."""

from typing import Any

import numpy as np

from streamfilter.evaluation import measures
from streamfilter.evaluation.measures import share
from streamfilter.evaluation.trial import Fold, Trial
from streamfilter.model.arrays import Floats, Integers
from streamfilter.records import SURE, UNTRAINED
from streamfilter.settings import UNSURE, fold_label

Summary = dict[str, Any]

BLOCKED_LIMITS = (0.001, 0.01)


def summarize(trial: Trial) -> Summary:
    settings = trial.corpus.settings
    labels = settings.labels
    confusion = measures.confusion_matrix(trial.truth, trial.guess, len(labels))
    folds = [_fold(trial, fold) for fold in trial.folds]
    sure = trial.reason == SURE
    return {
        "method": trial.plan.method,
        "examples": len(trial.tested),
        "errors": int(trial.wrong.sum()),
        "accuracy": float(np.mean(~trial.wrong)),
        "mcc": measures.matthews(confusion),
        "unsure": float(np.mean(~sure)),
        "sure_errors": int(trial.wrong[sure].sum()),
        "calibration_error": measures.calibration_error(calibration_of(trial)),
        "also_in_training": sum(fold.also_in_training for fold in trial.folds),
        **_confusion(labels, confusion),
        "labels": {
            label: {
                "examples": int(confusion[index].sum()),
                "precision": share(confusion[index, index], confusion[:, index].sum()),
                "recall": share(confusion[index, index], confusion[index].sum()),
            }
            for index, label in enumerate(labels)
        },
        **_two_labels(trial),
        "folds": folds,
        "mean_accuracy": float(np.mean([fold["accuracy"] for fold in folds])),
        "mean_seconds": float(np.mean([fold["seconds"] for fold in folds])),
        "warnings": _warnings(trial),
    }


def calibration_of(trial: Trial) -> list[measures.Bin]:
    guessed = trial.reason != UNTRAINED
    return measures.calibration(trial.confidence[guessed], ~trial.wrong[guessed])


def positive_label(trial: Trial) -> int | None:
    """Of two labels that were both tested, the one to catch."""
    labels = list(map(fold_label, trial.corpus.settings.labels))
    counts = np.bincount(trial.truth, minlength=2)
    if len(labels) != 2 or not counts.all():
        return None
    for index, label in enumerate(labels):
        if label in ("spam", "1", "true", "yes") or labels[1 - index] == "ham":
            return index
    return 0 if counts[0] < counts[1] else 1


def blocking_confidence(trial: Trial, positive: int) -> Floats:
    """The highest minimum confidence at which each row gets the positive label, else 0."""
    return np.where(trial.has_evidence & (trial.guess == positive), trial.confidence, 0.0)


def _fold(trial: Trial, fold: Fold) -> Summary:
    wrong = trial.wrong[np.searchsorted(trial.tested, fold.split.test)]
    return {
        "fold": fold.split.name,
        "examples": len(wrong),
        "errors": int(wrong.sum()),
        "accuracy": float(np.mean(~wrong)),
        "seconds": fold.seconds,
    }


def _confusion(labels: tuple[str, ...], confusion: Integers) -> Summary:
    guessed = (*labels, UNSURE) if confusion[:, -1].any() else labels
    counts = {
        label: dict(zip(guessed, row, strict=False))
        for label, row in zip(labels, confusion.tolist(), strict=True)
    }
    rates = {
        label: {guess: share(count, total) for guess, count in row.items()}
        for (label, row), total in zip(counts.items(), confusion.sum(axis=1), strict=True)
    }
    return {"confusion": counts, "confusion_rates": rates}


def _two_labels(trial: Trial) -> Summary:
    index = positive_label(trial)
    if index is None:
        return {"positive": None, "roc_area": None, "operating_points": []}
    positive = trial.truth == index
    # Log-odds keep apart the probabilities that round to 1.
    logs = np.log(np.maximum(trial.probabilities, np.finfo(float).tiny))
    confidence = blocking_confidence(trial, index)
    return {
        "positive": trial.corpus.settings.labels[index],
        "roc_area": measures.roc_area(positive, logs[:, index] - logs[:, 1 - index]),
        "operating_points": [
            measures.operating_point(positive, confidence, limit)._asdict()
            for limit in BLOCKED_LIMITS
        ],
    }


def _warnings(trial: Trial) -> list[str]:
    corpus = trial.corpus
    warnings = [
        f"{corpus.place(row)}: the only row labelled {corpus.rows[row].label!r}; is that a label?"
        for row in np.flatnonzero(np.bincount(corpus.labels)[corpus.labels] == 1)[:10].tolist()
    ]
    if untrained := int(np.sum(trial.reason == UNTRAINED)):
        warnings.append(
            f"{untrained:,} of the rows came before two labels were learned: "
            f"they have no guess, count as errors, and are listed under '{UNSURE}'"
        )
    return warnings
