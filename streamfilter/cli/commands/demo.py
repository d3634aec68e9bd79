"""`streamfilter demo`."""

import logging
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import click

from streamfilter.cli.commands.worker import on_signal
from streamfilter.cli.output import compiling_notice
from streamfilter.cli.shown import verdict_text
from streamfilter.client import Client
from streamfilter.datasets import Dataset, FileOptions
from streamfilter.operations import tokens
from streamfilter.settings import Settings
from streamfilter.store.connection import private
from streamfilter.store.filter import Filter
from streamfilter.store.keys import DEFAULT_NAME
from streamfilter.store.tokens import Tokens, digest_of

SAMPLE = Path(__file__).with_name("model_written_sample.tsv")

_MESSAGES = (
    "Are you still coming for dinner tonight?",
    "WINNER! Claim your free $500 prize now, call 09061701461",
    "WINNER! Сlаim yоur f.r.e.e $500 𝐩𝐫𝐢𝐳𝐞 now, call 09061701461",
    "xylophone",
)
_SCAM = "Hi mum, I dropped my phone. Can you send me some money for a new one today?"
_VARIANT = "Hi dad, I dropped my phone. Can you send me some money today?"
_PATIENCE = 120.0


@click.command()
@click.option("--serve", is_flag=True, help="Stay up afterwards, with traffic and the review page.")
def demo(serve: bool) -> None:
    """Show the whole product on a private, throwaway server."""
    from streamfilter.worker import Worker, logs

    logs.configure(logging.ERROR)
    on_signal(sys.exit)
    with ExitStack() as cleanup:
        program = private.find_program()
        url = cleanup.enter_context(
            private.real_server(program) if program else private.fake_server()
        )
        kind = Path(program).name if program else "fakeredis (no redis-server is on PATH)"
        _heading(f"1. Started a private {kind}.")
        cleanup.enter_context(compiling_notice())
        _train(url)

        worker = Worker(url)
        running = threading.Thread(target=worker.run)
        running.start()
        cleanup.callback(running.join)
        cleanup.callback(worker.stop)
        _tour(client := cleanup.enter_context(Client(url)))
        if serve:
            from streamfilter.server import demo_traffic
            from streamfilter.server.running import Server

            demo_traffic.begin(client, _sample_texts(), _PATIENCE)
            server = Server(url, DEFAULT_NAME, private.HOST, 0, _PATIENCE / 10)
            _invite(url, cleanup.enter_context(server.in_background()).url)
            while running.is_alive():
                demo_traffic.trickle(client, _sample_texts())
                time.sleep(0.5)


def _sample_texts() -> list[str]:
    return [line.partition("\t")[2] for line in SAMPLE.read_text("utf-8").splitlines()[1:]]


def _invite(url: str, address: str) -> None:
    with Filter(url, DEFAULT_NAME) as filter:
        secret = tokens.add(filter, "you", "moderator")
        session = Tokens(filter).log_in(digest_of(secret))
    _heading("6. Model-written traffic is coming in. Review it here; Ctrl-C ends the demo.")
    click.secho(f"   {address}/login?session={session}", fg="cyan")
    _heading("Or, in another terminal:")
    click.echo(f"   export STREAMFILTER_URL={url}")
    click.echo('   streamfilter send "Lunch at one?" --wait')
    click.echo(f"   curl {address}/v1/check -H 'Authorization: Bearer {secret}' \\")
    click.echo("""       -d '{"text": "Lunch at one?"}'""")


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _train(url: str) -> None:
    from streamfilter.operations.training import Training

    with (
        Filter(url, DEFAULT_NAME) as filter,
        Dataset(str(SAMPLE), Settings(), FileOptions()) as rows,
    ):
        training = Training(filter, [(rows, SAMPLE.name)])
        training.check(Settings(), lambda steps: None)
        learned = training.learn(Settings(), lambda steps: None)["learned"]
    _heading(
        f"2. Trained on {learned} sample messages, which are model-written and model-labelled."
    )


def _tour(client: Client) -> None:
    def ask(text: str) -> str | None:
        verdict = client.ask(text, timeout=_PATIENCE)
        click.echo(f"   {text}\n     -> {verdict_text(verdict)}")
        return verdict.entry

    _heading("3. A worker is reading the messages stream. Its verdicts:")
    for text in _MESSAGES:
        ask(text)
    _heading("4. A kind of scam that is not in the sample:")
    entry = ask(_SCAM)
    receipt = client.receipt(client.label("spam", entry=entry, source="demo"), timeout=_PATIENCE)
    _heading(f"5. A moderator labels it spam. The receipt says '{receipt.outcome}', and now:")
    ask(_SCAM)
    ask(_VARIANT)
