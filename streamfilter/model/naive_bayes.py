"""The whole model: text, numeric and categorical evidence added up, and near copies."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from streamfilter.errors import InputError
from streamfilter.model import sums
from streamfilter.model.arrays import Floats, Hashes, Integers, Records
from streamfilter.model.copies import Copies
from streamfilter.model.copies.votes import VOTE
from streamfilter.model.counts import TENANT_FAMILY, TEXT_FAMILIES, CountTable
from streamfilter.model.deciding import Judgements, decide
from streamfilter.model.encoding import Batch, Encoded, Labelled
from streamfilter.model.event_model import EventModel, Scores
from streamfilter.model.fields import Numbers, categorical
from streamfilter.model.hidden import with_hidden_text
from streamfilter.model.length_aware import LengthAware, Parameters
from streamfilter.model.tallying import WEIGHTS
from streamfilter.model.textbook import Textbook
from streamfilter.settings import Settings
from streamfilter.text import FAMILY_SHIFT
from streamfilter.totals import Kind, Total, Totals, by_label
from streamfilter.weights import Weights

FIRST_CATEGORY = np.uint64(TEXT_FAMILIES << FAMILY_SHIFT)

# Of one label. With many more, a count could run into the push above it.
_MOST_EXAMPLES = 30_000_000

_DEFAULTS = Parameters()
_NO_VOTES = np.zeros(0, VOTE)
_NO_WEIGHTS = np.zeros(0, WEIGHTS)
_SKETCHES = Total(Kind.SKETCHES)


class Change(NamedTuple):
    """New values, not differences, so that applying a change twice does no harm."""

    features: Hashes
    labels: Integers
    counts: Integers
    totals: Totals
    sketches: Mapping[bytes, bytes] = {}
    """By an example's key. An empty one is removed."""


def _as_array(weights: Sequence[Weights]) -> Records:
    return np.fromiter(chain.from_iterable(weights), np.int64).view(WEIGHTS)


def _as_list(weights: Records) -> list[Weights]:
    return list(map(Weights._make, weights.tolist()))


