"""`streamfilter worker`."""

import gc
import logging
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack

import click

from streamfilter.cli.options import filter_options


@click.command()
@click.option("--consumer", metavar="C", help="Its name in the group.  [default: host and process]")
@click.option("--drain", is_flag=True, help="Stop when all work is done.")
@click.option(
    "--claim-after", type=float, default=30.0, metavar="SECONDS",
    help="Take over entries that another worker has held this long.  [default: 30]",
)  # fmt: skip
@click.option(
    "--metrics-port", type=click.IntRange(0, 65535), metavar="P",
    help="Serve /metrics, /healthz and /readyz.",
)  # fmt: skip
@click.option("--metrics-host", default="127.0.0.1", metavar="HOST", show_default=True)
@click.option(
    "--wait-for-redis", is_flag=True, help="At the start, wait for Redis rather than fail."
)
@filter_options
def worker(
    consumer: str | None, drain: bool, claim_after: float, metrics_port: int | None,
    metrics_host: str, wait_for_redis: bool, url: str, name: str,
) -> None:  # fmt: skip
    """Score messages and learn from feedback until stopped."""
    on_signal(lambda: sys.exit(0))  # Nothing is in hand yet.
    from streamfilter.worker import logs, systemd

    logs.configure()
    running = systemd.NotifyingWorker(url, name, consumer=consumer, claim_after=claim_after)

    def stop() -> None:
        running.stop()
        if not running.started:  # Do not sit out a compilation, or the loading of a large model.
            sys.exit(0)

    on_signal(stop)
    with ExitStack() as cleanup:
        if metrics_port is not None:
            from streamfilter.worker.probes import serve

            port = cleanup.enter_context(serve(running, metrics_host, metrics_port))
            logging.getLogger(__name__).info("serving", extra={"host": metrics_host, "port": port})
        # A batch is thousands of short-lived lists and no cycles; collecting during one is waste.
        gc.set_threshold(100_000)
        running.run(drain=drain, wait_for_redis=wait_for_redis)


def on_signal(action: Callable[[], object]) -> None:
    """On SIGTERM and Ctrl-C."""
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: action())
