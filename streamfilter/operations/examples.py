"""Looking at what a filter has been taught."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePath

from streamfilter.errors import InputError
from streamfilter.ledger import index
from streamfilter.ledger.history import Record, key_of
from streamfilter.ledger.selection import Selection
from streamfilter.ledger.sources import Source, sources_by_tenant, sources_of
from streamfilter.records import as_bytes
from streamfilter.store.filter import Filter
from streamfilter.store.model.records import StoredRecords, live


def source_name(source: str | Path) -> str:
    return as_bytes(source).decode(errors="replace")


def resolved(stored: StoredRecords, selection: Selection) -> Selection:
    """With a file's name as its whole path, unless some source has that very name."""
    if not selection.source or selection.id:
        return selection
    source, namesakes = source_name(selection.source), set()
    selection = selection._replace(source=source)
    if "*" in source:
        return selection
    for record in stored.scan(selection.tenant):
        for event in record.history:
            if event.source == source:
                return selection
            if event.action == "train" and _same_file(event.source, source):
                namesakes.add(event.source)
    namesakes = namesakes & {source_name(Path(source).absolute())} or namesakes
    if len(namesakes) > 1:
        raise InputError(f"{source!r} could be {' or '.join(sorted(namesakes))}; say which")
    return selection._replace(source=namesakes.pop()) if namesakes else selection


def _same_file(one: str, other: str) -> bool:
    """Whether the shorter path is the end of the longer."""
    if PurePath(one).name != PurePath(other).name:
        return False
    shorter, longer = sorted((PurePath(one).parts, PurePath(other).parts), key=len)
    return bool(shorter) and longer[-len(shorter) :] == shorter


def candidates(stored: StoredRecords, selection: Selection) -> Iterator[Record]:
    """The records that a selection could apply to, in no order."""
    if selection.id is None:
        return stored.scan(selection.tenant)
    return filter(None, stored.fetch_all([key_of(selection.tenant or "", selection.id)]))


def examples(
    filter: Filter, selection: Selection, label: str | None = None, *, doubted: bool = False
) -> Iterator[Record]:
    """Oldest first, or the `doubted` ones worst first. One asked for by id need have no example."""
    stored = live(filter)
    selection, settings = resolved(stored, selection), stored.head.settings
    name = None if label is None else settings.labels[settings.label_index(label)]

    def is_wanted(record: Record) -> bool:
        if not record.example:
            return bool(selection.id and record.statements and not name)
        is_chosen = selection.has_record(record) and selection.has(record.example)
        return is_chosen and name in (None, record.example.label)

    if doubted:
        return (
            each for each in _listed(stored, index.DOUBTED, selection.tenant) if is_wanted(each)
        )
    return stored.by_age(candidates(stored, selection), is_wanted)


def _listed(
    stored: StoredRecords, kind: bytes, tenant: str | None, order: int = 1
) -> Iterator[Record]:
    return filter(None, stored.fetch_all(stored.listed(kind, tenant)[::order]))


def doubted(filter: Filter, tenant: str | None = None, limit: int | None = None) -> list[Record]:
    """Those whose label the other examples contradict, worst first."""
    return list(islice(_listed(live(filter), index.DOUBTED, tenant), limit))


def reported(filter: Filter, tenant: str | None = None, limit: int | None = None) -> list[Record]:
    """Those with open reports, newest first."""
    return list(islice(_listed(live(filter), index.REPORTED, tenant, -1), limit))


def sources(filter: Filter, tenant: str | None = None) -> list[Source]:
    """The least trustworthy first."""
    return sources_of(live(filter).scan(tenant))


def sources_to_undo(filter: Filter, tenant: str | None, limit: int) -> list[tuple[str, Source]]:
    """Each with its tenant, going by a sample of up to `limit` records."""
    return sources_by_tenant(islice(live(filter).scan(tenant), limit))
