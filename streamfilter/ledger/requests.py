"""The fields of feedback as a request, for workers and `Classifier` alike."""

from typing import Literal

from streamfilter.content import check_tenant_named, content_of, digest, tenant_of
from streamfilter.errors import InputError
from streamfilter.ledger.history import Request, Statement, Tombstone, scored
from streamfilter.records import Stamp, dated
from streamfilter.settings import Settings

Action = Literal["learn", "report", "forget"]

_ACTIONS: dict[bytes, Action] = {b"learn": "learn", b"report": "report", b"forget": "forget"}


def action_of(fields: dict[str, bytes]) -> Action:
    if not (action := _ACTIONS.get(fields.get("action", b"").strip().lower() or b"learn")):
        raise InputError(f"unknown action; the actions are {', '.join(_ACTIONS.values())}")
    return action


def request_of(settings: Settings, fields: dict[str, bytes], stamp: Stamp) -> Request:
    """`fields` are those of a feedback entry, with those of any message that it names."""
    check_tenant_named(settings, fields)
    action, id, tenant = action_of(fields), fields.get("id"), tenant_of(settings, fields)
    source, time = fields.get("source", b"").decode(errors="replace"), dated(stamp)
    if action == "forget":
        if id:
            return Request(id, tenant, Tombstone("forget", source, time, stamp))
        erased = scored(settings, content_of(settings, fields))
        return Request(digest(erased), tenant, Tombstone("erase", source, time, stamp), erased)
    if "label" not in fields:
        raise InputError(f"no label; the labels are {', '.join(settings.labels)}")
    label = settings.labels[settings.label_index(fields["label"].decode(errors="replace"))]
    if action == "report" and not source.strip():
        raise InputError("a report needs a `source`, since each source has one vote")
    by_id_alone = id and fields.keys().isdisjoint(settings.fields)
    content = None if by_id_alone else content_of(settings, fields)
    id = id or digest(scored(settings, content or {}))
    return Request(id, tenant, Statement(action, label, content, source, time, stamp))
