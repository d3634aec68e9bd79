"""Four-fold evaluation of the SMS corpus, from file to accuracy, against scikit-learn.

STREAMFILTER_CORPORA=FOLDER python benchmarks/evaluate.py
"""

import contextlib
import io
import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import CountVectorizer  # type: ignore[import-untyped]
from sklearn.model_selection import StratifiedKFold, cross_val_score  # type: ignore[import-untyped]
from sklearn.naive_bayes import BernoulliNB  # type: ignore[import-untyped]
from sklearn.pipeline import make_pipeline  # type: ignore[import-untyped]

from streamfilter.cli import main as command_line

ROUNDS = 15  # The two take turns, and the best round of each is reported.
CLASSIC = ("--event-model", "textbook", "--tokenizer", "words", "--vocabulary", "500")


def streamfilter(path: Path, *options: str) -> float:
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(io.StringIO()):
        arguments = ["evaluate", str(path), "--folds", "4", "--json", *options]
        command_line(arguments, standalone_mode=False)
    return float(json.loads(printed.getvalue())["accuracy"])


def scikit_learn(path: Path, **vectorizer: Any) -> float:
    with path.open(encoding="utf-8") as file:
        labels, texts = zip(*(line.split("\t", 1) for line in file), strict=True)
    pipeline = make_pipeline(CountVectorizer(binary=True, **vectorizer), BernoulliNB())
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    return float(cross_val_score(pipeline, texts, labels, cv=folds).mean())


def seconds(run: Callable[[], float]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def compare(name: str, ours: Callable[[], float], theirs: Callable[[], float]) -> None:
    accuracy, their_accuracy = ours(), theirs()  # Start-up happens here, and is not timed.
    rounds = [(seconds(ours), seconds(theirs)) for _ in range(ROUNDS)]
    best, their_best = map(min, zip(*rounds, strict=True))
    print(
        f"{name}: streamfilter {1000 * best:.0f} ms ({accuracy:.2%} right), "
        f"scikit-learn {1000 * their_best:.0f} ms ({their_accuracy:.2%} right), "
        f"ratio {best / their_best:.2f}"
    )


def main() -> None:
    if "STREAMFILTER_CORPORA" not in os.environ:
        sys.exit("Set STREAMFILTER_CORPORA to the folder with as-published/SMSSpamCollection.")
    path = Path(os.environ["STREAMFILTER_CORPORA"], "as-published", "SMSSpamCollection")
    compare("defaults", partial(streamfilter, path), partial(scikit_learn, path))
    compare(
        "classic",
        partial(streamfilter, path, *CLASSIC),
        partial(scikit_learn, path, token_pattern=r"[a-z']+", max_features=500),
    )


if __name__ == "__main__":
    main()
