"""`streamfilter dead list`, `retry` and `delete`."""

from itertools import islice

import click

from streamfilter.cli.options import json_option, pass_filter
from streamfilter.cli.output import note, print_json
from streamfilter.cli.shown import show
from streamfilter.errors import InputError
from streamfilter.store.filter import Filter
from streamfilter.store.streams.dead import DeadLetters
from streamfilter.units import plural


@click.group()
def dead() -> None:
    """List, retry or delete dead letters."""


@dead.command("list")
@click.option("--limit", type=click.IntRange(0), metavar="N", help="At most this many.")
@json_option
@pass_filter
def list_(limit: int | None, as_json: bool, filter: Filter) -> None:
    """Show the entries that could not be used, and why."""
    for letter in islice(DeadLetters(filter), limit):
        show(letter, as_json=as_json)


@dead.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@json_option
@pass_filter
def retry(ids: tuple[str, ...], as_json: bool, filter: Filter) -> None:
    """Put dead letters back in their streams: all, or those with these ids or entries."""
    retried = left = 0
    unmatched = set(ids)
    for letter, obstacle in DeadLetters(filter).retry(set(ids)):
        unmatched -= {letter.letter, letter.entry}
        retried, left = retried + (not obstacle), left + bool(obstacle)
        if obstacle:
            note(f"{letter.letter} stays: {obstacle}")
    if as_json:
        print_json({"retried": retried, "left": left})
    else:
        click.echo(f"Retried {plural(retried, 'dead letter')}.")
    _require_all(unmatched)


@dead.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Delete every dead letter.")
@pass_filter
def delete(ids: tuple[str, ...], everything: bool, filter: Filter) -> None:
    """Delete the dead letters with these ids."""
    if bool(ids) == everything:
        raise click.UsageError("give either ids or --all")
    if everything:
        click.echo(f"Deleted {plural(DeadLetters(filter).delete_all(), 'dead letter')}.")
    else:
        _require_all(set(ids).difference(DeadLetters(filter).delete(set(ids))))


def _require_all(unmatched: set[str]) -> None:
    if unmatched:
        raise InputError(
            f"no dead letter {', '.join(sorted(unmatched))}; see `streamfilter dead list`"
        )
