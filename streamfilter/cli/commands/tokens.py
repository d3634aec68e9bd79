"""`streamfilter tokens add`, `list` and `remove`."""

from datetime import datetime
from typing import get_args

import click

from streamfilter.cli.options import json_option, pass_filter
from streamfilter.cli.output import note, print_json, printable
from streamfilter.operations import tokens as operations
from streamfilter.store.filter import Filter
from streamfilter.store.tokens import Role


@click.group()
def tokens() -> None:
    """Add, list or remove the tokens that `serve` accepts."""


@tokens.command()
@click.argument("token", metavar="NAME")
@click.option(
    "--role", type=click.Choice(get_args(Role)), required=True,
    help="A producer checks and reports, a plugin also labels, and a moderator can do all.",
)  # fmt: skip
@click.option("--tenant", metavar="T", help="Confine it to this tenant.")
@json_option
@pass_filter
def add(token: str, role: Role, tenant: str | None, as_json: bool, filter: Filter) -> None:
    """Make a token, and print its secret."""
    secret = operations.add(filter, token, role, tenant)
    if as_json:
        print_json({"name": token, "role": role, "tenant": tenant, "token": secret})
    else:
        note("Keep this secret; it cannot be shown again.")
        click.echo(secret)


@tokens.command("list")
@click.option("--tenant", metavar="T", help="Only this tenant's.")
@json_option
@pass_filter
def list_(tenant: str | None, as_json: bool, filter: Filter) -> None:
    """Show each token's name, role, date and tenant."""
    found = operations.listed(filter, tenant)
    width = max((len(token.name) for token in found), default=0)
    for token in found:
        if as_json:
            print_json(token._asdict())
        else:
            made = f"{datetime.fromtimestamp(token.created):%Y-%m-%d}"
            line = f"{token.name:<{width}}  {token.role:<9}  {made}  {token.tenant or ''}"
            click.echo(printable(line.rstrip()))


@tokens.command()
@click.argument("token", metavar="NAME")
@click.option("--tenant", metavar="T", help="Only if it is this tenant's.")
@json_option
@pass_filter
def remove(token: str, tenant: str | None, as_json: bool, filter: Filter) -> None:
    """Revoke a token, and every login made with it."""
    operations.remove(filter, token, tenant)
    if as_json:
        print_json({"removed": token})
    else:
        click.echo(printable(f"Removed {token}."))
