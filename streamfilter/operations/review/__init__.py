"""The review queue: the messages that a moderator should look at.

`keeper` fills it from the verdict streams, `sample` chooses the audit sample, `listing` and
`search` read, `answers` labels and undoes, and `standing` says what feedback has already settled.
"""

from collections.abc import Callable, Mapping

from streamfilter.ledger.history import Statement
from streamfilter.ledger.selection import Selection
from streamfilter.records import as_bytes, parse_stamp
from streamfilter.store.filter import Filter
from streamfilter.store.review.queue import Queue


def erase(filter: Filter, matches: Callable[[Mapping[str, str]], bool]) -> int:
    """Delete the items whose fields match, and return how many. Clear the streams first."""
    queue = Queue(filter)
    queue.delete([])  # So that no message that was read before now can still be added.
    ids = list({item.id for item in queue.items() if matches(item.fields)})
    # An answer outlasts its item, and of the message's fields it still has the tenant.
    field = filter.head().settings.tenant_field
    answers = [id for id, a in queue.answers().items() if a.tenant and matches({field: a.tenant})]
    queue.delete(ids + answers)
    return len(ids)


def withdraw(filter: Filter, undone: Selection) -> None:
    """Take back the answers whose labels were undone, so that they count in no rate."""
    queue = Queue(filter)
    for id, answer in queue.answers().items():
        stamp = parse_stamp(answer.feedback.encode())
        label = Statement("learn", answer.label, None, answer.source, stamp, stamp)
        is_its_example = undone.id in (None, as_bytes(answer.example))
        if undone.has(label) and undone.tenant in (None, answer.tenant) and is_its_example:
            queue.withdraw_answer(id)
