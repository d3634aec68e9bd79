"""What a label does to the examples, and through them to the counts.

Redis and the in-memory `Classifier` both learn through this, so they cannot disagree.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from streamfilter.model.arrays import Integers
from streamfilter.model.encoding import (
    Encoded,
    columns_of,
    encode_numbers,
    encode_rows,
    offsets_of,
)
from streamfilter.model.naive_bayes import FIRST_CATEGORY, Model
from streamfilter.records import TRAINED, Example, Outcome
from streamfilter.settings import Settings
from streamfilter.text import FAMILY_SHIFT


def with_features(settings: Settings, examples: Sequence[Example]) -> list[Example]:
    """The examples, with the features of their content. Tombstones have none."""
    encoded = encode_rows(settings, [example.content for example in examples]).capped()
    text, ends = encoded.hashes.astype("<u8").tobytes(), (8 * encoded.offsets).tolist()
    features = [text[start:end] for start, end in pairwise(ends)]
    for index, values in enumerate(encoded.categories.T):
        features[index] += values[values != 0].astype("<u8").tobytes()
    return [
        Example(*example[:7], counted, example.dropped)
        for example, counted in zip(examples, features, strict=True)
    ]


def counted(settings: Settings, examples: Sequence[Example]) -> Encoded:
    """Examples as they were counted, from their stored features."""
    hashes = np.frombuffer(bytearray().join([example.features for example in examples]), "<u8")
    offsets = offsets_of([len(example.features) // 8 for example in examples])
    categories = np.zeros((len(settings.categorical), len(examples)), np.uint64)
    if settings.categorical:
        places = np.flatnonzero(hashes >= FIRST_CATEGORY)
        fields = (hashes[places] - FIRST_CATEGORY) >> np.uint64(FAMILY_SHIFT)
        categories[fields, np.searchsorted(offsets, places, side="right") - 1] = hashes[places]
        hashes, offsets = np.delete(hashes, places), offsets - np.searchsorted(places, offsets)
    contents = [example.content for example in examples]
    numbers = encode_numbers(columns_of(settings.numeric, contents))
    return Encoded(hashes, offsets, numbers, categories)


def count(model: Model, examples: Iterable[Example], sign: int = 1) -> None:
    """Add examples at their stored weights, or with a sign of -1 take them out."""
    if live := [example for example in examples if example.label]:
        weights = np.array([example.weight for example in live])
        model.count(counted(model.settings, live), _labels(model, live), weights, sign)


def _labels(model: Model, examples: Sequence[Example]) -> Integers:
    indexes = {label: index for index, label in enumerate(model.settings.labels)}
    return np.array([indexes[example.label] for example in examples])


def _outcome(lesson: Example, known: Example | None) -> Outcome:
    overruled = known and lesson.stamp < known.stamp
    if known and overruled and not (known.dropped and lesson.stamp == TRAINED):
        return "stale"
    if not lesson.label:
        return "forgotten"
    if not known or not known.label:
        return "learned"
    same = known.label == lesson.label and known.content == lesson.content
    return "duplicate" if same else "relabelled"


class Ledger:
    """Keeps a model's counts equal to the weighted sum of its examples.

    `examples` need hold only those that the calls will touch.
    """

    def __init__(self, model: Model, examples: dict[bytes, Example]) -> None:
        self.model = model
        self.examples = examples
        self.changes = 0

    def teach(self, lessons: Iterable[Example]) -> list[Outcome]:
        """Learn examples that have their features, in order. A tombstone forgets."""
        outcomes: list[Outcome] = []
        waiting: dict[bytes, Example] = {}
        for lesson in lessons:
            if lesson.id in waiting:
                self._learn(waiting)
            known = self.examples.get(lesson.id)
            outcome = _outcome(lesson, known)
            outcomes.append(outcome)
            if known and outcome == "duplicate":
                self.examples[lesson.id] = known._replace(stamp=lesson.stamp)
            elif outcome != "stale":
                if known and known.label:
                    self._learn(waiting)
                    count(self.model, [known], -1)
                if lesson.label:
                    waiting[lesson.id] = lesson
                else:
                    self.examples[lesson.id] = Example(lesson.id, "", stamp=lesson.stamp)
                self.changes += bool(lesson.label or (known and known.label))
        self._learn(waiting)
        return outcomes

    def _learn(self, waiting: dict[bytes, Example]) -> None:
        if lessons := list(waiting.values()):
            encoded = counted(self.model.settings, lessons)
            weights = self.model.learn(encoded, _labels(self.model, lessons)).tolist()
            for lesson, weight in zip(lessons, weights, strict=True):
                self.examples[lesson.id] = Example(*lesson[:6], weight, lesson.features)
            waiting.clear()

    def drop(self, identities: Iterable[bytes]) -> None:
        """Forget examples without a moderator's word, as undo and `max_examples` do."""
        dropped = [self.examples.pop(identity) for identity in identities]
        count(self.model, dropped, -1)
        self.changes += len(dropped)
        for example in dropped:
            if example.stamp != TRAINED:  # Older feedback may still be on its way.
                self.examples[example.id] = Example(
                    example.id, "", time=example.stamp, stamp=example.stamp, dropped=True
                )
