"""Verdicts, receipts and dead letters as lines of text or JSON."""

import sys
from collections.abc import Mapping

from streamfilter.cli.output import print_json, printable
from streamfilter.records import DeadLetter, Receipt, Verdict


def verdict_fields(verdict: Verdict) -> dict[str, object]:
    """Those of its stream entry."""
    where = {"id": verdict.id, "entry": verdict.entry}
    fields: dict[str, object] = {name: value for name, value in where.items() if value is not None}
    fields |= {"label": verdict.label, "guess": verdict.guess}
    fields |= {"probability": verdict.probability, "model": verdict.model}
    if verdict.reason:
        fields["reason"] = verdict.reason
    return {**fields, **verdict.copied}


def verdict_text(verdict: Verdict) -> str:
    if verdict.probability is None:
        return f"{verdict.label:<7} ({verdict.reason})"
    text = f"{verdict.label:<7} {verdict.probability:.4f}"
    return f"{text}  ({verdict.reason}, guess {verdict.guess})" if verdict.reason else text


def content_text(fields: Mapping[str, str], width: int | None = 100) -> str:
    text = fields["text"] if list(fields) == ["text"] else " ".join(map("=".join, fields.items()))
    return printable(text, width)


def show(result: Verdict | Receipt | DeadLetter, *, as_json: bool) -> None:
    if as_json:
        print_json(verdict_fields(result) if isinstance(result, Verdict) else result._asdict())
        return
    if isinstance(result, Verdict):
        line = "  ".join(
            filter(None, [result.id, verdict_text(result), content_text(result.copied)])
        )
    elif isinstance(result, Receipt):
        line = f"{result.outcome} {result.id} (model {result.model})"
    else:
        line = f"{result.letter}  dead letter  {result.stream} {result.entry}  {result.reason}"
        line += f"  {content_text(result.original, 60)}"
    sys.stdout.write(printable(line) + "\n")
