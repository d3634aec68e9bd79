"""What the model must reach on public data."""

import csv
import os
from pathlib import Path

import pytest

from streamfilter.datasets import FileOptions
from streamfilter.evaluation import Plan, load_corpus, run_trial

CORPORA = os.environ.get("STREAMFILTER_CORPORA", "")
pytestmark = pytest.mark.skipif(not CORPORA, reason="needs the public corpora")

ADULT_NUMERIC = {"age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"}


def test_the_classic_set_up_for_the_sms_corpus():
    path = Path(CORPORA, "as-published", "SMSSpamCollection")
    chosen = {"event_model": "textbook", "tokenizer": "words"}
    trial = run_trial(
        load_corpus([str(path)], chosen, FileOptions()), Plan(folds=4, vocabulary=500)
    )
    assert len(trial.tested) == 5574
    assert trial.wrong.mean() <= 0.025


@pytest.mark.parametrize(
    ("name", "all_numeric", "scikit_learn_errors"),
    [
        ("iris", True, 6),
        ("wine", True, 5),
        ("breast_cancer", True, 34),
        ("mushroom", False, 396),
        ("car", False, 254),
        ("house_votes", False, 43),
        ("adult", False, 1458),
    ],
)
def test_tables_keep_up_with_scikit_learn(name, all_numeric, scikit_learn_errors):
    path = Path(CORPORA, "tables", f"{name}.csv")
    with path.open(encoding="utf-8") as file:
        fields = [field for field in next(csv.reader(file)) if field not in ("label", "fold")]
    numeric = [field for field in fields if all_numeric or field in ADULT_NUMERIC]
    chosen = {"numeric": numeric, "categorical": [f for f in fields if f not in numeric]}
    corpus = load_corpus([str(path)], chosen, FileOptions(fold_column="fold"))
    assert run_trial(corpus, Plan("fold-column")).wrong.sum() <= 1.05 * scikit_learn_errors + 2
