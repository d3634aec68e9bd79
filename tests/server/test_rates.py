"""The audit sample and the rates that are estimated from it, where the truth is known."""

import random
from collections import Counter

import numpy as np
import pytest

from streamfilter.content import tenant_key
from streamfilter.operations import rates
from streamfilter.operations.review.sample import DAY, Draw, Pick
from streamfilter.settings import Settings
from streamfilter.store.filter import Filter
from streamfilter.store.review.queue import Answer, Queue, Write

HOUR = DAY // 24
NOBODY = tenant_key("").hex()


def feed(draw, verdicts, rng, weight=1):
    """Each verdict is (truth, label, guess, confidence, tenant). An item is named for its truth."""
    for place, key in draw.see([verdict[1] for verdict in verdicts], weight, rng):
        truth, label, guess, confidence, tenant = verdicts[place]
        draw.offer(Pick(key, f"{truth}:{key}", label, tenant, guess, confidence))


def alike(count, truth, label, confidence=0.99, tenant=NOBODY):
    return [(truth, label, label, confidence, tenant)] * count


def truths(picks):
    return {pick.item: pick.item.partition(":")[0] for pick in picks}


def estimated(verdicts, size=200, answered=1.0, tenant=None):
    draw, rng = Draw(size, 0), random.Random(1)
    feed(draw, verdicts, rng)
    draw.show(0)
    answers = truths(pick for pick in draw.sample() if rng.random() < answered)
    return rates.estimate(Settings(), [draw], answers, tenant)


