"""`streamfilter configure`."""

from typing import Any

import click

from streamfilter.cli.options import json_option, pass_filter, settings_options
from streamfilter.cli.output import note, print_json, printable, progress
from streamfilter.cli.tenant_option import tenant_option
from streamfilter.operations import configuration, rules
from streamfilter.operations.status import BLANK, is_blank
from streamfilter.settings import option_name
from streamfilter.store.filter import Filter
from streamfilter.units import format_duration, format_size


@click.command()
@settings_options("features", "scoring", "streams")
@json_option
@pass_filter
@tenant_option
def configure(chosen: dict[str, Any], tenant: str | None, as_json: bool, filter: Filter) -> None:
    """Show or change the filter's settings. Running workers follow them.

    An option that takes several values can be repeated or comma-separated, and '' clears it.
    """
    if tenant:
        _configure_tenant(filter, tenant, chosen, as_json=as_json)
        return
    if chosen:
        with progress("Configuring") as advance:
            head = configuration.configure(filter, chosen, advance)
        if is_blank(*filter.state()):
            note(f"Warning: {BLANK}")
    else:
        head = filter.head()
    if as_json:
        print_json(head.settings.values())
        return
    for setting, value in head.settings.values().items():
        mark = "" if setting in head.chosen else "  (default)"
        click.echo(printable(f"{option_name(setting):<18} {_shown(setting, value)}{mark}"))


def _configure_tenant(
    filter: Filter, tenant: str, chosen: dict[str, Any], *, as_json: bool
) -> None:
    if chosen.keys() - {"min_confidence"}:
        raise click.UsageError("--min-confidence is the only setting that a tenant has of its own")
    if chosen:
        rules.set_confidence(filter, tenant, chosen["min_confidence"])
    own = rules.confidence(filter, tenant)
    value = filter.head().settings.min_confidence if own is None else own
    if as_json:
        print_json({"tenant": tenant, "min_confidence": value})
    else:
        mark = "  (the filter's)" if own is None else ""
        click.echo(printable(f"--min-confidence   {_shown('min_confidence', value)}{mark}"))


def _shown(setting: str, value: Any) -> str:
    if setting == "retention":
        return format_duration(value)
    if setting == "retention_size":
        return format_size(value)
    if isinstance(value, dict):
        return ",".join(f"{label}={p}" for label, p in value.items())
    if isinstance(value, tuple):
        value = ",".join(value)
    return "-" if value in ("", None) else str(value)
