"""`streamfilter train`."""

from contextlib import ExitStack
from pathlib import Path

import click

from streamfilter.cli.file_options import file_options
from streamfilter.cli.options import json_option, pass_filter
from streamfilter.cli.output import compiling_notice, note, print_json, printable, progress
from streamfilter.cli.tenant_option import tenant_option
from streamfilter.datasets import Dataset, FileOptions
from streamfilter.operations.examples import source_name
from streamfilter.store.filter import Filter, example_counts
from streamfilter.units import plural

_OUTCOMES = {
    "learned": "learned",
    "relabelled": "replaced an earlier row",
    "duplicate": "already known",
    "stale": "left as moderators have them",
    "superseded": "took the place of the same row with other fields",
    "rejected": "blank, and passed over",
    "over_limit": "past --max-examples",
}


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--source", metavar="NAME", help="For `examples` and undo.  [default: the file's path]"
)
@file_options(labelled=True)
@json_option
@pass_filter
@tenant_option
def train(
    files: tuple[str, ...], source: str | None, tenant: str | None, file_options: FileOptions,
    as_json: bool, filter: Filter,
) -> None:  # fmt: skip
    """Learn labelled files. A second run changes nothing, and feedback is never overridden."""
    with ExitStack() as cleanup:
        settings, opened = filter.head().settings, []
        misnamed = ["tenant"] if settings.tenant_field and tenant is None else []
        for path, options in zip(files, file_options.for_files(len(files)), strict=True):
            dataset = cleanup.enter_context(Dataset(path, settings, options, also=misnamed))
            opened.append(
                (dataset, source_name(source or (path if path == "-" else Path(path).absolute())))
            )

        from streamfilter.operations.training import Training

        training = Training(filter, opened, tenant)
        with progress("Checking") as advance:
            training.check(settings, advance)
        for dataset, _ in opened:
            note(f"{dataset.name}: {dataset.description}")
        with compiling_notice(), progress("Learning", training.rows) as advance:
            try:
                outcomes = training.learn(settings, advance)
            except KeyboardInterrupt:
                note("Some rows were learned; run the same command again to finish.")
                raise
        head, totals = filter.state()
    held = example_counts(head, totals)
    if as_json:
        counts = {outcome: outcomes[outcome] for outcome in _OUTCOMES}
        print_json({"rows": training.rows, **counts, "examples": held, "model": head.revision})
        return
    told = [f"{outcomes[each]:,} {words}" for each, words in _OUTCOMES.items() if outcomes[each]]
    click.echo(f"{plural(training.rows, 'row')}: {', '.join(told)}.")
    click.echo(
        printable(f"Examples now: {', '.join(f'{label}: {n:,}' for label, n in held.items())}.")
    )
