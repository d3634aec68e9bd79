"""`streamfilter classify`."""

import math
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from streamfilter.batches import batches
from streamfilter.cli.commands.streams import message_from
from streamfilter.cli.file_options import file_options
from streamfilter.cli.options import field_option, json_option, pass_filter
from streamfilter.cli.output import compiling_notice, note, print_json, printable, progress
from streamfilter.cli.shown import content_text, verdict_text
from streamfilter.cli.tenant_option import tenant_option
from streamfilter.content import fields_of, message_of, parse_number
from streamfilter.datasets import Dataset, FileOptions, Row
from streamfilter.operations import rules
from streamfilter.records import Verdict, as_bytes
from streamfilter.settings import Settings
from streamfilter.store.filter import Filter
from streamfilter.units import plural

if TYPE_CHECKING:
    from streamfilter.model.explanation import Explanation

_SHOWN_EVIDENCE = 12


@click.command()
@click.argument("text", required=False)
@field_option
@click.option("--file", "path", metavar="FILE", help="Score each message in a file; - is stdin.")
@click.option("--explain", is_flag=True, help="Show what weighed for and against.")
@file_options(labelled=False)
@json_option
@pass_filter
@tenant_option
def classify(
    text: str | None, fields: dict[str, str], path: str | None, explain: bool,
    file_options: FileOptions, tenant: str | None, as_json: bool, filter: Filter,
) -> None:  # fmt: skip
    """Score a message (- is stdin) or a file now, without the streams."""
    if (text is None and not fields) == (path is None):
        raise click.UsageError("give either a message's TEXT or --file FILE")
    settings = filter.head().settings
    also = {rule.field for rule in rules.listed(filter) if rule.field}
    with ExitStack() as cleanup:
        rows: Iterable[Row]
        if path is None:
            given = message_of(settings, fields_of(settings, message_from(text, fields)))
            for name in given.keys() - {*settings.stored, *settings.columns, *settings.copy, *also}:
                note(f"Warning: {name!r} is not one of the filter's fields, and is not scored")
            rows = [
                Row({n: v.decode(errors="replace") for n, v in given.items()}, "", None, None, 0)
            ]
        else:
            rows = dataset = cleanup.enter_context(
                Dataset(path, settings, file_options, labelled=False, also=sorted(also))
            )
            note(f"{dataset.name}: {dataset.description}")

        from streamfilter.operations.scoring import Scorer

        cleanup.enter_context(compiling_notice())
        scorer = Scorer(filter)
        # On one terminal, a bar and the results would overwrite each other.
        has_bar = path is not None and not sys.stdout.isatty()
        advance = cleanup.enter_context(progress("Scoring")) if has_bar else lambda steps: None
        for batch in batches(rows, lambda row: sum(map(len, row.fields.values()))):
            own = {} if tenant is None else {settings.tenant_field: tenant}
            messages = [{n: as_bytes(v) for n, v in (row.fields | own).items()} for row in batch]
            _warn_of_non_numbers(settings, batch, messages)
            for row, message, verdict in zip(
                batch, messages, scorer.classify(messages), strict=True
            ):
                why = scorer.explain(message) if explain else None
                if as_json:
                    copied = {
                        name: row.fields[name] for name in settings.copy if name in row.fields
                    }
                    _print_json(row, verdict, copied, why)
                else:
                    _print_text(row, verdict, why)
            advance(len(batch))


def _warn_of_non_numbers(
    settings: Settings, rows: list[Row], messages: list[dict[str, bytes]]
) -> None:
    values = (message.get(name, b"").strip() for name in settings.numeric for message in messages)
    if count := sum(math.isnan(parse_number(value)) for value in values if value):
        where = f" in lines {rows[0].line} to {rows[-1].line}" if rows[0].line else ""
        note(f"Warning: {plural(count, 'non-number')}{where} scored as missing")


def _print_json(
    row: Row, verdict: Verdict, copied: dict[str, str], why: "Explanation | None"
) -> None:
    fields = verdict.fields() | copied
    if row.line:
        fields = ({"id": row.id} if row.id else {}) | {"line": row.line} | fields
    if why:
        evidence = [item._asdict() for item in why.evidence]
        fields |= {"rival": why.rival, "score": why.score, "evidence": evidence}
    print_json(fields)


def _print_text(row: Row, verdict: Verdict, why: "Explanation | None") -> None:
    lines = [verdict_text(verdict)]
    if row.line:
        lines[0] = f"{row.id or row.line:>6}  {lines[0]}  {content_text(row.fields, 60)}"
    if why and why.rival:
        lines += [f"{'':11}{printable(part.text, 400)}" for part in why.evidence if not part.weight]
        weighed = [item for item in why.evidence if item.weight]
        shown, rest = weighed[:_SHOWN_EVIDENCE], weighed[_SHOWN_EVIDENCE:]
        for field, words, weight in sorted(shown, key=lambda item: -item.weight):
            where = "" if field in ("", "text") else f"{field}: "
            lines.append(f"  {weight:+7.2f}  {where}{printable(words, 70)}")
        if rest:
            lines.append(f"  {sum(item.weight for item in rest):+7.2f}  [{len(rest)} more]")
        lines.append(f"  {why.score:+7.2f}  in all, for {verdict.guess} against {why.rival}")
    sys.stdout.write("".join(printable(line) + "\n" for line in lines))
