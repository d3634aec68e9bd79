"""The length-aware model over a table of counts: batches of messages, and of examples."""

import math

import numpy as np

from streamfilter.kernels.instructions import prefetch
from streamfilter.kernels.jit import finite_inlined, finite_step, kernel
from streamfilter.model import sums
from streamfilter.model.arrays import (
    Counts,
    Floats,
    Hashes,
    Integers,
    Record,
    Records,
    Rows,
    Singles,
)
from streamfilter.model.counts import (
    CountTable,
    Lookup,
    family_of,
    find_rows,
    is_known,
)
from streamfilter.model.encoding import Batch, Encoded, Labelled
from streamfilter.model.event_model import ABSENT, HIDES, ONE_SIDED, PADDED, SEEN, Scores
from streamfilter.model.length_aware.brevity import is_ham_by_length
from streamfilter.model.length_aware.evidence import (
    BLOCK,
    Message,
    evidence_of,
    part_of,
    weigh_block,
)
from streamfilter.model.length_aware.memo import SPAN, Keeper, Memo, new_memo
from streamfilter.model.length_aware.parameters import PUSH_UNIT, Packed, Parameters, packed
from streamfilter.model.length_aware.parts import Part, find_part, mixed_strength
from streamfilter.model.length_aware.rates import Fit, Rates, estimate
from streamfilter.model.length_aware.scoring import (
    Room,
    Terms,
    guess_of,
    new_room,
    score_from_memo,
    score_message,
    score_of,
    two_sidedness,
)
from streamfilter.model.length_aware.weighing import weigh_all
from streamfilter.model.sieve import may_hold
from streamfilter.model.tallying import cells_of, places_in, tally_all
from streamfilter.text import SPACED_LETTERS, Family, as_visible

_HIDDEN = Family.HIDDEN.value
_SHARED_SUMS = np.zeros(1, np.uint64)
_idle_keepers: list[Keeper] = []


@kernel
def _find_tenant_rows(wanted: Hashes, lookup: Lookup, sieve: Hashes) -> Rows:
    """The rows of tenants' features, most of which have none. It overwrites `wanted`."""
    rows, places, count = np.zeros(len(wanted), np.int32), np.empty(len(wanted), np.uint32), 0
    for i in range(len(wanted)):
        feature = wanted[np.uint64(count)] = wanted[i]
        places[np.uint64(count)] = i
        count += may_hold(sieve, feature)
    for place, row in enumerate(find_rows(wanted[:count], *lookup)):
        rows[places[place]] = row
    return rows


@kernel
def _look_up(batch: Batch, lookup: Lookup, sieve: Hashes) -> tuple[Message, Rows]:
    """The rows of all features; and of the shared sums, followed by those of each tenant."""
    hashes, offsets, tenants = batch
    everyone = np.concatenate((np.zeros(1, np.uint64), tenants))
    sum_rows = find_rows(sums.sum_features(everyone, 0, sums.SUMS), *lookup)
    shared = find_rows(hashes, *lookup)
    own = shared[:0]
    if len(tenants):
        own = _find_tenant_rows(sums.tenant_features(hashes, offsets, tenants), lookup, sieve)
    return Message(hashes, shared, own), sum_rows


@finite_inlined
def _is_owned(counts: Counts, sum_rows: Rows, tenants: Hashes, place: int) -> bool:
    """Whether a message has a tenant that has examples."""
    if not len(tenants) or not tenants[place]:
        return False
    return is_known(counts, sum_rows[sums.SUMS * (place + 1) + sums.EXAMPLES])


@finite_inlined
def _visible(features: Message, offsets: Integers, place: int, owned: bool) -> Message:
    """One message of a batch, without the hidden features that end it."""
    hashes, start, end = features.hashes, offsets[place], offsets[place + 1]
    while end > start and family_of(hashes[end - 1]) == _HIDDEN:
        end -= 1
    own = features.own[: len(hashes) * owned]
    return part_of(Message(hashes, features.shared, own), start, end)


