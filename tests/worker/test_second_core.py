import threading
from collections import Counter

import pytest

from streamfilter.worker import second_core
from tests.support.site import HAM, SPAM

BATCH = [(b"1-1", [b"text", b"hello"])] * 100


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(second_core, "_cores", lambda: 2)


def test_it_settles_on_the_fastest_part_and_notices_a_change():
    now = [0.0]
    core = second_core.SecondCore(lambda: now[0])

    def usual_part(best, slowness):
        parts = []
        for _ in range(1000):
            parts.append(len(BATCH) - len(core.shares(BATCH, backlog=True)[0]))
            now[0] += slowness * (1 + abs(parts[-1] - best) / 100)
        return Counter(parts[-500:]).most_common(1)[0]

    for best, slowness in (50, 1), (0, 1), (17, 5), (34, 0.5):
        part, times = usual_part(best, slowness)
        assert part == best and times > 400


def test_a_share_that_the_other_thread_has_not_begun_is_taken_back():
    core, release = second_core.SecondCore(), threading.Event()
    core._pool.submit(release.wait, 10)
    threads = core.map(lambda _: threading.current_thread(), ["first", "second"])
    release.set()
    assert threads == [threading.current_thread()] * 2


def test_two_shares_get_the_same_verdicts_in_the_same_order(own, monkeypatch):
    texts = [HAM * 30, SPAM * 30, "xylophone " * 90] * 40
    own.train()
    own.client.send_many(texts)
    own.worker().step()
    monkeypatch.setattr(second_core.SecondCore, "shares", lambda _, e, backlog: [e[:50], e[50:]])
    entries = own.client.send_many(texts)
    own.worker().step()
    verdicts = own.entries("verdicts")
    assert [verdict["entry"] for verdict in verdicts[120:]] == entries
    chances = [verdict["probability"] for verdict in verdicts]
    assert chances[120:] == chances[:120]


def test_where_a_second_thread_only_costs_it_is_seldom_tried():
    now, shared = [0.0], 0
    core = second_core.SecondCore(lambda: now[0])
    for _ in range(1200):
        threads = len(core.shares(BATCH, backlog=True))
        now[0], shared = now[0] + threads, shared + threads - 1
    assert 0 < shared < 80
