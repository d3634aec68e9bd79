"""`streamfilter forget`: erasing an example or a person, and undoing feedback."""

from dataclasses import asdict

import click

from streamfilter.cli.commands.streams import feedback_options, message_from, show_answer
from streamfilter.cli.options import json_option, pass_filter, since_option
from streamfilter.cli.output import compiling_notice, note, print_json, progress
from streamfilter.cli.tenant_option import tenant_option
from streamfilter.client import Client
from streamfilter.errors import InputError
from streamfilter.ledger.selection import Selection
from streamfilter.operations.examples import source_name
from streamfilter.store.filter import Filter
from streamfilter.units import plural


@click.command()
@feedback_options
@click.option(
    "--source", metavar="NAME", help="Undo all from this moderator or file; * is a wildcard."
)
@since_option
@click.option("--where", metavar="FIELD=VALUE", help="Erase all that came with this value.")
@click.option(
    "--dry-run", is_flag=True, help="Only say what --source, --since or --where would do."
)
@json_option
@pass_filter
@tenant_option
def forget(
    text: str | None, text_option: str | None, entry: str | None, id: str | None,
    fields: dict[str, str], source: str | None, since: float, where: str | None, dry_run: bool,
    wait: bool, timeout: float, tenant: str | None, as_json: bool, filter: Filter,
) -> None:  # fmt: skip
    """Erase one example, erase a person or a tenant, or undo feedback."""
    text = text_option if text is None else text
    one = text is not None or bool(entry or id or fields)
    if one + bool(source or since) + bool(where) != 1 or (one and dry_run):
        raise click.UsageError(
            "give one example's TEXT, --id or --entry; or --source and --since, either or both; "
            "or --where. --dry-run goes with the last two"
        )
    if source == "":
        raise click.UsageError("--source is empty; leave it out to undo every source")
    if one:
        client = Client.of(filter)
        feedback = client.forget(message_from(text, fields), entry=entry, id=id, tenant=tenant)
        show_answer(client, feedback, wait=wait, timeout=timeout, as_json=as_json)
    elif where:
        _erase(filter, source_name(where), tenant, dry_run=dry_run, as_json=as_json)
    else:
        selection = Selection(source, (int(1000 * since), 0), tenant=tenant or "")
        _undo(filter, selection, dry_run=dry_run, as_json=as_json)


def _undo(filter: Filter, selection: Selection, *, dry_run: bool, as_json: bool) -> None:
    from streamfilter.operations.undo import undo

    with compiling_notice(), progress("Undoing") as advance:
        done = undo(filter, selection, dry_run=dry_run, advance=advance)
    if as_json:
        print_json(asdict(done))
        return
    took, forgot = ("Would take back", "would be") if dry_run else ("Took back", "now")
    click.echo(
        f"{took} {plural(done.undone, 'piece')} of feedback: {plural(done.forgotten, 'example')} "
        f"{forgot} forgotten, and {done.restored:,} back at an earlier label. "
        f"Any still queued {'would be' if dry_run else 'is'} cancelled."
    )
    if not done.undone:
        has_tenants = filter.head().settings.tenant_field and not selection.tenant
        note(
            "`streamfilter sources` lists the sources."
            + " A tenant's need --tenant." * bool(has_tenants)
        )


def _erase(filter: Filter, where: str, tenant: str | None, *, dry_run: bool, as_json: bool) -> None:
    field, _, value = where.partition("=")
    if not (field and value):
        raise click.UsageError("write --where as FIELD=VALUE")
    from streamfilter.operations.erasing import erase

    with compiling_notice(), progress("Erasing") as advance:
        done = erase(filter, field, value, tenant, dry_run=dry_run, advance=advance)
    if as_json:
        print_json(asdict(done))
    elif dry_run:
        click.echo(f"Would erase {plural(done.forgotten, 'example')}, and clear the streams.")
    else:
        click.echo(
            f"Erased {plural(done.forgotten, 'example')}, {done.entries:,} of the streams' entries "
            f"and {plural(done.dead_letters, 'dead letter')}."
        )
    if done.unanswered:
        note(f"{done.unanswered:,} entries are not answered yet; run this again when they are.")
    if done.without_field and not done.any_with_field:
        raise InputError(f"no example has the field {field!r}; forget those by id or text")
    if done.without_field:
        note(f"{plural(done.without_field, 'example')} without that field stayed unchecked.")
