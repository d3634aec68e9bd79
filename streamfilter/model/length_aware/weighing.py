"""How much each example counts.

An example is scored by the model without it, and three things follow. Its *count* falls to 0 as
the model grows sure of it, since it then says little about where the labels part. Its *push* is
what its margin lacks of 1, as in a support vector machine. And both shrink with *doubt*, when the
two terms agree that its label is wrong.
"""

import math

from streamfilter.kernels.jit import finite_inlined, finite_kernel
from streamfilter.model import sums
from streamfilter.model.arrays import Counts, Flags, Hashes, Integers, Record, Records, Rows
from streamfilter.model.event_model import TRAINED
from streamfilter.model.length_aware import runs
from streamfilter.model.length_aware.evidence import Message, part_of
from streamfilter.model.length_aware.parameters import PUSH_UNIT, Packed
from streamfilter.model.length_aware.parts import strength_to_record
from streamfilter.model.length_aware.rates import Fit, Rates, estimate
from streamfilter.model.length_aware.scoring import (
    Room,
    Terms,
    guess_of,
    overlap_of,
    score_message,
    score_of,
    shortfall,
)
from streamfilter.model.tallying import Cells, Places, tally
from streamfilter.weights import DOUBTED, FULL_WEIGHT


@finite_inlined
def _logistic(x: float) -> float:
    return 1 / (1 + math.exp(min(-x, 50.0)))


@finite_inlined
def _lead(terms: Terms, label: int, of_bayes: float, of_margin: float, rates: Rates) -> float:
    """How far a label is ahead of the best other, by some mix of the terms."""
    best = -1e9
    for other in range(len(terms.bayes)):
        if other != label and rates.sums[sums.EXAMPLES, other]:
            best = max(best, of_bayes * terms.bayes[other] + of_margin * terms.margin[other])
    return float(of_bayes * terms.bayes[label] + of_margin * terms.margin[label] - best)


@finite_inlined
def _record_guess(p: Record, terms: Terms, label: int, weights: Record) -> None:
    """What calibration and one-sidedness are measured from."""
    guess, total = guess_of(p, terms), 0.0
    for other in range(len(terms.bayes)):
        behind = score_of(p, terms, other) - score_of(p, terms, guess)
        total += math.exp(max(p["sharpness"] * behind, -50.0))
    weights["overlap"] = max(round(100 * overlap_of(p, terms, label)), 1)
    weights["risk"] = round(100 - 100 / total)
    # Past a doubt of 90, the label is more likely wrong than the guess.
    weights["missed"] = min(100, 10 * (100 - weights["doubt"])) * (guess != label)


@finite_inlined
def _choose(
    p: Record, room: Room, fit: Fit, norm: float, label: int, heed: float, weights: Record
) -> None:
    """Set the count, the push and the doubt. `heed` is the share of the doubt that applies."""
    rates, _, terms = room
    margin = _lead(terms, label, 0.0, 1.0, rates)
    odds = _lead(terms, label, 1.0, p["margin_weight"], rates)
    # By the better term: judging by their sum starves the rare label of hard data.
    support = max(_lead(terms, label, 1.0, 0.0, rates), p["margin_weight"] * margin)
    doubt = _logistic(-p["doubt_slope"] * (support + p["doubt_odds"]))
    sure = p["sure_odds"] - p["shared_ease"] * fit.reliance
    need = _logistic(p["sure_slope"] * (sure - odds))
    typical = shortfall(overlap_of(p, terms, label), p["full_overlap"] * fit.usual_overlap)
    push = min((fit.maturity - margin) / (1 + p["softness"]), fit.maturity * p["most_push"])
    if not weights["leads"] or fit.reliance > 0.5:
        push = min(push, (p["copy_odds"] - odds) / p["margin_weight"])
    weights["count"] = round(FULL_WEIGHT * need * typical * (1 - heed * doubt)) * weights["leads"]
    weights["push"] *= round(PUSH_UNIT * max(push, 0.0) * (1 - heed * doubt) / norm)
    weights["doubt"], weights["typical"] = round(100 * doubt), round(100 * typical)


