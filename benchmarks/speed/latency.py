"""From send to verdict, and the time that commands take to start."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.speed import workloads
from benchmarks.speed.rig import Rig, medians, row, seconds, wait
from benchmarks.speed.steady import steady


def _quantiles(call: Callable[[str], object], before: Callable[[str], object]) -> list[float]:
    times = []
    for text in workloads.sms().texts(1200):
        before(text)
        times.append(1e6 * seconds(partial(call, text)))
    return [float(each) for each in np.quantile(times, [0.5, 0.99])]


def ask() -> None:
    with Rig(workloads.sms()) as rig, rig.running():
        client = rig.client
        rig.wait_for_workers(1)

        def label(text: str) -> None:
            client.receipt(client.label("ham", f"{text[::-1]} {time.monotonic_ns()}"))

        # A PING varies severalfold with scheduling, so its best round is the yardstick.
        ping = min(_quantiles(lambda text: rig.redis.ping(), str)[0] for _ in range(10))

        def measure(work: str, before: Callable[[str], object] = str) -> None:
            middle, worst = sorted(_quantiles(client.ask, before) for _ in range(5))[2]
            ours = f"{middle:.0f} µs, p99 {worst:,.0f} µs"
            row(
                f"Send to verdict, {work}", ours, "a PING", f"{ping:.0f} µs", f"{middle / ping:.1f}"
            )

        measure("idle")
        measure("just after a label", label)
        with rig.running(steady("messages", 10_000)):
            sent = rig.length("verdicts")
            wait(lambda: rig.length("verdicts") > sent + 5000)
            measure("at 10,000 messages a second")


def start() -> None:
    with Rig(workloads.sms()) as rig:
        for command in ["--help"], ["status"], ["send", "hi"], ["configure"], ["classify", "hi"]:
            [took] = medians(partial(seconds, partial(rig.command, *command)), rounds=5)
            row(f"`streamfilter {' '.join(command)}`", f"{took:.2f} s")
        row(
            "A worker, from its start to its first verdict",
            f"{medians(partial(first_verdict, rig))[0]:.2f} s",
        )


def first_verdict(rig: Rig) -> float:
    with rig.running():
        return seconds(partial(rig.client.ask, "hello", timeout=600))
