"""Labelling the items of the queue or of a search, and taking that back."""

import math
from collections.abc import Mapping, Sequence

from streamfilter.content import parse_number, tenant_of
from streamfilter.errors import InputError
from streamfilter.ledger.selection import Selection
from streamfilter.operations.review import items
from streamfilter.operations.review.standing import is_erased
from streamfilter.operations.undo import undo
from streamfilter.records import as_bytes, dated, parse_stamp
from streamfilter.settings import Settings
from streamfilter.store.filter import Filter
from streamfilter.store.model.cache import ModelCache
from streamfilter.store.review import verdicts
from streamfilter.store.review.queue import Answer, Item, Queue
from streamfilter.store.tokens import Token


class NotFoundError(InputError):
    """There is no such message, or it is another tenant's; the caller is not told which."""


def find(filter: Filter, settings: Settings, token: Token, id: str) -> Item:
    item = items.find(filter, settings, id)
    if not item or token.tenant not in (None, item.tenant):
        raise NotFoundError("that message is not there, or no longer")
    return item


def held(filter: Filter, token: Token, entry: str) -> list[Item]:
    """The items that the queue has for a message."""
    found = Queue(filter).items([f"audit:{entry}", f"unsure:{entry}"])
    return [i for i in found if token.tenant in (None, i.tenant) and not is_erased(filter, i)]


def check_entry(filter: Filter, settings: Settings, token: Token, entry: str) -> None:
    [fields] = verdicts.messages(filter, settings, [entry])
    if fields is None or token.tenant not in (None, tenant_of(settings, fields)):
        raise NotFoundError("no message has that entry, or not any more; send its text")


def message_of(settings: Settings, item: Item) -> Mapping[str, str | bytes]:
    """The fields that label it, whether or not its entry is still in the stream."""
    content = item.content(settings)
    for name in content.keys() & settings.numeric:
        if math.isnan(parse_number(content[name].encode())):  # It was scored as missing.
            del content[name]
    tenant = {settings.tenant_field: item.tenant} if item.tenant else {}
    return {**content, **tenant, "id": as_bytes(item.example)}


def note(filter: Filter, token: Token, item: Item, label: str, feedback: str) -> None:
    """Record that this feedback entry answers the item."""
    time = dated(parse_stamp(feedback.encode()))[0]
    answer = Answer(label, token.name, time, item.tenant, item.example, feedback)
    Queue(filter).answer(item.id, answer)


def take_back(filter: Filter, cache: ModelCache, token: Token, ids: Sequence[str]) -> None:
    """Undo the labels that this token gave to these items, and put the items back."""
    answers = [
        answer
        for answer in Queue(filter).answers(ids).values()
        if answer.source == token.name and token.tenant in (None, answer.tenant)
    ]
    if not answers:
        raise NotFoundError("you have no label of that message to undo")
    for answer in answers:
        stamp, example = parse_stamp(answer.feedback.encode()), as_bytes(answer.example)
        undo(filter, Selection(answer.source, stamp, stamp, answer.tenant, example), cache=cache)
