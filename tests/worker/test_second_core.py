import pytest

from streamfilter.worker import second_core
from tests.support.site import HAM, SPAM

BATCH = [(b"1-1", [b"text", b"hello"])] * 100


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(second_core, "_cores", lambda: 2)


def test_it_settles_on_the_faster_way_and_notices_a_change():
    now = [0.0]
    core = second_core.SecondCore(lambda: now[0])

    def share_halved(whole, halved):
        ways = []
        for _ in range(1000):
            ways.append(len(core.shares(BATCH, backlog=True)) == 2)
            now[0] += halved if ways[-1] else whole
        return sum(ways[-500:]) / 500

    assert share_halved(whole=1.0, halved=0.8) > 0.9
    assert share_halved(whole=1.0, halved=1.2) < 0.1
    assert share_halved(whole=5.0, halved=3.0) > 0.9


def test_halves_get_the_same_verdicts_in_the_same_order(own, monkeypatch):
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
