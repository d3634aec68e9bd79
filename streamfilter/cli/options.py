"""Options that several commands share."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

from streamfilter.settings import Settings, option_name

Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def filter_options(command: Command) -> Command:
    """Adds --url and --name, and passes `url` and `name`."""
    from streamfilter.store.keys import DEFAULT_NAME
    from streamfilter.store.urls import DEFAULT_URL

    url = click.option(
        "--url", envvar="STREAMFILTER_URL", default=DEFAULT_URL, metavar="URL",
        help=f"The Redis server.  [env: STREAMFILTER_URL; default: {DEFAULT_URL}]",
    )  # fmt: skip
    name = click.option(
        "--name", envvar="STREAMFILTER_NAME", default=DEFAULT_NAME, metavar="NAME",
        help=f"The filter.  [env: STREAMFILTER_NAME; default: {DEFAULT_NAME}]",
    )  # fmt: skip
    return url(name(command))


def settings_options(*kinds: str, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Adds an option for each setting of these kinds, and passes those given as `chosen`."""
    settings = [
        field
        for field in dataclasses.fields(Settings)
        if field.metadata["kind"] in kinds and field.name not in without
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def collect(**arguments: Any) -> Any:
            given = {field.name: arguments.pop(field.name) for field in settings}
            chosen = {
                name: ",".join(value) if isinstance(value, tuple) else value
                for name, value in given.items()
                if value not in (None, ())
            }
            return command(chosen=chosen, **arguments)

        for field in reversed(settings):
            click.option(
                option_name(field.name),
                multiple=isinstance(field.default, tuple),
                metavar=field.metadata["metavar"],
                help=field.metadata["help"],
            )(collect)
        return collect

    return decorate
