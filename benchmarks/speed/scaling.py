"""More workers, and more partitions."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from benchmarks.speed import workloads
from benchmarks.speed.rig import ROUNDS, Process, Rig, Run, cpu_seconds, medians, row
from benchmarks.speed.workloads import Fields


@contextmanager
def _held_to(share: float, workers: list[Process]) -> Iterator[None]:
    """Stop each process whenever it has had more than its share of a core, as a CPU quota does."""
    done = threading.Event()

    def throttle() -> None:
        started, before = time.monotonic(), list(map(cpu_seconds, workers))
        while not done.wait(0.004):
            allowed = share * (time.monotonic() - started)
            for worker, used in zip(workers, before, strict=True):
                over = cpu_seconds(worker) - used > allowed
                worker.send_signal(signal.SIGSTOP if over else signal.SIGCONT)

    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _drain(rig: Rig, messages: list[Fields], count: int, share: float | None = None) -> Run:
    """The workers start first and are frozen while the backlog is made."""
    rig.clear()
    with ExitStack() as cleanup:
        workers = [cleanup.enter_context(rig.running()) for _ in range(count)]
        rig.wait_for_workers(count)
        for worker in workers:
            worker.send_signal(signal.SIGSTOP)
        rig.client.send_many(messages)
        if share:
            cleanup.enter_context(_held_to(share, workers))
        else:
            for worker in workers:
                worker.send_signal(signal.SIGCONT)
        return rig.watch("verdicts", len(messages), workers)


def workers() -> None:
    messages = workloads.mail().traffic(150_000)
    with Rig(workloads.mail()) as rig:

        def rate(count: int) -> float:
            return _drain(rig, messages, count, 1 / 3).rate

        one, *more = medians(*(partial(rate, count) for count in (1, 2, 3)))
    for count, ours in enumerate(more, 2):
        work = f"Mail, {count} workers with a third of a core each"
        row(work, f"{ours:,.0f}/s", "one such", f"{one:,.0f}/s", f"{ours / one:.2f}")


@contextmanager
def _redis_apart(rig: Rig) -> Iterator[None]:
    """Give Redis a core of its own, as it has in production."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(rig.redis.info()["process_id"], {min(cores)})
    os.sched_setaffinity(0, cores - {min(cores)} or cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def partitions() -> None:
    messages = workloads.sms().traffic(1_200_000)
    with Rig(workloads.sms()) as rig, _redis_apart(rig):
        for parts, count in (1, 1), (1, 2), (1, 4), (4, 1), (8, 1), (8, 4):
            rig.command("configure", "--partitions", parts)
            run = sorted(_drain(rig, messages, count) for _ in range(ROUNDS))[ROUNDS // 2]
            work = f"CPU a message, partitions {parts}, workers {count}: workers, Redis"
            row(work, f"{run.worker_cpu:.2f} µs, {run.redis_cpu:.2f} µs")