@finite_inlined
def _fit_for(
    p: Record, counts: Counts, sum_rows: Rows, place: int, owned: bool, rates: Rates
) -> Fit:
    own = sum_rows[sums.SUMS * (place + 1) :][: sums.SUMS * owned]
    return estimate(p, counts, sum_rows, own, rates)


@finite_inlined
def _expect(counts: Counts, found: tuple[Message, Rows], offsets: Integers, place: int) -> None:
    """Start loading the counts for a tenant's message, which are seldom in the cache."""
    (features, sum_rows), labels = found, counts.shape[1]
    for row in sum_rows[sums.SUMS * (place + 1) :][: sums.SUMS]:
        prefetch(counts, np.uint64(row * labels))
    message = part_of(features, offsets[place], min(offsets[place + 1], offsets[place] + SPAN))
    for i in range(len(message.hashes)):
        prefetch(counts, np.uint64(message.shared[i] * labels))
        prefetch(counts, np.uint64(message.own[i] * labels))


@finite_inlined
def _sidedness(p: Record, terms: Terms, fit: Fit, message: Message, guess: int, ham: int) -> float:
    """Spacing letters out can lose the short words that all labels share, so it is no excuse."""
    sided = two_sidedness(p, terms, fit, guess)
    if sided < 1 and guess != ham:
        for feature in message.hashes:
            if feature == SPACED_LETTERS:
                return 1.0
    return sided


@finite_step
def _score_all(
    constants: Packed,
    batch: Batch,
    found: tuple[Message, Rows],
    counts: Counts,
    room: Room,
    memo: Memo,
    ham: int,
    scores: Floats,
    notes: Integers,
) -> tuple[bool, int, int]:
    p, traits = constants[0][0], constants[1]
    (_, offsets, tenants), (features, sum_rows) = batch, found
    (rates, _, terms), hiding, part = room, False, Part(0.0, 0, 0)
    fit, was_owned = _fit_for(p, counts, sum_rows, 0, False, rates), False
    for place in range(len(notes)):
        owned = _is_owned(counts, sum_rows, tenants, place)
        if owned or was_owned:
            fit, was_owned = _fit_for(p, counts, sum_rows, place, owned, rates), owned
        message = _visible(features, offsets, place, owned)
        if owned:
            _expect(counts, found, offsets, min(place + 1, len(notes) - 1))
            extent = score_message(p, traits, message, counts, fit, room)
        else:
            extent = score_from_memo(p, traits, message, counts, fit, room, memo)
        guess = guess_of(p, terms)
        sided = _sidedness(p, terms, fit, message, guess, ham)
        for label in range(scores.shape[1]):
            score = fit.sharpness * sided * score_of(p, terms, label)
            if not fit.has_text or offsets[place] == offsets[place + 1]:  # Only fields decide.
                score = math.log(max(rates.sums[sums.DISTINCT, label], 1))
            scores[place, label] = score if rates.sums[sums.EXAMPLES, label] else ABSENT
        hides = len(message.hashes) < offsets[place + 1] - offsets[place]
        hiding |= hides
        notes[place] = fit.notes | SEEN * extent.seen | ONE_SIDED * (sided < 1) | HIDES * hides
        if guess == ham:
            least = mixed_strength(p, rates, ham)
            part = find_part(p, traits, message, counts, fit, room, extent.divisor, ham, least)
            if not part.end and is_ham_by_length(
                p, traits, message, counts, fit, room, memo, extent, ham
            ):
                part = Part(least, 0, len(message.hashes))
            notes[place] |= PADDED * (part.end > 0)
    return hiding, part.start, part.end


@kernel
def _score(
    constants: Packed,
    batch: Batch,
    lookup: Lookup,
    sieve: Hashes,
    counts: Counts,
    remembered: tuple[Rows, Singles],
    ham: int,
    scores: Floats,
    notes: Integers,
) -> tuple[bool, int, int]:
    """Returns `Scores.hiding`, and the start and end of the part in the last message of ham."""
    found, room = _look_up(batch, lookup, sieve), new_room(counts.shape[1])
    memo = new_memo(*remembered)
    return _score_all(constants, batch, found, counts, room, memo, ham, scores, notes)


