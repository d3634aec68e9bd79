"""`streamfilter export` and `streamfilter import`."""

import shutil
import sys
import tempfile
from contextlib import ExitStack

import click

from streamfilter.cli.options import json_option, pass_filter
from streamfilter.cli.output import compiling_notice, print_json, progress
from streamfilter.cli.tenant_option import tenant_option
from streamfilter.ledger import export_file
from streamfilter.operations import backup
from streamfilter.store.filter import Filter
from streamfilter.units import plural


@click.command()
@click.argument("file")
@json_option
@pass_filter
@tenant_option
def export(file: str, tenant: str | None, as_json: bool, filter: Filter) -> None:
    """Save the settings and examples to FILE, which only you can read; - is stdout."""
    with progress("Exporting") as advance:
        written = backup.export(filter, file, advance, tenant)
    if file != "-" and as_json:
        print_json({"examples": written})
    elif file != "-":
        click.echo(f"Exported {plural(written, 'example')}.")


@click.command("import")
@click.argument("file")
@click.option("--replace", is_flag=True, help="Discard the examples that the filter has.")
@json_option
@pass_filter
def import_(file: str, replace: bool, as_json: bool, filter: Filter) -> None:
    """Restore an export; - is stdin. The filter keeps its own stream settings."""
    with ExitStack() as cleanup:
        source = (
            sys.stdin.buffer if file == "-" else cleanup.enter_context(export_file.open_file(file))
        )
        if not source.seekable():
            shutil.copyfileobj(source, spool := cleanup.enter_context(tempfile.TemporaryFile()))
            source = spool

        def saved() -> export_file.Backup:
            source.seek(0)
            return export_file.Backup(source, file)

        with progress("Checking"):
            total = sum(bool(record.example) for record in saved())

        with compiling_notice(), progress("Importing", total) as advance:
            done = backup.restore(filter, saved, advance, replace=replace)
    if as_json:
        print_json(done._asdict())
        return
    click.echo(f"Imported {plural(done.examples, 'example')}.")
    if done.erased:
        click.echo(f"Left out {plural(done.erased, 'example')} that had been erased.")
    if done.dropped:
        click.echo(f"Dropped {plural(done.dropped, 'newer label')} that the export does not have.")
