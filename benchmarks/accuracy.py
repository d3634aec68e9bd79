"""Errors on eight text corpora beside four scikit-learn pipelines, and how far they can be trusted.

STREAMFILTER_CORPORA=FOLDER python -m benchmarks.accuracy
"""

import argparse
import json
import os
import random
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks import trials
from benchmarks.disguises import DISGUISES
from benchmarks.pipelines import PIPELINES, pipeline_errors
from benchmarks.trials import Corpus, times_fewer
from streamfilter.settings import DEFAULT_CONFIDENCE

Errors = dict[str, list[int]]
"""By pipeline and corpus."""


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n")
    for row in header, ["---"] + ["--:"] * (len(header) - 1), *rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def peers(folder: Path, corpora: Sequence[Corpus]) -> Errors:
    """Runs the pipelines. Where the folder has a record of their errors, the record counts."""
    errors = {name: [pipeline_errors(name, corpus) for corpus in corpora] for name in PIPELINES}
    path = folder / "peer-errors.json"
    recorded = json.loads(path.read_bytes()) if path.exists() else {}
    for name, counts in errors.items():
        for place, corpus in enumerate(corpora):
            expected = recorded.get(corpus.name, {}).get(name, counts[place])
            if expected != counts[place]:
                print(f"{name} on {corpus.name}: {counts[place]} here, {expected} in {path.name}")
                counts[place] = expected
    return errors


def report_errors(corpora: Sequence[Corpus], theirs: Errors, shuffles: int) -> None:
    def errors(order: trials.Order, **settings: str) -> list[int]:
        return [trials.cross_validate(corpus, order, **settings).errors for corpus in corpora]

    def ratios(ours: Sequence[int]) -> list[float]:
        return [times_fewer(theirs["word_svm"], ours), times_fewer(best, ours)]

    best = list(map(min, *theirs.values()))
    runs = {
        "streamfilter": errors(trials.as_given),
        "… sorted by label": errors(trials.sorted_by_label),
        "… sorted in reverse": errors(trials.sorted_in_reverse),
        "… in bursts": errors(trials.in_bursts),
        "… `textbook`": errors(trials.as_given, event_model="textbook"),
        **theirs,
    }
    table(
        "Errors",
        ["Model", *(corpus.name for corpus in corpora), "vs word_svm", "vs best"],
        ([name, *ours, *(f"{r:.2f}" for r in ratios(ours))] for name, ours in runs.items()),
    )
    spread = np.array([ratios(errors(trials.shuffled(seed))) for seed in range(shuffles)])
    print(f"\nOver {shuffles} other orders of the examples:")
    for name, column in zip(("word_svm", "best"), spread.T, strict=True):
        print(f"vs {name}: {column.mean():.2f} ({column.min():.2f} to {column.max():.2f})")


def report_confidence(corpora: Sequence[Corpus]) -> None:
    def row(corpus: Corpus) -> list[str]:
        result = trials.cross_validate(corpus)
        shares = ["", ""]
        if corpus.is_binary:
            shares = [f"{result.blocked('spam'):.1%}", f"{result.blocked('ham'):.2%}"]
        unsure = np.mean(result.label == "unsure")
        return [corpus.name, f"{result.calibration_error:.3f}", f"{unsure:.1%}", *shares]

    header = ["Corpus", "Calibration error", "Unsure", "Spam caught", "Ham blocked"]
    table(f"At a minimum confidence of {DEFAULT_CONFIDENCE}", header, map(row, corpora))


def report_thin_models(corpora: Sequence[Corpus], draws: int) -> None:
    cases = [(size, further) for size in (10, 100, 1000) for further in (0, 1000)]

    def cell(corpus: Corpus, size: int, further: int) -> str:
        shares = [trials.thin(corpus, size, further, seed).blocked("ham") for seed in range(draws)]
        return f"{np.mean(shares):.1%} ({max(shares):.1%})"

    table(
        f"Ham blocked after few examples: the mean of {draws} draws (the worst)",
        [
            "Corpus",
            *(f"{size} + {further} spam" if further else str(size) for size, further in cases),
        ],
        ([corpus.name, *(cell(corpus, *case) for case in cases)] for corpus in corpora),
    )


def report_imbalance(corpora: Sequence[Corpus], draws: int) -> None:
    def cells(corpus: Corpus, rare: str) -> list[str]:
        results = [trials.imbalanced(corpus, rare, seed) for seed in range(draws)]
        return [f"{np.mean([r.recall(label) for r in results]):.0%}" for label in corpus.names]

    table(
        f"Guessed right after 1,000 examples of one label and 10 of the other, over {draws} draws",
        ["Corpus", "Rare spam: ham", "spam", "Rare ham: ham", "spam"],
        ([corpus.name, *cells(corpus, "spam"), *cells(corpus, "ham")] for corpus in corpora),
    )


def report_disguises(corpora: Sequence[Corpus]) -> None:
    def row(corpus: Corpus) -> list[str]:
        shares = trials.caught_in_disguise(corpus, DISGUISES, random.Random(0))
        worst = min(shares, key=shares.__getitem__)
        passed = sum(share >= 0.95 for share in shares.values())
        mean = np.mean(list(shares.values()))
        return [corpus.name, f"{mean:.3f}", str(passed), f"{shares[worst]:.3f} ({worst})"]

    table(
        f"Disguised over plain spam labelled spam, under {len(DISGUISES)} disguises",
        ["Corpus", "Mean", "At 0.95 or more", "Worst"],
        map(row, corpora),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10, help="of each random trial")
    draws = max(1, parser.parse_args().draws)
    if "STREAMFILTER_CORPORA" not in os.environ:
        sys.exit("Set STREAMFILTER_CORPORA to a folder laid out as docs/accuracy.md describes.")
    folder = Path(os.environ["STREAMFILTER_CORPORA"])
    corpora = trials.load_all(folder)
    if not corpora:
        sys.exit(f"There is no text/*.jsonl in {folder}.")
    binary = [corpus for corpus in corpora if corpus.is_binary]
    report_errors(corpora, peers(folder, corpora), draws)
    report_confidence([*corpora, trials.pooled(corpora)])
    report_thin_models(binary, draws)
    report_imbalance(binary, draws)
    report_disguises(binary)


if __name__ == "__main__":
    main()
