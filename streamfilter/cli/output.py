"""Writing to the terminal, where users' text must stay text."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.console import Console

# Controls, line separators, the marks that reverse the writing direction, and undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, width: int | None = None) -> str:
    """One line that cannot move the cursor or change the colours, cut to `width`."""
    if width is not None and len(text) > width:
        text = text[: width - 1] + "…"
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_json(value: object) -> None:
    """One line of JSON, all ASCII."""
    sys.stdout.write(json.dumps(value, default=dict) + "\n")


def note(text: str) -> None:
    """Say something that is not the command's result."""
    click.echo(printable(text), err=True)


def compiling_notice() -> AbstractContextManager[None]:
    """For commands that score: explains the wait on the first run."""
    from streamfilter.model.warm_up import announcing_compilation

    return announcing_compilation(lambda: note("Compiling kernels, which later runs will reuse..."))


def console() -> "Console":
    """For tables. It reads no markup, so a message cannot carry any."""
    from rich.console import Console

    width = None if sys.stdout.isatty() else 120
    return Console(markup=False, emoji=False, highlight=False, width=width)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances a bar, which shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda steps: bar.advance(task, steps)
