"""Erasing by content or by a field's value, whatever id the examples have.

An erasure leaves one tombstone, under an id that is a digest of what was erased. So the tombstones
that could apply to any content can be looked up from that content, and hold none of it.
"""

from collections.abc import Iterable, Iterator

from streamfilter.content import SHARED, digest
from streamfilter.errors import InputError
from streamfilter.ledger.history import (
    Content,
    Event,
    History,
    Record,
    Request,
    Statement,
    Tombstone,
    keeps_out,
    key_of,
    resolved,
    scored,
    without,
)
from streamfilter.records import Stamp
from streamfilter.settings import Settings

CONTENT = ""
"""In place of a field's name: an erasure of content."""


def text_of(settings: Settings, content: Content) -> Content:
    """The text fields; or all that are scored, where there is no text."""
    if len(content) == 1 and next(iter(content)) in settings.text:
        return content
    text = {name: content[name] for name in settings.text if name in content}
    return text or scored(settings, content)


def erases(settings: Settings, erased: Content, content: Content) -> bool:
    """Whether erasing one content takes the other too. A text takes all that have that text."""
    return erased in (scored(settings, content), text_of(settings, content))


def value_key(field: str, value: str, tenant: str | None) -> bytes:
    """Of the tombstone for one value of a field, within a tenant or (None) in all."""
    scope = {} if tenant is None else {"tenant": tenant}
    return key_of("", b"where:" + digest({"field": field, "value": value, **scope}))


def text_key(settings: Settings, field: str, tenant: str, content: Content) -> bytes:
    """Of the tombstone for a text that came with an erased value, in case it comes without."""
    text = digest(text_of(settings, content)).decode()
    return key_of("", b"text:" + digest({"field": field, "tenant": tenant, "text": text}))


def tombstone_keys(
    settings: Settings, tenant: str, content: Content, kinds: Iterable[str]
) -> Iterator[bytes]:
    """Where an erasure of this content would be. `kinds` are the fields that have had any."""
    fields = with_tenant(settings, tenant, content)
    for field in kinds:
        if field == CONTENT:
            yield key_of(tenant, digest(scored(settings, content)))
            yield key_of(tenant, digest(text_of(settings, content)))
        elif field in fields:
            yield value_key(field, fields[field], None)
            yield value_key(field, fields[field], tenant)
        elif field != settings.tenant_field:
            yield text_key(settings, field, tenant, content)


def with_tenant(settings: Settings, tenant: str, content: Content) -> Content:
    return {**content, settings.tenant_field: tenant} if tenant else content


def is_erased_by(settings: Settings, event: Event, statement: Statement) -> bool:
    """Whether an event under one of the statement's `tombstone_keys` keeps it out."""
    if isinstance(event, Statement) or event.action != "erase":
        return False
    if event.field and statement.action == "train":
        if event.field == settings.tenant_field:  # A tenant may start afresh.
            return statement.time <= event.time
        return not event.source  # A file's row is nobody's just for having the same text.
    return keeps_out(event, statement)


class Subject:
    """A person or a tenant to erase: one value of one field, within a tenant or (None) in all.

    The texts that came with the value are theirs too where they come without the field. So first
    `note` every record and message, and only then ask what is theirs.
    """

    def __init__(self, settings: Settings, field: str, value: str, tenant: str | None) -> None:
        if not value:
            raise InputError(f"give the value of {field!r} to erase")
        if field == "tenant" and settings.tenant_field:
            field = settings.tenant_field
        self._settings, self.field, self.value, self._tenant = settings, field, value, tenant
        self._key = value_key(field, value, tenant)
        self._texts: set[bytes] = set()
        self.is_known = field == settings.tenant_field
        """Whether any record has the field, or had it when this was erased before."""

    @property
    def is_tenant(self) -> bool:
        return self.field == self._settings.tenant_field and self._tenant in (None, self.value)

    @property
    def _mark(self) -> str:
        """The source of its texts' tombstones, by which a later run finds them."""
        return self._key[len(SHARED) :].decode()

    def _text_key(self, fields: Content) -> bytes:
        tenant = fields.get(self._settings.tenant_field, "") if self._settings.tenant_field else ""
        if self._tenant not in (None, tenant):
            return b""
        return text_key(self._settings, self.field, tenant, fields)

    def note(self, fields: Content) -> None:
        """A message's fields, its tenant's among them."""
        has_text = self.field != self._settings.tenant_field and text_of(self._settings, fields)
        if has_text and fields.get(self.field) == self.value and (key := self._text_key(fields)):
            self._texts.add(key)

    def note_record(self, record: Record) -> None:
        self.is_known |= record.key == self._key
        for event in record.history:
            if isinstance(event, Statement):
                self.is_known |= self.field in (event.content or ())
                self.note(with_tenant(self._settings, record.tenant, event.content or {}))
            elif event.field and event.source == self._mark:
                self._texts.add(record.key)

    def matches(self, fields: Content) -> bool:
        if self.field in fields:
            return fields[self.field] == self.value and bool(self._text_key(fields))
        return bool(self._texts) and self._text_key(fields) in self._texts

    def edit(self, record: Record) -> History:
        """The history without what is theirs. Of a tenant, nothing stays."""
        if self.is_tenant and record.tenant == self.value:
            return ()

        def is_theirs(statement: Statement) -> bool:
            fields = with_tenant(self._settings, record.tenant, statement.content or {})
            return (statement.action != "train" or self.field in fields) and self.matches(fields)

        theirs = [
            scored(self._settings, s.content or {})
            for s in resolved(record.history)
            if is_theirs(s)
        ]
        if not theirs:
            return record.history
        return without(record.history, lambda s: scored(self._settings, s.content or {}) in theirs)

    def tombstones(self, time: Stamp, stamp: Stamp) -> list[Request]:
        marks = {self._key: ""} | dict.fromkeys(self._texts, self._mark)
        return [
            Request(key[len(SHARED) :], "", Tombstone("erase", mark, time, stamp, self.field))
            for key, mark in marks.items()
        ]