@finite_inlined
def _weigh(
    constants: Packed,
    counts: Counts,
    message: Message,
    sum_rows: tuple[Rows, Rows],
    example: tuple[int, bool, bool, bool],
    room: Room,
    weights: Record,
) -> None:
    """Weigh an example that is not in the counts.

    `sum_rows` has the rows of the shared sums, and of those that it will be added to. `example`
    has its label, whether that is ham, whether it was only reported, and whether it is new.
    """
    p, traits, (rates, _, terms) = constants[0][0], constants[1], room
    (shared_sums, own_sums), (label, is_ham, reported, new) = sum_rows, example
    fit = estimate(p, counts, shared_sums, own_sums[: sums.SUMS * (len(message.own) > 0)], rates)
    if not fit.notes & TRAINED or not rates.sums[sums.EXAMPLES, label]:
        share = p["report_weight"] if reported else 1.0
        weights["count"], weights["push"] = round(FULL_WEIGHT * share) * weights["leads"], 0
        weights["typical"] = round(100 * share)
        return
    divisor, norm, _ = score_message(p, traits, message, counts, fit, room)
    peers = counts[own_sums[sums.DISTINCT], label]
    heed = (p["first_doubt"] if new else p["most_doubt"]) * peers / (peers + p["doubt_examples"])
    _choose(p, room, fit, norm, label, heed, weights)
    run = runs.length(counts, own_sums, label)
    is_hard = fit.sharpness * _lead(terms, label, 1.0, p["margin_weight"], rates) < p["easy_odds"]
    if reported:  # Reports can make the model unsure of a text, but only moderators make it sure.
        needed = guess_of(p, terms) != label
        weights["count"], weights["push"] = round(p["report_weight"] * weights["count"]) * needed, 0
        weights["typical"] = round(p["report_weight"] * weights["typical"]) * needed
    elif weights["leads"]:
        _record_guess(p, terms, label, weights)
        if new:
            runs.join(run, is_hard, weights)
    if is_ham and weights["fields"] and not (reported or is_hard):
        weights["part"] = strength_to_record(p, traits, message, counts, fit, room, divisor, label)
    trust = runs.trust(p, run, weights)
    weights["push"] = round(weights["push"] * trust)
    weights["count"] = round(weights["count"] * max(trust, p["run_count"]))


@finite_inlined
def _shared_guess(
    constants: Packed, counts: Counts, message: Message, shared_sums: Rows, room: Room
) -> int:
    p, traits, (rates, _, terms) = constants[0][0], constants[1], room
    fit = estimate(p, counts, shared_sums, shared_sums[:0], rates)
    alone = Message(message.hashes, message.shared, message.own[:0])
    score_message(p, traits, alone, counts, fit, room)
    return guess_of(p, terms)


@finite_inlined
def _is_alike(new: Record, old: Record) -> bool:
    """Whether the difference is too small to be worth a write."""
    return bool(
        abs(new["count"] - old["count"]) <= 2
        and abs(new["push"] - old["push"]) <= 2 + old["push"] // 8
        and abs(new["doubt"] - old["doubt"]) <= 10
        and (new["doubt"] >= DOUBTED) == (old["doubt"] >= DOUBTED)
        and abs(new["overlap"] - old["overlap"]) <= 30
        and abs(new["typical"] - old["typical"]) <= 20
        and abs(new["risk"] - old["risk"]) <= 5
        and abs(new["missed"] - old["missed"]) <= 30
        and abs(new["part"] - old["part"]) <= 5 + old["part"] // 8
        and new["leads"] == old["leads"]
        and new["surprise"] == old["surprise"]
    )


@finite_kernel
def weigh_all(
    constants: Packed,
    cells: Cells,
    places: Places,
    shared: tuple[Hashes, Rows, Rows],
    examples: tuple[Integers, Hashes, Flags],
    ham: int,
    weights: Records,
    before: Records,
    room: Room,
) -> None:
    """As `EventModel.weigh`. An example that comes with a doubt has been overruled.

    `shared` has the features, their rows in the shared model, and the rows of its sums. `examples`
    has the labels, the tenants, and which were only reported.
    """
    (_, rows, offsets, sum_rows), (hashes, shared_rows, shared_sums) = places, shared
    (labels, tenants, reported), counts, new = examples, cells[0], len(before) == 0
    for example, label in enumerate(labels):
        given, start, end = weights[example], offsets[example], offsets[example + 1]
        if not new:
            tally(cells, places, example, label, before[example], -1)
        owned = tenants[example] != 0
        message = part_of(Message(hashes, shared_rows, rows[: len(rows) * owned]), start, end)
        if end > start and not given["doubt"]:
            about = label, label == ham, reported[example], new
            _weigh(constants, counts, message, (shared_sums, sum_rows[example]), about, room, given)
        else:
            given["push"] = 0
        if owned and given["overlap"]:
            guess = _shared_guess(constants, counts, message, shared_sums, room)
            given["surprise"] = guess != label
        if not new and _is_alike(given, before[example]):
            weights[example] = before[example]
        tally(cells, places, example, label, given, 1)