class Model:
    """A table of counts, a few totals, and a sketch of each example.

    All three always equal the sum of what `count` adds for the examples at their weights. Labels
    are indexes into `settings.labels`.
    """

    def __init__(
        self, settings: Settings, parameters: Parameters = _DEFAULTS, base: "Model | None" = None
    ) -> None:
        labels, textbook = len(settings.labels), settings.event_model == "textbook"
        self.table: CountTable = (
            base.table.draft() if base else CountTable(labels, spectrum=textbook)
        )
        self.totals: Totals = dict(base.totals) if base else {}
        self.numbers: Numbers = Numbers(
            len(settings.numeric), labels, base.numbers if base else None
        )
        self._copies: Copies = Copies(base._copies if base else None)
        self._base_totals = dict(self.totals)
        self._parameters = parameters
        self._own_thresholds: dict[int, Sequence[float]] = {}
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Take settings that have the same labels and make the same features."""
        self.settings = settings
        self._thresholds = np.array([settings.thresholds], float)
        names = [label.casefold() for label in settings.labels]
        self._ham, self._spam = (names.index(n) if n in names else -1 for n in ("ham", "spam"))
        if settings.smoothing:
            self._chosen = self._parameters._replace(smoothing=settings.smoothing)
        else:
            self._chosen = self._parameters
        self._renew()

    def _renew(self) -> None:
        self.text: EventModel = (
            Textbook(self.table, self.settings.smoothing)
            if self.settings.event_model == "textbook"
            else LengthAware(self.table, self._chosen, self._ham)
        )

    def set_thresholds(self, tenant: bytes, thresholds: Sequence[float] | None) -> None:
        """Give the tenant with this key its own minimum confidence for each label, or none."""
        self._own_thresholds.pop(number := int.from_bytes(tenant, "little"), None)
        if thresholds:
            self._own_thresholds[number] = thresholds

    @property
    def examples(self) -> Integers:
        """How many examples each label has, over all tenants."""
        return np.array(list(by_label(self.totals, Kind.EXAMPLES, self.settings.labels).values()))

    @property
    def trained(self) -> bool:
        """Whether the shared model has examples of two labels."""
        row = self.table.find(sums.sum_features(np.zeros(1, np.uint64), sums.EXAMPLES, 1))
        return bool(np.count_nonzero(self.table.counts[row]) >= 2)

    @property
    def features(self) -> int:
        """How many features have a count."""
        return int(self.table.vocabulary[: TENANT_FAMILY + 1].sum())

    def is_whole(self) -> bool:
        """Whether the counts and the sketches are all there, going by the totals."""
        expected = by_label(self.totals, Kind.COUNTS, self.settings.labels)
        sketches = len(self.numbers.entries) or self._copies.size
        counted = self.table.totals.sum(axis=0).tolist() == list(expected.values())
        return counted and sketches == self.totals.get(_SKETCHES, 0)

    def read(self, messages: Encoded) -> tuple[Scores, Integers]:
        """The scores of the text alone, and the messages in which hidden text counted."""
        return with_hidden_text(self.text, messages, self._ham, self._spam)

    def scores(self, messages: Encoded) -> Scores:
        scores, _ = self.read(messages)
        if len(messages.numbers):
            self.numbers.add_scores(messages, scores)
        if len(messages.categories):
            categorical.add_scores(self.table, messages, scores)
        return scores

    def judge(self, messages: Encoded) -> Judgements:
        scores, notes, _ = self.scores(messages)
        judged = Judgements(scores, np.empty(len(notes)), np.empty_like(notes), notes, {})
        self._decide(messages.batch, self._thresholds_for(messages), judged)
        return judged

    def judge_into(self, batch: Batch, judged: Judgements) -> bool:
        """The same into the caller's arrays, for text alone. False if some of that is hidden."""
        if self.text.score_into(batch, judged.probabilities, judged.reason):
            return False
        judged.likes.clear()
        self._decide(batch, self._thresholds, judged)
        return True

    def _decide(self, batch: Batch, thresholds: Floats, judged: Judgements) -> None:
        """`judged` comes with the scores and the notes, in place of probabilities and reasons."""
        scores, probability, guess, notes, likes = judged
        votes = self._copies.poll(batch, self._spam, self._ham) if self.text.weighs else _NO_VOTES
        if decide(scores, notes, votes, thresholds, self._ham, probability, guess):
            nearest = votes["nearest"]
            liked = nearest.nonzero()[0]
            likes.update(zip(liked.tolist(), self._copies.keys_of(nearest[liked]), strict=True))

    def _thresholds_for(self, messages: Encoded) -> Floats:
        if not self._own_thresholds or not len(messages.tenants):
            return self._thresholds
        rows = self._thresholds.repeat(messages.size, axis=0)
        for place, own in enumerate(map(self._own_thresholds.get, messages.tenants.tolist())):
            if own:
                rows[place] = own
        return rows

    def learn(self, examples: Labelled) -> list[Weights]:
        """Weigh and count new examples, one after another."""
        for label in np.flatnonzero(self.examples > _MOST_EXAMPLES):
            if label in examples.labels:
                raise InputError(
                    f"label {self.settings.labels[label]!r} is full; set --max-examples"
                )
        weights = np.zeros(len(examples.keys), WEIGHTS)
        weights["leads"] = weights["fields"] = examples.messages.filled()
        if self.text.weighs:
            self._copies.sort_in(examples, self._spam, weights)
        self.text.weigh(examples, weights, _NO_WEIGHTS)
        self._count_beside_text(examples, weights, 1)
        return _as_list(weights)

    def reweigh(self, examples: Labelled, weights: Sequence[Weights]) -> list[Weights]:
        """Weigh counted examples again, one after another, each against all the others."""
        if not self.text.weighs:
            return list(weights)
        before, after = _as_array(weights), np.zeros(len(weights), WEIGHTS)
        for name in "copy", "leads", "fields", "run", "run_up", "run_down":
            after[name] = before[name]
        self._copies.sort_in(examples, self._spam, after)
        self.text.weigh(examples, after, before)
        self._note_counts()
        return _as_list(after)

    def count(self, examples: Labelled, weights: Sequence[Weights], sign: int = 1) -> None:
        """Add examples whose weights are known, or with a sign of -1 take them out."""
        given = _as_array(weights)
        self.text.count(examples, given, sign)
        if self.text.weighs and sign > 0:
            self._copies.add(examples, given)
        elif self.text.weighs:
            self._copies.remove(examples.keys)
        self._count_beside_text(examples, given, sign)

    def _count_beside_text(self, examples: Labelled, weights: Records, sign: int) -> None:
        counted = weights["fields"] > 0
        categorical.count(self.table, examples, counted, sign)
        sketches = self.text.weighs * int(np.count_nonzero(np.diff(examples.messages.offsets)))
        if self.settings.numeric:
            sketches = len(examples.keys)
            entries = self.numbers.entries_of(examples, counted)
            self.numbers.apply(entries if sign > 0 else dict.fromkeys(entries, b""))
        self._add_total(_SKETCHES, sign * sketches)
        for label, more in enumerate(np.bincount(examples.labels).tolist()):
            self._add_total(Total(Kind.EXAMPLES, self.settings.labels[label]), sign * more)
        self._note_counts()

    def _add_total(self, name: Total, more: int) -> None:
        if more:
            self.totals[name] = self.totals.get(name, 0) + more

    def _note_counts(self) -> None:
        totals = self.table.totals.sum(axis=0).tolist()
        for label, total in zip(self.settings.labels, totals, strict=True):
            name = Total(Kind.COUNTS, label)
            self._add_total(name, total - self.totals.get(name, 0))
        self._renew()

    def draft(self) -> "Model":
        """A model to learn in without touching this one. It cannot score."""
        return Model(self.settings, self._parameters, self)

    def change(self) -> Change:
        """What a draft has changed; for any other model, everything."""
        before = self._base_totals
        totals = {name: n for name, n in self.totals.items() if n != before.get(name, 0)}
        return Change(*self.table.cells(), totals, self.sketches_of(list(self.sketched())))

    def sketched(self) -> set[bytes]:
        """The keys of the sketches that `change` holds."""
        return self._copies.changed() | self.numbers.entries.keys()

    def sketches_of(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """As they are stored. All at once, they would take half as much memory as the model."""
        sketches = dict(zip(keys, self._copies.sketches_of(keys), strict=True))
        if self.settings.numeric:
            return {key: self.numbers.entry(key) + text for key, text in sketches.items()}
        return sketches

    def apply(self, change: Change) -> None:
        self.table.assign(change.features, change.labels, change.counts)
        self.table.tidy()
        self.totals.update(change.totals)
        sketches = change.sketches
        if size := self.numbers.entry_size:
            self.numbers.apply({key: sketch[:size] for key, sketch in sketches.items()})
            sketches = {key: sketch[size:] for key, sketch in sketches.items()}
        if sketches:
            self._copies.apply(sketches)
        self._renew()

    def tidy(self) -> None:
        """Give back the memory of forgotten features."""
        self.table.tidy()
        self._renew()

    def arrange(self) -> None:
        """Make a model that has just been loaded faster to score with."""
        self.table.arrange()
        self._renew()

    def restricted(self, counted: Hashes, vocabulary: int) -> "Model":
        """For scoring only: it knows just the text features that occur most often in `counted`."""
        distinct, frequency = np.unique(counted[counted < FIRST_CATEGORY], return_counts=True)
        chosen = distinct[np.argsort(-frequency, kind="stable")[:vocabulary]]
        features, labels, counts = self.table.cells()
        keep = (features >= FIRST_CATEGORY) | np.isin(features, chosen)
        model = Model(self.settings, self._parameters)
        model.apply(Change(features[keep], labels[keep], counts[keep], self.totals))
        model.numbers, model._copies = self.numbers, self._copies
        model._own_thresholds = self._own_thresholds
        return model