def week(seed):
    """Uneven traffic with waves that the filter handles worse, and a moderator who is not always
    there. Returns the estimates and the true rates."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    hourly, spam_share = 10 ** rng.uniform(1.3, 2.6), rng.uniform(0.03, 0.6)
    blocked, missed = 10 ** rng.uniform(-3.3, -1.3), 10 ** rng.uniform(-2.3, -0.7)
    visits, diligence = rng.choice([0.03, 0.08, 0.4]), rng.uniform(0.6, 1)
    draws, answers, totals = [Draw(50, 0)], {}, Counter()
    for hour in range(7 * 24):
        now, wave = hour * HOUR, rng.random() < 0.02
        size = hourly * (0.2 if hour % 24 < 8 else 1.4)
        spam = size * spam_share * (15 if wave else 1)
        slips = min(0.8, missed * (4 if wave else 1))
        verdicts = []
        for truth, other, count, wrong in (
            ("ham", "spam", size * (1 - spam_share), blocked),
            ("spam", "ham", spam, slips),
        ):
            counts = numbers.multinomial(numbers.poisson(count), [wrong, 0.04, 0.96 - wrong])
            for label, each in zip((other, "unsure", truth), counts.tolist(), strict=True):
                verdicts += alike(each, truth, label)
                totals[truth, label] += each
                totals[truth] += each
        feed(draws[-1], verdicts, rng)
        draws[-1].show(now)
        visited = rng.random() < visits or hour == 7 * 24 - 1
        if (visited and draws[-1].shown) or now - draws[-1].start >= DAY:
            draws.append(draws[-1].close(now, 50))
            answers |= truths(pick for pick in draws[-2].sample() if rng.random() < diligence)
    true = {
        "ham_blocked": totals["ham", "spam"] / totals["ham"],
        "spam_missed": totals["spam", "ham"] / totals["spam"],
    }
    return rates.estimate(Settings(), draws, answers), true


def test_the_intervals_hold_the_truth_in_200_simulated_weeks():
    weeks = [week(seed) for seed in range(200)]
    assert max(report["sampled"] for report, _ in weeks) <= 8 * 50  # A new filter starts a day up.
    for name in "ham_blocked", "spam_missed":
        pairs = [(report["rates"][name], true[name]) for report, true in weeks]
        held = sum(r["share"] is not None and r["low"] <= t <= r["high"] for r, t in pairs)
        ratio = sum(r["share"] or 0 for r, _ in pairs) / sum(t for _, t in pairs)
        print(f"{name}: held in {held} of 200 weeks; mean estimate / mean truth {ratio:.2f}")
        assert held >= 180
        assert 0.8 < ratio < 1.25


def test_early_and_late_verdicts_are_picked_alike_also_when_some_stand_for_many():
    rng, picked = random.Random(2), Counter()
    for _ in range(100):
        draw = Draw(20, 0)
        feed(draw, alike(2000, "early", "ham"), rng)
        feed(draw, alike(200, "sampled", "ham"), rng, weight=10)
        feed(draw, alike(2000, "late", "ham"), rng)
        picked.update(truths(draw.picks()).values())
        assert draw.seen == {"ham": 6000}
    assert all(abs(count - 2000 / 3) < 70 for count in picked.values()), picked


def test_a_rare_verdict_leaves_its_share_to_the_others():
    draw = Draw(30, 0)
    verdicts = alike(900, "ham", "ham") + alike(90, "spam", "spam") + alike(2, "ham", "unsure")
    feed(draw, verdicts, random.Random(3))
    assert Counter(pick.label for pick in draw.picks()) == {"ham": 14, "spam": 14, "unsure": 2}


def test_the_next_draw_waits_for_its_allowance():
    first, rng = Draw(48, 0), random.Random(4)
    feed(first, alike(500, "ham", "ham"), rng)
    second = first.close(0, 48)
    feed(second, alike(500, "ham", "ham"), rng)
    shown = [second.show(now) or second.shown for now in (0, 6.1 * HOUR, 3 * DAY)]
    assert (first.shown, shown) == (48, [0, 12, 48])


def test_too_few_answers_give_no_figure():
    report = estimated(alike(900, "ham", "ham") + alike(100, "spam", "spam"), answered=0.1)
    assert [rate["share"] for rate in report["rates"].values()] == [None, None]
    assert report["suggestion"] is None
    assert rates.summary(report).startswith("too few to tell")


def test_seeing_no_error_is_not_certainty_unless_all_was_seen():
    verdicts = alike(900, "ham", "ham") + alike(900, "spam", "spam")
    part, whole = (estimated(verdicts, size)["rates"]["ham_blocked"] for size in (200, 1800))
    assert (part["share"], part["low"]) == (0, 0)
    assert 0.01 < part["high"] < 0.04
    assert (whole["share"], whole["high"]) == (0, 0)


@pytest.mark.parametrize(("confidence", "suggested"), [(0.96, "ham=0.9,spam=0.98"), (1, None)])
def test_the_suggestion_is_just_above_the_blocked_ham(confidence, suggested):
    verdicts = alike(5000, "ham", "ham") + alike(800, "spam", "spam")
    report = estimated(verdicts + alike(200, "ham", "spam", confidence))
    assert (report["suggestion"] or {}).get("min_confidence") == suggested
    assert (suggested or "No `--min-confidence`") in rates.summary(report)


def test_a_lower_setting_is_not_suggested_on_thin_evidence():
    report = estimated(alike(5000, "ham", "ham") + alike(800, "spam", "spam"))
    assert report["suggestion"]["is_present"]


def test_a_tenant_has_its_own_rates():
    a, b = tenant_key("a").hex(), tenant_key("b").hex()
    verdicts = alike(1000, "ham", "ham", tenant=a) + alike(1000, "ham", "spam", tenant=a)
    verdicts += alike(1000, "ham", "ham", tenant=b) + alike(1000, "spam", "spam", tenant=b)
    of_a, of_b = (estimated(verdicts, tenant=name)["rates"]["ham_blocked"] for name in "ab")
    assert of_a["low"] < 0.5 < of_a["high"] < 0.7
    assert of_b["share"] == 0


def test_a_tenants_suggestion_starts_from_its_own_minimum_confidence(own):
    own.run("configure", "--tenant-field", "site", "--min-confidence", 0.8)
    own.run("configure", "--tenant", "a", "--min-confidence", "spam=0.99")
    with Filter(own.url, own.name) as filter:
        draw, queue = Draw(60, now := filter.server.now(own.key("model"))), Queue(filter)
        for label in "ham", "spam":
            feed(draw, alike(500, label, label, tenant=tenant_key("a").hex()), random.Random(1))
        draw.show(now)
        assert queue.take_lease()
        answers = [
            Write("answers", p.item, Answer(p.label, "", now, "a", "", "")) for p in draw.picks()
        ]
        queue.write([Write("draws", str(now), vars(draw)), *answers])
    suggestion = own.json("status", "--tenant", "a")["true_rates"]["suggestion"]
    assert (suggestion["min_confidence"], suggestion["is_present"]) == ("ham=0.8,spam=0.99", True)
