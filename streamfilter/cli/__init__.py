"""The command line. A command's module is imported only when it runs, to start quickly."""

import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from streamfilter import __version__
from streamfilter.cli.output import printable
from streamfilter.errors import SettingsError, StreamfilterError

_COMMANDS = {
    "demo": "demo:demo",
    "worker": "worker:worker",
    "train": "train:train",
    "classify": "classify:classify",
    "evaluate": "evaluate:evaluate",
    "send": "streams:send",
    "label": "streams:label",
    "report": "streams:report",
    "forget": "forget:forget",
    "watch": "streams:watch",
    "examples": "examples:examples",
    "sources": "examples:sources",
    "rules": "rules:rules",
    "configure": "configure:configure",
    "status": "status:status",
    "check": "check:check",
    "export": "backup:export",
    "import": "backup:import_",
    "dead": "dead:dead",
    "serve": "serve:serve",
    "tokens": "tokens:tokens",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, _, name = _COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"{__name__}.commands.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # A batch is thousands of small objects and no cycles; collecting during one is waste.
        gc.set_threshold(50_000)
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except StreamfilterError as error:  # First, since some are also an OSError.
            failure = click.ClickException(printable(str(error)))
            failure.exit_code = 2 if isinstance(error, SettingsError) else 1  # type: ignore[misc]
            raise failure from None
        except BrokenPipeError:
            raise  # Click ends quietly.
        except OSError as error:
            sys.stdout = io.StringIO()  # Python would try the failed write again at exit.
            raise click.ClickException(
                printable(f"{error.strerror or error}; the output is not whole")
            ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="streamfilter")
def main() -> None:
    """A message filter on Redis Streams that learns as you label."""
