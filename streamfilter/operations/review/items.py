"""Making the items that moderators see: from verdicts, and from stored examples.

An item's id says where it came from, so that it can be found again when it is answered:
`unsure:ENTRY`, `audit:ENTRY`, `found:ENTRY`, `reported:KEY:DIGEST` or `doubted:KEY:DIGEST`.
"""

import re
from collections.abc import Mapping
from typing import Any

from streamfilter.content import digest, tenant_of
from streamfilter.ledger.history import Content, Record, resolved
from streamfilter.operations.review.standing import is_erased
from streamfilter.records import as_text, parse_stamp
from streamfilter.settings import Settings
from streamfilter.store.filter import Filter
from streamfilter.store.model.records import live
from streamfilter.store.review import verdicts
from streamfilter.store.review.queue import Item, Queue

_FACTS = ("label", "guess", "probability", "reason", "like", "rule")


def of_message(
    settings: Settings, id: str, fields: dict[str, bytes], verdict: Mapping[str, Any]
) -> Item:
    entry = id.partition(":")[2]
    example = as_text(fields.get("id", b"")) or entry
    text = {name: value.decode(errors="replace") for name, value in fields.items()}
    time = parse_stamp(entry.rpartition(":")[2].encode())[0]
    facts = {name: verdict[name] for name in _FACTS if name in verdict}
    return Item(id, tenant_of(settings, fields), example, text, time, facts)


def _of_record(kind: str, record: Record, content: Content, time: int, **facts: object) -> Item:
    id = f"{kind}:{record.key.hex()}:{digest(content).decode()}"
    return Item(id, record.tenant, as_text(record.id), content, time, facts)


def reported(record: Record) -> Item | None:
    if not (reports := record.open_reports):
        return None
    last = reports[-1]
    agreeing = len({report.source for report in reports if report.label == last.label})
    content = last.content or {}
    return _of_record("reported", record, content, last.time[0], label=last.label, reports=agreeing)


def doubted(record: Record) -> Item | None:
    """None for a label that someone else has since confirmed."""
    if not (example := record.example) or example.reported:
        return None
    last = [each for each in record.statements if each.action != "report"][-1]
    if last.action == "learn" and last.source != example.source:
        return None
    facts = {"label": example.label, "source": example.source}
    return _of_record("doubted", record, example.content, example.time[0], **facts)


def find(filter: Filter, settings: Settings, id: str) -> Item | None:
    """With the very content that was shown, and also if it has left the queue since."""
    if stored := re.fullmatch(r"(reported|doubted):((?:[0-9a-f]{2})+):\w+", id):
        [record] = live(filter).fetch_all([bytes.fromhex(stored[2])])
        if not record:
            return None
        said = resolved(record.history)
        versions = (_of_record(stored[1], record, s.content or {}, s.time[0]) for s in said)
        return next((item for item in versions if item.id == id), None)
    if not (sent := re.fullmatch(r"(?:unsure|audit|found):([0-9:-]+)", id)):
        return None
    if not (item := next(Queue(filter).items([id]), None)):
        [fields] = verdicts.messages(filter, settings, [sent[1]])
        item = of_message(settings, id, fields, {}) if fields else None
    return item if item and not is_erased(filter, item) else None
