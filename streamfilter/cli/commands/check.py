"""`streamfilter check`."""

import click

from streamfilter.cli.options import json_option, pass_filter
from streamfilter.cli.output import compiling_notice, note, print_json, progress
from streamfilter.errors import DamagedError
from streamfilter.store.filter import Filter
from streamfilter.units import plural


@click.command()
@click.option("--repair", is_flag=True, help="If they do not, count the examples afresh.")
@json_option
@pass_filter
def check(repair: bool, as_json: bool, filter: Filter) -> None:
    """Verify that the counts equal the sum of the stored examples."""
    from streamfilter.operations import audit, rebuild

    lost = 0
    with compiling_notice():
        with progress("Checking") as advance:
            examples, problems = audit.audit(filter, advance)
        if repaired := bool(problems and repair):
            with progress("Repairing") as advance:
                examples, lost = rebuild.repair(filter, advance)
    if as_json:
        result = {"ok": repaired or not problems, "examples": examples, "problems": problems}
        print_json({**result, "repaired": repaired, "lost": lost})
    if problems and not repaired:
        more = f" (and {len(problems) - 3} more)" if len(problems) > 3 else ""
        raise DamagedError("; ".join(problems[:3]) + more)
    if not as_json:
        for problem in problems:
            note(f"Repaired: {problem}")
        click.echo(
            f"The counts of {filter.name!r} equal the sum of its {plural(examples, 'example')}."
        )
    if lost:
        note(f"{lost:,} examples were gone from Redis; import a backup, or train again.")
