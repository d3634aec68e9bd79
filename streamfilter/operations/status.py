"""All that `streamfilter status` shows."""

from collections.abc import Iterator
from typing import Any

from streamfilter.errors import DamagedError, StoreError, UnavailableError
from streamfilter.operations import learning_status
from streamfilter.settings import Settings
from streamfilter.store.connection import health
from streamfilter.store.filter import FORMAT, Filter, Head, example_counts
from streamfilter.store.model.transaction import verify
from streamfilter.store.streams import presence, retention
from streamfilter.store.streams.group import Backlog, backlog_of
from streamfilter.totals import Kind, Totals
from streamfilter.units import format_duration, format_size, plural

Report = dict[str, Any]

_LONG_WAIT = 60.0
_A_TENANTS_OWN = ("tenant", "examples", "agreement", "true_rates", "open_reports", "warnings")

_UNACKNOWLEDGED = "XINFO GROUPS shows which of its groups is behind"
_REMEDIES = dict.fromkeys(("messages", "verdicts", "feedback"), _UNACKNOWLEDGED) | {
    "dead": "see `streamfilter dead delete --all`",
    "receipts": "raise maxmemory",
}

BLANK = "no example has any of the filter's fields; declare the old ones again, or train on the new"


def is_blank(head: Head, totals: Totals) -> bool:
    kinds = {name.kind for name, total in totals.items() if total}
    return head.format == FORMAT and Kind.EXAMPLES in kinds and Kind.COUNTS not in kinds


def report(filter: Filter, tenant: str | None = None) -> Report:
    """With a tenant, the examples, the live quality and the sources are that tenant's alone."""
    server = health.inspect(filter.server, filter.keys.head)
    warnings: list[str] = []
    head, totals = Head(), Totals()
    try:
        head, totals = filter.state()
        verify(filter, head, totals)
    except DamagedError as error:
        warnings.append(str(error))
    examples, workers = example_counts(head, totals), presence.running(filter)
    if not warnings and sum(map(bool, examples.values())) < 2:
        lacking = ", ".join(label for label, count in examples.items() if not count)
        warnings.append(
            f"every verdict is unsure until two labels have examples, and there are none of "
            f"{lacking}; run `streamfilter train FILE` or `streamfilter label`"
        )
    if not warnings and is_blank(head, totals):
        warnings.append(BLANK)
    if head.format < FORMAT:
        warnings.append(str(filter.outdated()))
    learning = learning_status.report(filter, head, tenant)
    warnings += learning.pop("warnings")
    if not workers:
        warnings.append("no worker is running; start one with `streamfilter worker`")
    told = "", *server.warnings()
    warnings += [
        f"worker {w['consumer']}: {w['problem']}"
        for w in workers
        if w.get("problem", "") not in told
    ]
    streams = list(_streams(filter, head.settings, warnings))

    def total(kind: str, measure: str) -> Any:
        return sum(stream[measure] or 0 for stream in streams if stream["kind"] == kind)

    if letters := total("dead", "length"):
        warnings.append(f"{plural(letters, 'dead letter')}; see `streamfilter dead list`")
    windows = [s["window_seconds"] for s in streams if s["kind"] == "messages" and s["length"]]
    model_keys = filter.keys.generation(head.generation).all(head.settings.labels)
    return {
        "name": filter.name,
        "format": head.format,
        "revision": head.revision,
        "examples": examples,
        "model_bytes": sum(retention.memory(filter.server, key, 200) for key in model_keys),
        **learning,
        "backlog": total("messages", "unread") + total("messages", "pending"),
        "messages_per_second": sum(worker["messages_per_second"] for worker in workers),
        "dead_letters": letters,
        "shed": sum(worker.get("shed", 0) for worker in workers),
        "retention_seconds": head.settings.retention,
        "retention_bytes": head.settings.retention_size,
        "feedback_window_seconds": min(windows, default=0.0),
        "streams": streams,
        "workers": workers,
        "server": server._asdict(),
        "warnings": warnings + server.warnings() + _largest(streams, server),
    }


def confined_report(filter: Filter, tenant: str | None) -> Report:
    """For `serve`. A tenant's has nothing of other tenants, or of the workers and Redis."""
    if tenant is None:
        return report(filter)
    found = learning_status.report(filter, filter.head(), tenant)
    return {"name": filter.name} | {name: found[name] for name in _A_TENANTS_OWN}


def _largest(streams: list[Report], server: health.ServerHealth) -> list[str]:
    """The streams that are the likely reason why Redis is nearly full."""
    return [
        f"{stream['key']} takes {format_size(stream['bytes'])}; {_REMEDIES[stream['kind']]}"
        for stream in streams
        if server.is_nearly_full and stream["bytes"] > server.max_memory / 5
    ]


def _streams(filter: Filter, settings: Settings, warnings: list[str]) -> Iterator[Report]:
    keys, partitions = filter.keys, filter.keys.partitions(settings)
    kinds = {partition.messages: "messages" for partition in partitions}
    kinds |= {partition.verdicts: "verdicts" for partition in partitions}
    kinds |= {keys.feedback: "feedback", keys.receipts: "receipts"}
    kinds |= dict.fromkeys(keys.dead_streams(settings), "dead")
    trimmed = {keys.feedback: False, keys.receipts: True}
    for partition in partitions:
        trimmed |= retention.trimmed_streams(settings, partition)
    down = set()
    for key, kind in kinds.items():
        address = None
        try:
            if (address := filter.server.topology.address(key)) in down:
                continue
            state = backlog_of(filter.server, key, filter.name)
            size = retention.memory(filter.server, key)
        except StoreError as error:
            warnings.append(f"{key}: {error}")
            if isinstance(error, UnavailableError):
                down.add(address)
            continue
        kept_short = key in trimmed and (trimmed[key] or state.groups > 0)
        warnings += _stream_warnings(key, kind, state, size, settings, trimmed=kept_short)
        read = kind in ("messages", "feedback")
        shown = state if read else state._replace(unread=0, pending=0)
        yield {"key": key, "kind": kind, "bytes": size, **shown._asdict()}


def _stream_warnings(
    key: str, kind: str, state: Backlog, size: int, settings: Settings, *, trimmed: bool
) -> Iterator[str]:
    if state.trimmed_unread:
        yield (
            f"{state.trimmed_unread:,} entries of {key} were trimmed before they were read; "
            "producers should not use MAXLEN"
        )
    if state.oldest_pending_seconds > _LONG_WAIT and state.unread == 0:
        age = format_duration(state.oldest_pending_seconds)
        yield f"{key} has an unanswered entry that is {age} old; see the workers' logs"
    if kind == "receipts":
        return
    is_old = state.window_seconds > settings.retention + _LONG_WAIT
    is_shed = kind == "verdicts" and key != settings.verdicts_stream
    is_large = size > settings.retention_size and not is_shed
    if not trimmed and kind != "feedback" and (is_large or is_old):
        yield (
            f"{key} has grown to {format_size(size)} and nothing trims it; trim it yourself, or "
            f"run `streamfilter configure --also-trim {kind}`"
        )
    elif trimmed and size > 2 * settings.retention_size:
        yield (
            f"{key} has grown to {format_size(size)}; unless workers are catching up, one of its "
            "consumer groups is not acknowledging (XINFO GROUPS shows which)"
        )
