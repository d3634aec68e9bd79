"""`streamfilter serve`."""

import gc
import logging
import sys
from contextlib import suppress

import click

from streamfilter.cli.commands.worker import on_signal
from streamfilter.cli.options import filter_options
from streamfilter.errors import UnavailableError
from streamfilter.operations import tokens
from streamfilter.store.filter import Filter

log = logging.getLogger(__name__)


@click.command()
@click.option("--host", default="127.0.0.1", metavar="HOST", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8025, metavar="P", show_default=True)
@click.option(
    "--timeout", type=click.FloatRange(0.01, 60), default=3.0, metavar="SECONDS",
    help="Answer 503 if a verdict or receipt takes longer.", show_default=True,
)  # fmt: skip
@filter_options
def serve(host: str, port: int, timeout: float, url: str, name: str) -> None:
    """Serve the HTTP API, Akismet's protocol and the review page until stopped."""
    on_signal(lambda: sys.exit(0))
    from streamfilter.server.running import Server
    from streamfilter.worker import logs

    logs.configure()
    with Filter(url, name) as filter, suppress(UnavailableError):  # It answers 503 meanwhile.
        if not tokens.listed(filter):
            advice = "run `streamfilter tokens add NAME --role moderator`"
            log.warning("every request needs a token, and there is none", extra={"advice": advice})
    server = Server(url, name, host, port, timeout)
    log.info("serving", extra={"host": host, "port": server.port, "page": server.url})
    gc.set_threshold(20_000)  # As in a worker: many short-lived objects, and few cycles.
    server.run()
