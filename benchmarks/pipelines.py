"""The stock scikit-learn pipelines that accuracy is compared with."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.feature_extraction import text  # type: ignore[import-untyped]
from sklearn.naive_bayes import BernoulliNB, MultinomialNB  # type: ignore[import-untyped]
from sklearn.pipeline import make_pipeline  # type: ignore[import-untyped]
from sklearn.svm import LinearSVC  # type: ignore[import-untyped]

from benchmarks.trials import Corpus

PIPELINES: dict[str, Callable[[], Any]] = {
    "bernoulli_nb": lambda: make_pipeline(text.CountVectorizer(binary=True), BernoulliNB()),
    "multinomial_nb": lambda: make_pipeline(text.CountVectorizer(), MultinomialNB()),
    "word_svm": lambda: make_pipeline(text.TfidfVectorizer(), LinearSVC(random_state=0)),
    "char_svm": lambda: make_pipeline(
        text.TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True),
        LinearSVC(random_state=0),
    ),
}


def pipeline_errors(name: str, corpus: Corpus) -> int:
    errors = 0
    for training, test in corpus.splits():
        pipeline = PIPELINES[name]().fit(corpus.texts[training], corpus.labels[training])
        errors += int(np.sum(pipeline.predict(corpus.texts[test]) != corpus.labels[test]))
    return errors
