"""`send`, `label`, `report` and `watch`: the streams from a shell."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

import click

from streamfilter.cli.options import (
    field_option,
    json_option,
    pass_filter,
    stacked,
)
from streamfilter.cli.output import print_json
from streamfilter.cli.shown import show
from streamfilter.cli.tenant_option import tenant_option
from streamfilter.client import Client
from streamfilter.content import BARE_TEXT, Message
from streamfilter.errors import RejectedError
from streamfilter.store.filter import Filter

_MOST_INPUT = 33 << 20  # Past every limit on a message.

_timeout = click.option(
    "--timeout", type=click.FloatRange(0), default=10.0, metavar="SECONDS",
    help="How long --wait waits.  [default: 10]",
)  # fmt: skip
feedback_options = stacked(
    click.argument("text", required=False),
    click.option("--text", "text_option", metavar="TEXT", help="The same as TEXT."),
    click.option("--entry", metavar="ENTRY", help="The `entry` of the message's verdict."),
    click.option("--id", metavar="ID", help="The example's id."),
    field_option,
    click.option("--wait", is_flag=True, help="Wait for the receipt."),
    _timeout,
)


def message_from(text: str | None, fields: Mapping[str, str | bytes]) -> Message | None:
    """The TEXT argument, in which - stands for standard input, with any other fields."""
    given: str | bytes | None = text
    if text == "-":
        given = sys.stdin.buffer.read(_MOST_INPUT).removesuffix(b"\n").removesuffix(b"\r")
    return {BARE_TEXT: given, **fields} if fields else given


def _print_entry(entry: str, key: str, *, as_json: bool) -> None:
    if as_json:
        print_json({key: entry})
    else:
        click.echo(entry)


@click.command()
@click.argument("text", required=False)
@click.option("--id", metavar="ID", help="Your own id, which the verdict will carry.")
@field_option
@click.option("--wait", is_flag=True, help="Wait for the verdict.")
@_timeout
@json_option
@pass_filter
@tenant_option
def send(
    text: str | None, id: str | None, fields: dict[str, str], wait: bool, timeout: float,
    tenant: str | None, as_json: bool, filter: Filter,
) -> None:  # fmt: skip
    """Add a message to the messages stream; - is stdin."""
    if text is None and not fields:
        raise click.UsageError("give the message's TEXT, or its fields with --field")
    client, message = Client.of(filter), message_from(text, fields)
    if wait:
        show(client.ask(message, id=id, timeout=timeout, tenant=tenant), as_json=as_json)
    else:
        _print_entry(client.send(message, id=id, tenant=tenant), "entry", as_json=as_json)


def show_answer(
    client: Client, feedback: str, *, wait: bool, timeout: float, as_json: bool
) -> None:
    if not wait:
        return _print_entry(feedback, "feedback", as_json=as_json)
    receipt = client.receipt(feedback, timeout=timeout)
    if as_json or not receipt.reason:
        show(receipt, as_json=as_json)
    if receipt.reason:
        raise RejectedError(f"rejected: {receipt.reason}")
    return None


def _labelling(name: str, help: str) -> click.Command:
    @click.command(name, help=help)
    @click.argument("label")
    @feedback_options
    @click.option("--source", metavar="NAME", required=name == "report", help="Who says so.")
    @json_option
    @pass_filter
    @tenant_option
    def command(
        label: str, text: str | None, text_option: str | None, entry: str | None, id: str | None,
        fields: dict[str, str], source: str, wait: bool, timeout: float, tenant: str | None,
        as_json: bool, filter: Filter,
    ) -> None:  # fmt: skip
        text = text_option if text is None else text
        if text is None and not (entry or id or fields):
            raise click.UsageError("give the message's TEXT, its --entry, its --id, or --field")
        client, message = Client.of(filter), message_from(text, fields)
        tell = client.label if name == "label" else client.report
        feedback = tell(label, message, entry=entry, id=id, source=source, tenant=tenant)
        show_answer(client, feedback, wait=wait, timeout=timeout, as_json=as_json)

    return command


label = _labelling("label", "Teach a message's label, by its text (- is stdin), --entry or --id.")
report = _labelling("report", "Pass on an end user's report of a message, which is one vote.")


@click.command()
@click.option("--from-start", is_flag=True, help="Begin with the oldest that is still kept.")
@click.option("--count", type=click.IntRange(0), metavar="N", help="Stop after this many.")
@click.option(
    "--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Stop after this long with none."
)
@json_option
@pass_filter
def watch(
    from_start: bool, count: int | None, timeout: float | None, as_json: bool, filter: Filter
) -> None:
    """Show verdicts and dead letters as they come."""
    with suppress(KeyboardInterrupt):
        for result in islice(
            Client.of(filter).watch(from_start=from_start, timeout=timeout), count
        ):
            show(result, as_json=as_json)
            sys.stdout.flush()
