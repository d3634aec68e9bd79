"""`streamfilter evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamfilter.cli.file_options import file_options
from streamfilter.cli.options import json_option, settings_options
from streamfilter.cli.output import console, note, print_json, printable, progress
from streamfilter.datasets import FileOptions
from streamfilter.errors import InputError

if TYPE_CHECKING:
    from streamfilter.evaluation.splits import Method, Plan
    from streamfilter.evaluation.summary import Summary

_WIDEST_MATRIX = 10
_LISTED_CONFUSIONS = 30


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--folds", type=click.IntRange(2), metavar="K", help="How many folds.  [default: 5]")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Deals rows into other folds."
)
@click.option("--test", multiple=True, metavar="FILE", help="Learn FILE..., and test on this file.")
@click.option("--online", is_flag=True, help="Score each row, then learn it.")
@click.option(
    "--vocabulary",
    type=click.IntRange(1),
    metavar="N",
    help="Score with only the N text features found in most training examples.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Also write a page with charts, the strongest features and the worst mistakes.",
)
@json_option
@settings_options("features", "scoring", without=("max_examples", "keep", "reports_needed"))
@file_options(labelled=True, folds=True)
def evaluate(
    files: tuple[str, ...],
    folds: int | None,
    seed: int,
    test: tuple[str, ...],
    online: bool,
    vocabulary: int | None,
    report: Path | None,
    as_json: bool,
    chosen: dict[str, Any],
    file_options: FileOptions,
) -> None:
    """Measure the filter on labelled files, without Redis."""
    method = _method(folds, file_options.fold_column, test, online)
    if online and vocabulary:
        raise click.UsageError("--vocabulary needs a fixed training set, and --online has none")
    paths = (*files, *test)
    if report:
        _check_report_path(report, paths)

    from streamfilter.evaluation import Plan, load_corpus, run_trial, summarize

    with progress("Reading") as advance:
        corpus = load_corpus(paths, chosen, file_options, advance)
    for file in corpus.files:
        note(f"{file.name}: {file.description}")
    plan = Plan(method, folds, seed, vocabulary, len(test))
    with progress("Testing", None if test else len(corpus.rows)) as advance:
        trial = run_trial(corpus, plan, advance)
    summary = summarize(trial)
    for warning in summary["warnings"]:
        note(f"Warning: {warning}")
    if as_json:
        print_json(summary)
    else:
        _print_tables(summary, plan)
    if report:
        from streamfilter.evaluation.report import render_report

        with progress("Drawing the report"):
            page = render_report(trial, summary)
        try:
            report.write_text(page, encoding="utf-8")
        except OSError as error:
            raise InputError(f"{report}: cannot be written: {error.strerror}") from None
        note(f"Wrote {report}")


def _method(
    folds: int | None, fold_column: str | None, test: tuple[str, ...], online: bool
) -> "Method":
    asked: dict[Method, object] = {
        "folds": folds,
        "fold-column": fold_column,
        "test": test,
        "online": online,
    }
    given = [method for method, value in asked.items() if value]
    if len(given) > 1:
        raise click.UsageError(f"--{given[0]} and --{given[1]} are two ways to test; keep one")
    return given[0] if given else "folds"


def _check_report_path(report: Path, inputs: tuple[str, ...]) -> None:
    if not report.parent.is_dir():
        raise InputError(f"{report}: its folder does not exist; make it, or change --report")
    if report.resolve() in {Path(path).resolve() for path in inputs}:
        raise click.UsageError("--report would overwrite a file that is being evaluated")


def _print_tables(summary: "Summary", plan: "Plan") -> None:
    from rich import box
    from rich.table import Table

    from streamfilter.evaluation import tables

    shown = [tables.folds(summary)]
    if len(summary["labels"]) <= _WIDEST_MATRIX:
        shown += tables.confusion(summary)
    else:
        shown.append(tables.confusion_list(summary, _LISTED_CONFUSIONS))
    shown.append(tables.labels(summary))
    if summary["operating_points"]:
        shown.append(tables.operating_points(summary))

    terminal = console()
    terminal.print(tables.method(summary, plan))
    for content in shown:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for column, name in enumerate(content.header):
            table.add_column(
                printable(name), justify="right" if column else "left", overflow="fold"
            )
        for row in content.rows:
            table.add_row(*map(printable, row))
        terminal.print(f"\n{content.title}", style="bold")
        terminal.print(table)
    terminal.print()
    for name, value, remark in tables.headline(summary):
        terminal.print(f"{name:<12}{value:>8}  ({remark})")
