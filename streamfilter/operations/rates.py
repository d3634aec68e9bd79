"""The true error rates, estimated from moderators' answers to the audit sample.

Each answer stands for as many verdicts as it was drawn from. The intervals come from a Bayesian
bootstrap: every answer's weight is multiplied by a random gamma variate, and half an answer of each
kind is added, as in the Jeffreys interval, so that seeing no error does not pass for certainty.
"""

import dataclasses
import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from streamfilter.content import tenant_key
from streamfilter.operations import rules
from streamfilter.operations.review.sample import WEEK, Draw, Pick
from streamfilter.settings import UNSURE, Settings
from streamfilter.store.filter import Filter
from streamfilter.store.review.queue import Queue

HAM = "ham"
FEWEST_ANSWERS = 20
BLOCKED_LIMIT = 0.001

_NAMES = {HAM: "ham_blocked", "spam": "spam_missed"}
_SETTINGS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 0.9999, 0.99999)
_SIMULATIONS = 2000

Report = dict[str, Any]


class _Case(NamedTuple):
    pick: Pick
    truth: str
    weight: float


def true_rates(filter: Filter, tenant: str | None = None) -> Report:
    """Over the last seven days; with no tenant, of all traffic."""
    queue, now = Queue(filter), filter.server.now(filter.keys.head)
    draws = [Draw.of(draw) for _, draw in queue.scan("draws")]
    draws = [draw for draw in draws if (draw.end or now) > now - WEEK]
    answers = queue.answers(pick.item for draw in draws for pick in draw.sample())
    truths = {item: answer.label for item, answer in answers.items()}
    settings = filter.head().settings
    if tenant and (own := rules.confidence(filter, tenant)) is not None:
        if isinstance(own, dict):  # A label that it does not name has the filter's minimum.
            named = {settings.labels[settings.label_index(label)]: p for label, p in own.items()}
            own = dict(zip(settings.labels, settings.thresholds, strict=True)) | named
        settings = dataclasses.replace(settings, min_confidence=own)
    return estimate(settings, draws, truths, tenant)


def estimate(
    settings: Settings, draws: Iterable[Draw], truths: Mapping[str, str], tenant: str | None = None
) -> Report:
    """`truths` has the label that a moderator gave to each item that was answered."""
    sample = _Sample(draws, truths, tenant)
    report: Report = {"days": 7, "sampled": sample.size, "answered": len(sample.cases), "rates": {}}
    for label in settings.labels:
        rate = sample.rate(label, _is_another_label(label))
        report["rates"][_NAMES.get(label, f"{label}_mislabelled")] = rate
    return report | {"suggestion": _suggestion(settings, sample)}


def _is_another_label(truth: str) -> Callable[[Pick], bool]:
    return lambda pick: pick.label not in (truth, UNSURE)


class _Sample:
    """The answered picks of one tenant, or of all, each with the verdicts that it stands for."""

    def __init__(
        self, draws: Iterable[Draw], truths: Mapping[str, str], tenant: str | None
    ) -> None:
        every: list[_Case] = []
        for draw in draws:
            picks = draw.sample()
            sizes = Counter(pick.label for pick in picks)
            weights = {label: draw.seen[label] / size for label, size in sizes.items()}
            every += [_Case(p, truths.get(p.item, ""), weights[p.label]) for p in picks]
        key = None if tenant is None else tenant_key(tenant).hex()
        own = [case for case in every if key in (None, case.pick.tenant)]
        wanted, answered = _by_verdict(own), _by_verdict(case for case in own if case.truth)
        # The picks that nobody answered are taken to be like those of their verdict that were.
        scale = {label: wanted[label] / weight for label, weight in answered.items()}
        self.size = len(own)
        self.is_whole = wanted.keys() == answered.keys()
        self.cases = [c._replace(weight=c.weight * scale[c.pick.label]) for c in own if c.truth]
        squares = _by_verdict(case._replace(weight=case.weight**2) for case in every)
        self._typical = {
            label: squares[label] / weight * scale.get(label, 1)
            for label, weight in _by_verdict(every).items()
        }

    def weights(self, truth: str, is_error: Callable[[Pick], bool]) -> list[list[float]]:
        """Of the answers with this label: the weights of the errors, and of the rest."""
        cases = [case for case in self.cases if case.truth == truth]
        return [[c.weight for c in cases if is_error(c.pick) == side] for side in (True, False)]

    def rate(self, truth: str, is_error: Callable[[Pick], bool]) -> Report:
        """The share of the messages with this true label that are errors, if it can be told."""
        errors, rest = self.weights(truth, is_error)
        counts = {"answers": len(errors) + len(rest), "errors": len(errors)}
        if counts["answers"] < FEWEST_ANSWERS or not self.is_whole:
            return counts | {"share": None, "low": None, "high": None}
        others = [w for label, w in self._typical.items() if label not in (truth, UNSURE)]
        rng = random.Random(0)  # The same answers always give the same interval.
        wrong = _totals(errors, max(others, default=1.0), rng)
        right = _totals(rest, self._typical.get(truth, 1.0), rng)
        shares = sorted(a / (a + b) for a, b in zip(wrong, right, strict=True))
        share, tail = sum(errors) / (sum(errors) + sum(rest)), _SIMULATIONS // 40
        low, high = min(share, shares[tail]), max(share, shares[-tail])
        return counts | {"share": share, "low": low, "high": high}


