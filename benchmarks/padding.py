"""How much spam gets through with padding, hidden filler or markup inside its words.

STREAMFILTER_CORPORA=FOLDER python -m benchmarks.padding [padding] [hiding] [markup]
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from benchmarks import trials
from benchmarks.accuracy import table
from benchmarks.disguises import HIDINGS, MARKUPS, OTHER_MARKUPS, Disguise
from benchmarks.trials import Corpus
from streamfilter import Classifier

_TIMES = 1, 3, 10
_PLACES = "before", "after", "round"
_MOST_SPAM = 100  # Of each fold.
_LONGEST_SPAM = 4000


class Fold(NamedTuple):
    """A model, and the messages that it has not learned."""

    model: Classifier
    ham: list[str]
    spam: list[str]

    def labelled(self, label: str, texts: Sequence[str]) -> int:
        return sum(verdict.label == label for verdict in self.model.classify_many(texts))


def folds_of(corpus: Corpus) -> list[Fold]:
    def fold(training: trials.Integers, test: trials.Integers) -> Fold:
        ham, spam = (list(corpus.texts[corpus.having(label, test)]) for label in ("ham", "spam"))
        spam = [text[:_LONGEST_SPAM] for text in spam[:_MOST_SPAM]]
        return Fold(trials.trained(corpus, training), ham, spam)

    return [fold(*split) for split in corpus.splits()]


def filler(ham: Sequence[str], length: int, rng: random.Random) -> str:
    """Real ham of about this many characters."""
    text = ""
    while len(text) < length:
        text += rng.choice(ham) + " "
    return text[:length].rsplit(" ", 1)[0]


def padded(spam: str, ham: Sequence[str], times: int, place: str, rng: random.Random) -> str:
    length = times * len(spam)
    before = {"before": length, "after": 0, "round": length // 2}[place]
    return f"{filler(ham, before, rng)} {spam} {filler(ham, length - before, rng)}".strip()


def padding_shares(folds: Sequence[Fold]) -> dict[str, float]:
    """Of padded spam the share that is `ham`, and of real ham the share that is `mixed`."""
    rng, passed = random.Random(0), Counter[str]()
    for fold in folds:
        for times in _TIMES:
            for place in _PLACES:
                texts = [padded(spam, fold.ham, times, place, rng) for spam in fold.spam]
                count = fold.labelled("ham", texts)
                passed.update({"All": count / 9, f"{times}×": count / 3, place: count / 3})
    spam = sum(len(fold.spam) for fold in folds)
    columns = "All", *(f"{times}×" for times in _TIMES), *_PLACES
    verdicts = [verdict for fold in folds for verdict in fold.model.classify_many(fold.ham)]
    mixed = sum(verdict.reason == "mixed" for verdict in verdicts) / len(verdicts)
    cut = sum(fold.labelled("ham", [text[:40] for text in fold.spam]) for fold in folds)
    others = {"Not padded, but cut to 40 characters": cut / spam, "Ham mixed": mixed}
    return {column: passed[column] / spam for column in columns} | others


def _hidings(ham: Sequence[str]) -> Iterator[tuple[str, Disguise]]:
    for name, template in HIDINGS.items():

        def hide(text: str, rng: random.Random, template: str = template) -> str:
            words = re.sub('[<>"]', " ", filler(ham, 3 * len(text), rng))
            return re.sub(
                "TEXT|FILLER", lambda slot: text if slot[0] == "TEXT" else words, template
            )

        yield name, hide


def caught_shares(
    folds: Sequence[Fold], disguises: Mapping[str, Disguise] | None
) -> dict[str, float]:
    """Disguised over plain spam that is labelled spam. With no disguises, under hidden filler."""
    rng, caught = random.Random(0), Counter[str]()
    for fold in folds:
        for name, disguise in disguises.items() if disguises else _hidings(fold.ham):
            caught[name] += fold.labelled("spam", [disguise(text, rng) for text in fold.spam])
    plain = sum(fold.labelled("spam", fold.spam) for fold in folds)
    return {name: count / plain for name, count in caught.items()}


def _report(title: str, shares: Mapping[str, Mapping[str, float]]) -> None:
    names = next(iter(shares.values()))
    rows = ([name, *(f"{each[name]:.1%}" for each in shares.values())] for name in names)
    table(title, ["", *shares], rows)


def main() -> None:
    folder = trials.corpora_folder()
    corpora = trials.load_all(folder) + trials.load_all(folder, "harder")
    folds = {corpus.name: folds_of(corpus) for corpus in corpora if corpus.is_binary}
    wanted = sys.argv[1:] or ["padding", "hiding", "markup"]
    if "padding" in wanted:
        shares = {name: padding_shares(each) for name, each in folds.items()}
        _report("Padded spam labelled ham", shares)
    for kind, disguises in ("hiding", None), ("markup", MARKUPS | OTHER_MARKUPS):
        if kind in wanted:
            shares = {name: caught_shares(each, disguises) for name, each in folds.items()}
            _report(f"Spam caught under {kind}, over plain spam caught", shares)


if __name__ == "__main__":
    main()
