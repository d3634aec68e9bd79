"""`streamfilter examples` and `streamfilter sources`."""

import sys
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import click

from streamfilter.cli.options import json_option, pass_filter, since_option
from streamfilter.cli.output import note, print_json, printable
from streamfilter.cli.shown import content_text
from streamfilter.cli.tenant_option import tenant_option
from streamfilter.ledger.history import Event, Record, Statement
from streamfilter.ledger.selection import Selection
from streamfilter.operations import examples as stored
from streamfilter.records import Stamp, as_bytes, as_text
from streamfilter.store.filter import Filter

_LAST_MOMENT = 253_402_300_799_000  # The end of the year 9999.

_limit = click.option("--limit", type=click.IntRange(0), metavar="N", help="At most this many.")


@click.command()
@click.option("--id", metavar="ID", help="Only this example, shown whole and with its history.")
@click.option("--source", metavar="NAME", help="Only those this moderator or file last changed.")
@click.option("--label", metavar="LABEL", help="Only those with this label.")
@click.option("--doubted", is_flag=True, help="Only those that the rest contradict, worst first.")
@since_option
@_limit
@json_option
@pass_filter
@tenant_option
def examples(
    id: str | None, source: str | None, label: str | None, doubted: bool, since: float,
    limit: int | None, tenant: str | None, as_json: bool, filter: Filter,
) -> None:  # fmt: skip
    """List what was learned, oldest first."""
    asked = Selection(
        source, (int(1000 * since), 0), tenant=tenant, id=None if id is None else as_bytes(id)
    )
    record = None
    for record in islice(stored.examples(filter, asked, label, doubted=doubted), limit):
        facts = _facts(record)
        told = list(map(_told, record.history)) if id else []
        if as_json:
            print_json(facts | ({"history": told} if id else {}))
            continue
        parts = [
            facts["time"][:19] + "Z",
            record.tenant,
            facts["id"],
            facts["label"] or "(not learned)",
        ]
        parts += facts["source"] or "-", f"doubt {facts['doubt']:.0%}" if doubted else ""
        line = "  ".join(part for part in parts if part)
        sys.stdout.write(
            f"{printable(line)}  {content_text(facts['content'], None if id else 100)}\n"
        )
        for event in told:
            said = f"{event['action']:<6}  {event.get('label', '-')}  {event['source'] or '-'}"
            line = f"  {event['time'][:19]}Z  {said}"
            is_other = event.get("content") not in (None, facts["content"])
            other = f"  {content_text(event['content'])}" if is_other else ""
            sys.stdout.write(f"{printable(line)}{other}\n")
    if record is None:
        is_shared = id and tenant is None and filter.head().settings.tenant_field
        note("No such examples." + " A tenant's id needs --tenant." * bool(is_shared))


def _moment(time: Stamp) -> str:
    moment = datetime.fromtimestamp(min(time[0], _LAST_MOMENT) / 1000, UTC)
    return moment.isoformat(timespec="milliseconds")


def _facts(record: Record) -> dict[str, Any]:
    example = record.example
    shown = example or next(each for each in record.statements if each.content is not None)
    weights = example.weights if example else None
    facts: dict[str, Any] = {"id": as_text(record.id), "label": example and example.label}
    facts |= {"content": shown.content, "source": shown.source, "time": _moment(shown.time)}
    facts |= {"weight": weights and weights.count, "doubt": weights.doubt / 100 if weights else 0}
    facts |= {"tenant": record.tenant} if record.tenant else {}
    return facts | ({"reported": True} if example and example.reported else {})


def _told(event: Event) -> dict[str, Any]:
    told: dict[str, Any] = {
        "action": event.action,
        "source": event.source,
        "time": _moment(event.time),
    }
    return told | (
        {"label": event.label, "content": event.content} if isinstance(event, Statement) else {}
    )


@click.command()
@_limit
@json_option
@pass_filter
@tenant_option
def sources(limit: int | None, tenant: str | None, as_json: bool, filter: Filter) -> None:
    """Show who labels how much and how well, the least trustworthy first."""
    found = stored.sources(filter, tenant)[:limit]
    if found and not as_json:
        click.echo("   labels  doubted  overruled  reports  forgets  source")
    for each in found:
        if as_json:
            print_json(each._asdict())
        else:
            numbers = f"{each.labels:>9,}  {each.doubted:>7.1%}  {each.overruled:>9.1%}"
            numbers += f"  {each.reports:>7,}  {each.forgets:>7,}"
            click.echo(f"{numbers}  {printable(each.source or '-')}")
    if not found:
        note("Nothing has been labelled.")