@finite_step
def _split_one(
    constants: Packed,
    batch: Batch,
    found: tuple[Message, Rows],
    counts: Counts,
    room: Room,
    ham: int,
    parts: Floats,
) -> None:
    p, traits = constants[0][0], constants[1]
    (features, sum_rows), (rates, block, terms) = found, room
    owned = _is_owned(counts, sum_rows, batch[2], 0)
    fit = _fit_for(p, counts, sum_rows, 0, owned, rates)
    message = _visible(features, batch[1], 0, owned)
    divisor, norm, _ = score_message(p, traits, message, counts, fit, room)
    factor = fit.sharpness * _sidedness(p, terms, fit, message, guess_of(p, terms), ham)
    for start in range(0, len(message.hashes), BLOCK):
        part = part_of(message, start, start + BLOCK)
        weigh_block(p, traits, part, counts, rates, fit, block)
        for i in range(len(part.hashes)):
            for label in range(counts.shape[1]):
                bayes, margin = evidence_of(block, counts.shape[1], label, i)
                margin *= p["margin_weight"] / (PUSH_UNIT * norm)
                parts[start + i, label] = factor * (bayes / divisor + margin)


@kernel
def _split(
    constants: Packed, batch: Batch, lookup: Lookup, sieve: Hashes, counts: Counts, ham: int
) -> Floats:
    parts, room = np.zeros((len(batch[0]), counts.shape[1])), new_room(counts.shape[1])
    _split_one(constants, batch, _look_up(batch, lookup, sieve), counts, room, ham, parts)
    return parts


def _revealed(examples: Labelled) -> Labelled:
    """An example counts its hidden text as if it were shown."""
    messages = examples.messages
    return examples._replace(messages=messages._replace(hashes=as_visible(messages.hashes)))


class LengthAware:
    """The default `EventModel`."""

    weighs = True

    def __init__(self, table: CountTable, parameters: Parameters, ham: int = -1) -> None:
        self._ham = ham
        self._table = table
        self._constants = packed(parameters)
        self._version = object()

    def score(self, messages: Encoded) -> Scores:
        scores, notes = self._room(messages.size)
        return Scores(scores, notes, self._score(messages.batch, scores, notes)[0])

    def score_into(self, batch: Batch, scores: Floats, notes: Integers) -> bool:
        return self._score(batch, scores, notes)[0]

    def part(self, message: Encoded) -> range:
        return range(*self._score(message.batch, *self._room(1))[1:])

    def _room(self, size: int) -> tuple[Floats, Integers]:
        return np.empty((size, self._table.counts.shape[1])), np.empty(size, np.int64)

    def _score(self, batch: Batch, scores: Floats, notes: Integers) -> tuple[bool, int, int]:
        try:
            keeper = _idle_keepers.pop()
        except IndexError:
            keeper = Keeper()
        table = self._table
        memo = keeper.arrays(self._version, table.counts)
        found = _score(
            self._constants,
            batch,
            table.lookup,
            table.sieve,
            table.counts,
            memo,
            self._ham,
            scores,
            notes,
        )
        _idle_keepers.append(keeper)
        return found

    def contributions(self, message: Encoded) -> Floats:
        batch, table = message.batch, self._table
        return _split(self._constants, batch, table.lookup, table.sieve, table.counts, self._ham)

    def weigh(self, examples: Labelled, weights: Records, before: Records) -> None:
        table, examples = self._table, _revealed(examples)
        hashes, tenants = examples.messages.hashes, examples.messages.every_tenant()
        places = places_in(table, examples)
        shared_rows = table.insert(hashes) if tenants.any() else places[1]
        shared_sums = table.insert(sums.sum_features(_SHARED_SUMS, 0, sums.SUMS))
        weigh_all(
            self._constants,
            cells_of(table),
            places,
            (hashes, shared_rows, shared_sums),
            (examples.labels, tenants, examples.reported),
            self._ham,
            weights,
            before,
            new_room(table.counts.shape[1]),
        )

    def count(self, examples: Labelled, weights: Records, sign: int) -> None:
        places = places_in(self._table, _revealed(examples))
        tally_all(cells_of(self._table), places, examples.labels, weights, sign)
