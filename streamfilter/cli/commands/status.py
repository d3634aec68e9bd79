"""`streamfilter status`."""

import shutil
import textwrap
from collections.abc import Iterator

import click

from streamfilter.cli.options import json_option, pass_filter
from streamfilter.cli.output import print_json, printable
from streamfilter.cli.tenant_option import tenant_option
from streamfilter.operations import rates
from streamfilter.operations.status import Report, report
from streamfilter.store.filter import Filter
from streamfilter.units import format_duration, format_size, plural

_LISTED = 8


@click.command()
@json_option
@pass_filter
@tenant_option
def status(tenant: str | None, as_json: bool, filter: Filter) -> None:
    """Show the model, the backlog, the workers, live quality, and what is wrong."""
    state = report(filter, tenant)
    if as_json:
        print_json(state)
        return
    for title, text in _lines(state):
        _print(title, text, None)
    click.echo()
    for warning in state["warnings"]:
        _print("Warning", warning, "yellow")
    if not state["warnings"]:
        click.secho("All is well.", fg="green")


def _print(title: str, text: str, colour: str | None) -> None:
    width = max(40, shutil.get_terminal_size((120, 0)).columns - 15)
    lines = textwrap.wrap(printable(text), width, break_on_hyphens=False)
    click.echo(click.style(f"{title:<14}", bold=True, fg=colour) + f"\n{'':14}".join(lines))


def _some(items: list[str]) -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more


def _lines(state: Report) -> Iterator[tuple[str, str]]:
    def total(kind: str, measure: str) -> int:
        return sum(stream[measure] or 0 for stream in state["streams"] if stream["kind"] == kind)

    def waiting(kind: str) -> str:
        uncounted = any(s["unread"] is None for s in state["streams"] if s["kind"] == kind)
        unread = "some" if uncounted else f"{total(kind, 'unread'):,}"
        return f"{unread} unread, {total(kind, 'pending'):,} in hand"

    server, workers = state["server"], [worker["consumer"] for worker in state["workers"]]
    yield "Filter", f"{state['name']}, model revision {state['revision']:,}"
    if "tenant" in state:
        yield "Tenant", state["tenant"] or "none: the shared model"
    elif state["tenants"]:
        yield "Tenants", f"{state['tenants']:,}"
    yield "Examples", _some([f"{label}: {count:,}" for label, count in state["examples"].items()])
    if state["open_reports"]:
        yield "Reports", f"{plural(state['open_reports'], 'message')} that no moderator has seen"
    yield "Live quality", _quality(state["agreement"])
    if state["true_rates"]:
        yield "True rates", rates.summary(state["true_rates"])
    yield "Messages", f"{waiting('messages')}, {state['messages_per_second']:,.0f} scored a second"
    yield "Feedback", waiting("feedback")
    yield "Workers", f"{len(workers)}: {_some(workers)}" if workers else "none"
    yield "Dead letters", f"{state['dead_letters']:,}"
    kept = (
        f"{format_duration(state['retention_seconds'])} or {format_size(state['retention_bytes'])}"
    )
    window = format_duration(state["feedback_window_seconds"])
    yield "Retention", f"{kept} a stream; feedback by entry now reaches back {window}"
    if state["shed"]:
        yield "Shed", f"{state['shed']:,} answered entries, by these workers, to free memory"
    model = f"model {format_size(state['model_bytes'])}, " if state["model_bytes"] else ""
    streams = format_size(sum(stream["bytes"] for stream in state["streams"]))
    used = format_size(server["used_memory"])
    used += f" of {format_size(server['max_memory'])}" if server["max_memory"] else ""
    yield "Memory", f"{model}streams {streams}, Redis {used}"
    keeping = f"persistence {server['persistence']}, eviction {server['eviction_policy']}"
    yield "Server", f"{server['version']}, {keeping}, {server['replicas']} replicas"


def _quality(agreement: Report) -> str:
    if not (labels := agreement["labels"]):
        return "not known until moderators send labels"
    each = [f"{label} {n['agreed']}/{n['labels']}" for label, n in agreement["by_label"].items()]
    share = agreement["agreed"] / labels
    return f"already agreed with {share:.1%} of the last {plural(labels, 'label')} ({_some(each)})"
