"""Erasing a person or a tenant: all that came with one value of one field."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain

from streamfilter.batches import batches
from streamfilter.content import with_mail_read
from streamfilter.errors import InputError
from streamfilter.ledger import history
from streamfilter.ledger.erasure import Subject
from streamfilter.ledger.history import Content, Record
from streamfilter.operations import review, rules
from streamfilter.records import Stamp, parse_stamp
from streamfilter.settings import Settings
from streamfilter.store.connection.link import pairs
from streamfilter.store.filter import Filter
from streamfilter.store.model import undos
from streamfilter.store.model.learning import Learner
from streamfilter.store.model.records import live
from streamfilter.store.streams import dead, erasing
from streamfilter.store.streams.group import Entry, Flat
from streamfilter.store.streams.messages import named_fields


@dataclass
class Erased:
    """How much went."""

    forgotten: int = 0
    """Examples."""
    entries: int = 0
    """Messages, verdicts and feedback."""
    dead_letters: int = 0
    unanswered: int = 0
    """Entries that stay for now, because a consumer group still needs them."""
    without_field: int = 0
    """Examples that do not have the field, so that nothing can be said of them."""
    any_with_field: bool = False


class _Entries:
    """Recognises a subject's entries in the streams."""

    def __init__(self, settings: Settings, subject: Subject) -> None:
        self._settings, self._subject = settings, subject
        self._messages: set[bytes] = set()
        self._feedback: set[Stamp] = set()

    def _fields(self, flat: Flat) -> Content:
        fields = {name.decode(errors="replace"): value for name, value in pairs(flat).items()}
        field, value = self._subject.field, self._subject.value.encode()
        with suppress(InputError):  # One that is too large or is not JSON is judged as it stands.
            fields = named_fields(self._settings, flat, [field])
            if fields.get(field, value) == value:
                fields = with_mail_read(self._settings, fields)
        return {name: each.decode(errors="replace") for name, each in fields.items()}

    def note(self, entry: Entry) -> None:
        self._subject.note(self._fields(entry[1]))

    def has(self, entry: Entry) -> bool:
        return self._subject.matches(self._fields(entry[1]))

    def note_record(self, record: Record) -> None:
        """A tenant's feedback need not name it, and may outlast the message that did."""
        if self._subject.is_tenant and record.tenant == self._subject.value:
            self._feedback.update(event.stamp for event in record.history)

    def _is_about_theirs(self, flat: Flat) -> bool:
        return pairs(flat).get(b"entry", b"").strip() in self._messages

    def has_feedback(self, entry: Entry) -> bool:
        is_noted = parse_stamp(entry[0]) in self._feedback
        return is_noted or self._is_about_theirs(entry[1]) or self.has(entry)

    def has_letter(self, entry: Entry) -> bool:
        original = dead.original_of(entry[1])
        return self._is_about_theirs(original) or self.has((entry[0], original))

    def has_message(self, prefix: bytes, entry: Entry) -> bool:
        if found := self.has(entry):
            self._messages.add(prefix + entry[0])
        return found

    def has_verdict(self, entry: Entry) -> bool:
        """A verdict holds something of its message only where fields are copied to it."""
        raw, settings = pairs(entry[1]), self._settings
        fields = {
            name.decode(errors="replace"): v.decode(errors="replace") for name, v in raw.items()
        }
        if settings.tenant_field:
            fields[settings.tenant_field] = fields.pop("tenant", "")
        is_theirs = raw.get(b"entry") in self._messages
        return self._subject.matches(fields) or (is_theirs and bool(settings.copy))


def erase(
    filter: Filter, field: str, value: str, tenant: str | None = None, *, dry_run: bool = False,
    advance: Callable[[int], None] = lambda steps: None,
) -> Erased:  # fmt: skip
    """In every tenant, or in one. If it is interrupted, running it again finishes it."""
    stored, learner = live(filter), Learner(filter)
    settings = stored.head.settings
    subject = Subject(settings, field, value, tenant)
    entries = _Entries(settings, subject)
    for record in stored.scan():
        subject.note_record(record)
        entries.note_record(record)
    if not subject.is_known and field not in settings.stored:
        raise InputError(
            f"examples do not store the field {field!r}, so nothing was erased; run `streamfilter "
            f"configure --keep {field}` for the future, and forget the others by id or text"
        )
    result = Erased(any_with_field=subject.is_known)
    streams = [filter.keys.feedback, *(each.messages for each in filter.keys.partitions(settings))]
    for stream in streams if subject.field != settings.tenant_field else ():
        for entry in chain.from_iterable(erasing.pages(filter.server, stream)):
            entries.note(entry)
    if not dry_run:
        tombstones = subject.tombstones(*undos.present(filter))
        for batch in batches(tombstones, len):
            learner.apply(settings, batch)
        _erase_entries(filter, settings, entries, result)
        review.erase(filter, subject.matches)  # After the streams, or it could copy them again.

    def theirs() -> Iterator[bytes]:
        for record in stored.scan(tenant):
            if (events := subject.edit(record)) != record.history:
                result.forgotten += bool(
                    record.example and not history.example_of(settings, events)
                )
                yield from () if dry_run else [record.key]
            elif record.example and subject.field != settings.tenant_field:
                result.without_field += field not in record.example.content

    for _ in learner.rewrite(theirs(), subject.edit):
        advance(1)
    if not dry_run:
        if subject.is_tenant:
            rules.remove_tenant(filter, value)
        learner.finish()
    return result


def _erase_entries(filter: Filter, settings: Settings, entries: _Entries, result: Erased) -> None:
    keys, server = filter.keys, filter.server

    def clear(stream: str, is_wanted: Callable[[Entry], bool], reader: str | None = None) -> None:
        deleted, left = erasing.erase(server, stream, is_wanted, reader)
        result.entries, result.unanswered = result.entries + deleted, result.unanswered + left

    for partition in keys.partitions(settings):
        clear(partition.messages, partial(entries.has_message, partition.prefix), filter.name)
        clear(partition.verdicts, entries.has_verdict)
    clear(keys.feedback, entries.has_feedback, filter.name)
    for stream in keys.dead_streams(settings):
        result.dead_letters += erasing.erase(server, stream, entries.has_letter)[0]
