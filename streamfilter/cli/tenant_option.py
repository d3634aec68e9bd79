"""The --tenant option."""

import functools
from typing import Any

import click

from streamfilter.cli.options import Command
from streamfilter.errors import SettingsError
from streamfilter.operations.examples import source_name


def tenant_option(command: Command) -> Command:
    """Passes `tenant`, or None. It goes below `pass_filter`."""

    @functools.wraps(command)
    def checked(tenant: str | None, **arguments: Any) -> Any:
        if tenant is not None and not arguments["filter"].head().settings.tenant_field:
            if tenant:
                raise SettingsError(
                    "this filter has no tenants; run `streamfilter configure --tenant-field F`"
                )
            tenant = None  # The shared model is all that there is.
        return command(tenant=tenant and source_name(tenant), **arguments)

    help = "Only this tenant; '' is the shared model."
    return click.option("--tenant", metavar="TENANT", help=help)(checked)