def _by_verdict(cases: Iterable[_Case]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for case in cases:
        totals[case.pick.label] = totals.get(case.pick.label, 0) + case.weight
    return totals


def _totals(weights: list[float], typical: float, rng: random.Random) -> list[float]:
    """Likely numbers of messages behind these answers. Only those never seen are in doubt."""
    mean = sum(weight - 1 for weight in weights) + (typical - 1) / 2
    variance = sum((weight - 1) ** 2 for weight in weights) + (typical - 1) ** 2 / 2
    if mean < 1e-6:
        return [len(weights)] * _SIMULATIONS
    shape, scale = mean**2 / variance, variance / mean
    return [len(weights) + rng.gammavariate(shape, scale) for _ in range(_SIMULATIONS)]


def _suggestion(settings: Settings, sample: _Sample) -> Report | None:
    """The lowest minimum confidence that would have kept blocked ham within the limit.

    One below the present setting is suggested only if the whole interval is within the limit.
    """
    if HAM not in settings.labels:
        return None
    thresholds = dict(zip(settings.labels, settings.thresholds, strict=True))
    for_ham = thresholds.pop(HAM)
    present = min(thresholds.values())
    for setting in sorted({*_SETTINGS, present}):
        blocked = sample.rate(HAM, _is_blocked_at(setting))
        if blocked["share"] is None:
            return None
        if blocked["high" if setting < present else "share"] <= BLOCKED_LIMIT:
            parts = [f"{HAM}={for_ham:g}", *(f"{label}={setting:g}" for label in thresholds)]
            suggestion = {"min_confidence": ",".join(parts), "is_present": setting == present}
            return suggestion | {"ham_blocked": blocked}
    return None


def _is_blocked_at(setting: float) -> Callable[[Pick], bool]:
    return lambda pick: pick.guess != HAM and pick.confidence >= setting


def percent(share: float) -> str:
    return f"{100 * share:.2g}%" if 0.0001 <= share < 0.1 else f"{share:.0%}"


def interval(rate: Report) -> str:
    return f"{percent(rate['low'])} to {percent(rate['high'])}"


def advice(report: Report) -> str:
    """What to do about the rates, as a sentence; empty if there is nothing to say."""
    if suggestion := report["suggestion"]:
        within = f"(95% interval {interval(suggestion['ham_blocked'])})"
        if suggestion["is_present"]:
            return (
                f"The present `--min-confidence` blocks at most 0.1% of the sample's ham {within}."
            )
        option = f"`--min-confidence {suggestion['min_confidence']}`"
        return f"{option} would have blocked at most 0.1% of the sample's ham {within}."
    if report["rates"].get(_NAMES[HAM], {}).get("share") is not None:
        return "No `--min-confidence` would have kept blocked ham to 0.1%; check labels and rules."
    return ""


def summary(report: Report) -> str:
    """All of it in words, for `status`."""
    known = [
        f"{name.replace('_', ' ')} {percent(rate['share'])} ({interval(rate)})"
        for name, rate in report["rates"].items()
        if rate["share"] is not None
    ]
    answered = f"{report['answered']:,} of {report['sampled']:,} audit items answered in 7 days"
    if not known:
        return f"too few to tell: {answered}; `streamfilter serve` has the review page"
    unknown = "; too few for the rest" * (len(known) < len(report["rates"]))
    return f"{', '.join(known)}{unknown}; {answered}. {advice(report)}".rstrip()
