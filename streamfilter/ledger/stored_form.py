"""Records as JSON objects, the same in Redis and in an export. docs/storage.md spells it out.

An event leaves out the `label`, `content`, `source` and `time` that are the same as the last ones
written, starting from the example's. So the usual history, of one statement, takes a few bytes.
"""

from collections import Counter
from operator import itemgetter
from typing import Any

from streamfilter.ledger.history import Event, Example, Record, Statement, Tombstone, key_of
from streamfilter.ledger.index import TenantState
from streamfilter.records import TRAINED, Stamp
from streamfilter.weights import Weights

Row = dict[str, Any]

_ZEROS = dict.fromkeys(Weights._fields, 0)


def row_of(record: Record) -> Row:
    """Without its id and its features."""
    last: Row = {}
    row: Row = {"tenant": record.tenant} if record.tenant else {}
    if example := record.example:
        last = {"label": example.label, "content": example.content}
        last |= {"source": example.source, "time": example.time}
        row |= last | ({"reported": True} if example.reported else {})
        if example.weights:
            row["weights"] = dict(
                filter(itemgetter(1), zip(Weights._fields, example.weights, strict=True))
            )
    if example and len(record.history) == 1:  # The usual case, quickly.
        first = record.history[0]
        if first.stamp == (TRAINED if first.action == "train" else first.time):
            return row | {"history": [{"action": first.action}]}
    row["history"] = events = []
    for event in record.history:
        written: Row = {"action": event.action}
        values: Row = {"source": event.source, "time": event.time}
        if isinstance(event, Tombstone):
            written |= {"field": event.field, "removed": event.removed}
        elif event.content is None:
            written["by_id"], values["label"] = True, event.label
        else:
            values |= {"label": event.label, "content": event.content}
        if event.stamp != (TRAINED if event.action == "train" else event.time):
            written["stamp"] = event.stamp
        events.append(written | {name: v for name, v in values.items() if last.get(name) != v})
        last |= values
    return row


def _stamp(pair: list[int]) -> Stamp:
    milliseconds, sequence = pair
    return milliseconds, sequence


def record_of(id: bytes, row: Row, features: bytes = b"") -> Record:
    """Raises KeyError, TypeError or ValueError if the row is not a record."""
    last, example, trained = dict(row), None, False
    events: list[Event] = []
    for event in row["history"]:
        last |= event
        action, source, time = event["action"], last["source"], _stamp(last["time"])
        usual = TRAINED if action == "train" else time
        stamp = _stamp(event["stamp"]) if "stamp" in event else usual
        if action in ("train", "learn", "report"):
            content = None if "by_id" in event else last["content"]
            events.append(Statement(action, last["label"], content, source, time, stamp))
            trained |= action == "train" and last["time"] == row.get("time")
        elif action in ("forget", "erase", "drop"):
            events.append(Tombstone(action, source, time, stamp, event["field"], event["removed"]))
        else:
            raise ValueError(action)
    if "label" in row:
        weights = Weights._make((_ZEROS | row["weights"]).values()) if "weights" in row else None
        told = row["label"], row["content"], row["source"], _stamp(row["time"])
        example = Example(*told, row.get("reported", False), trained, weights, features)
    tenant = row.get("tenant", "")
    return Record(key_of(tenant, id), tenant, tuple(events), example)


def state_row(state: TenantState) -> Row:
    """Empty for a tenant of which nothing is left."""
    row = vars(state) | {"examples": +state.examples, "erasures": +state.erasures}
    row = {name: value for name, value in row.items() if value}
    return row if row.keys() - {"name", "cursor"} else {}


def state_of(row: Row) -> TenantState:
    tallies: Row = {name: Counter(row.get(name)) for name in ("examples", "erasures")}
    return TenantState(**row | tallies)
