"""`streamfilter rules add`, `rules list` and `rules remove`."""

import sys
from datetime import UTC, datetime

import click

from streamfilter.cli.options import json_option, pass_filter
from streamfilter.cli.output import note, print_json, printable
from streamfilter.cli.tenant_option import tenant_option
from streamfilter.errors import InputError
from streamfilter.operations import rules as stored
from streamfilter.policy.entries import rule_for
from streamfilter.rules.rule import Rule
from streamfilter.store.filter import Filter
from streamfilter.units import parse_duration


@click.group()
def rules() -> None:
    """Add, list or remove rules, which set a verdict's label outright."""


def _show(rule: Rule, *, as_json: bool) -> None:
    until = datetime.fromtimestamp(rule.expires / 1000, UTC) if rule.expires else None
    if as_json:
        print_json(rule._asdict() | {"expires": until and until.isoformat(timespec="milliseconds")})
        return
    line = f"{rule.id}  {rule.label}  {rule.kind} {rule.field}{'=' * bool(rule.field)}{rule.value}"
    line += f"  for tenant {rule.tenant}" if rule.tenant else ""
    line += f"  until {until:%Y-%m-%dT%H:%M:%SZ}" if until else ""
    sys.stdout.write(printable(line) + "\n")


@rules.command()
@click.argument("label")
@click.option("--field", multiple=True, metavar="NAME=VALUE", help="Any field's value.")
@click.option("--domain", multiple=True, metavar="DOMAIN", help="With its subdomains.")
@click.option("--phrase", multiple=True, metavar="WORDS", help="Words in a row, also in disguise.")
@click.option(
    "--for",
    "seconds",
    type=parse_duration,
    metavar="DURATION",
    help="Such as 12h.  [default: for good]",
)
@json_option
@pass_filter
@tenant_option
def add(
    label: str, field: tuple[str, ...], domain: tuple[str, ...], phrase: tuple[str, ...],
    seconds: float | None, tenant: str | None, as_json: bool, filter: Filter,
) -> None:  # fmt: skip
    """Give LABEL to every message that matches. Repeat an option to add several rules."""
    if bool(field) + bool(domain) + bool(phrase) != 1:
        raise click.UsageError("give one of --field, --domain and --phrase")
    settings, kind = filter.head().settings, "field" if field else "domain" if domain else "phrase"
    label = settings.labels[settings.label_index(label)]
    new = [
        rule_for(label, **{kind: value}, tenant=tenant or "", seconds=seconds)
        for value in field + domain + phrase
    ]
    stored.add(filter, new)
    for rule in new:
        _show(rule, as_json=as_json)


@rules.command("list")
@json_option
@pass_filter
@tenant_option
def list_(tenant: str | None, as_json: bool, filter: Filter) -> None:
    """Show the rules in force."""
    for rule in (found := stored.listed(filter, tenant)):
        _show(rule, as_json=as_json)
    if not found:
        note("No rules.")


@rules.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@pass_filter
@tenant_option
def remove(ids: tuple[str, ...], tenant: str | None, filter: Filter) -> None:
    """Remove the rules with these ids."""
    if unknown := set(ids).difference(stored.remove(filter, ids, tenant)):
        raise InputError(f"no rule {', '.join(sorted(unknown))}; see `streamfilter rules list`")
