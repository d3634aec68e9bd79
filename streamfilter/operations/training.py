"""Learning labelled files. All of them are read through and checked before a row is learned."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from streamfilter.batches import batches
from streamfilter.content import check_tenant_named, content_of, digest, fields_of
from streamfilter.datasets import Dataset, Row
from streamfilter.errors import InputError, SettingsError, StoreError
from streamfilter.ledger.history import Request, Statement, key_of, scored
from streamfilter.operations.configuration import adopt_labels
from streamfilter.operations.earlier_rows import EarlierRows
from streamfilter.operations.tally import Tally
from streamfilter.records import TRAINED, as_bytes
from streamfilter.settings import MAX_LABELS, Settings
from streamfilter.store.filter import FORMAT, Filter, Head
from streamfilter.store.model.learning import Learner, SettingsChangedError
from streamfilter.store.model.records import StoredRecords

Advance = Callable[[int], None]


def _size(row: Row) -> int:
    return sum(map(len, row.fields.values()))


class Training:
    """`files` pairs each dataset with the source that its examples will have.

    The examples are `tenant`'s, or else those of the tenant that each row names.
    """

    def __init__(
        self, filter: Filter, files: Sequence[tuple[Dataset, str]], tenant: str | None = None
    ) -> None:
        self._filter, self._files, self._tenant = filter, files, tenant
        self.rows = 0

    def check(self, settings: Settings, advance: Advance) -> None:
        if self._filter.head().format < FORMAT:
            raise self._filter.outdated()
        first: dict[str, tuple[Dataset, int]] = {}
        ids = Tally()
        for number, (dataset, _) in enumerate(self._files):
            has_content = False
            for rows in batches(dataset, _size):
                for row in rows:
                    texts = (row.fields.get(name, "") for name in settings.fields)
                    has_content = has_content or any(map(str.strip, texts))
                    first.setdefault(row.label, (dataset, row.line))
                    if len(first) > MAX_LABELS:
                        cause = f"there are over {MAX_LABELS} labels; check --label-column"
                        raise dataset.error(cause, row.line)
                    self._check_tenant(settings, dataset, row)
                if len(self._files) > 1:
                    self._check_ids(settings, dataset, number, [row for row in rows if row.id], ids)
                self.rows += len(rows)
                advance(len(rows))
            if not has_content:
                raise dataset.error("every message is blank; check --text-column")
        try:
            settings = adopt_labels(self._filter, first).settings
        except SettingsError as error:
            raise InputError(f"{error}; set them with `streamfilter configure --labels`") from None
        for label, (dataset, line) in first.items():
            try:
                settings.label_index(label)
            except InputError as error:
                advice = "mend the row, or add it with `streamfilter configure --labels`"
                raise dataset.error(f"{error}; {advice}", line) from None

    def _check_tenant(self, settings: Settings, dataset: Dataset, row: Row) -> None:
        own = row.fields.get(settings.tenant_field)
        if own and self._tenant not in (None, own):
            raise dataset.error("the row is another tenant's than --tenant", row.line)
        try:
            check_tenant_named(settings, row.fields)
        except InputError as error:
            raise dataset.error(f"{error}; rename the column 'tenant'", row.line) from None

    def _check_ids(
        self, settings: Settings, dataset: Dataset, number: int, rows: list[Row], seen: Tally
    ) -> None:
        """Two files that number their rows alike would overwrite each other."""
        keys = [key_of(self._tenant_of(settings, row), as_bytes(row.id)) for row in rows]
        anywhere = [b"*" + key for key in keys]
        in_this_file = [b"%d:%s" % (number, key) for key in keys]
        alike = [b"=" + digest(row.fields) + key for row, key in zip(rows, keys, strict=True)]
        counts = zip(rows, *map(seen.counts, (anywhere, in_this_file, alike)), strict=True)
        for row, in_all, in_own, the_same in counts:
            if in_all > in_own and not the_same:
                cause = f"an earlier file has another message with the id {row.id!r}"
                raise dataset.error(
                    f"{cause}; make the ids distinct, or leave out --id-column", row.line
                )
        seen.add(anywhere + in_this_file + alike)

    def _tenant_of(self, settings: Settings, row: Row) -> str:
        return self._tenant or (
            row.fields.get(settings.tenant_field, "") if settings.tenant_field else ""
        )

    def learn(self, read_with: Settings, advance: Advance) -> Counter[str]:
        """How many rows had each outcome."""
        head = self._filter.head()
        learner, settings = Learner(self._filter), head.settings
        outcomes: Counter[str] = Counter()
        try:
            if settings.columns != read_with.columns:
                raise SettingsChangedError
            earlier = EarlierRows(self._filter, head, {name for _, name in self._files})
            passed = self._passed_over(head)
            for batch in self._requests(settings):
                fresh = [
                    r for r, row in batch if row.time[1] > passed.get((r.tenant, row.label), 0)
                ]
                outcomes.update(result.outcome for result in learner.apply(settings, fresh))
                outcomes["over_limit"] += len(batch) - len(fresh)
                earlier.note([(request.key, row.content or {}) for request, row in batch])
                advance(len(batch))
            outcomes["superseded"] = sum(
                1 for _ in learner.rewrite(earlier.superseded(), earlier.without_rows)
            )
            learner.limit()
            learner.reweigh()
            learner.confirm()
        except SettingsChangedError:
            raise StoreError("the settings changed meanwhile; run train again to finish") from None
        except StoreError as error:
            raise StoreError(f"{error}; then run train again to finish") from None
        return outcomes

    def _passed_over(self, head: Head) -> dict[tuple[str, str], int]:
        """For each full label, the number of the last row that `max_examples` has already dropped.

        Those are the missing rows before one that is stored. Learning them again would push it out.
        """
        stored, most = StoredRecords(self._filter, head), head.settings.max_examples
        states = stored.all_states().values() if most else ()
        full = {(s.name, label) for s in states for label, n in s.examples.items() if n >= most}
        passed: dict[tuple[str, str], int] = {}
        missing: dict[tuple[str, str], int] = {}
        for batch in self._requests(head.settings) if full else ():
            records = stored.fetch_all([request.key for request, _ in batch])
            for (request, row), record in zip(batch, records, strict=True):
                if (group := (request.tenant, row.label)) in full and not record:
                    missing[group] = row.time[1]
                elif (
                    record and group in missing and row.source in {e.source for e in record.history}
                ):
                    passed[group] = missing[group]
        return passed

    def _requests(self, settings: Settings) -> Iterator[list[tuple[Request, Statement]]]:
        """A row with no id is known by its content, and by which repeat of that content it is."""
        seen, serial, now = Tally(), 0, 0
        for dataset, source in self._files:
            for rows in batches(dataset, _size):
                now = max(now, self._filter.server.now(self._filter.keys.head))
                blank = {settings.fields[0]: b""}
                contents = [
                    content_of(settings, blank | fields_of(settings, r.fields)) for r in rows
                ]
                tenants = [self._tenant_of(settings, row) for row in rows]
                digests = [digest(scored(settings, content)) for content in contents]
                keys = list(map(key_of, tenants, digests))
                repeats = dict(zip(keys, seen.counts(keys), strict=True))
                seen.add([key for key, row in zip(keys, rows, strict=True) if not row.id])
                batch = []
                for row, content, tenant, id, key in zip(
                    rows, contents, tenants, digests, keys, strict=True
                ):
                    serial, repeats[key] = serial + 1, repeats[key] + (not row.id)
                    if row.id or repeats[key] > 1:
                        id = as_bytes(row.id) if row.id else b"%s#%d" % (id, repeats[key])
                    label = settings.labels[settings.label_index(row.label)]
                    statement = Statement("train", label, content, source, (now, serial), TRAINED)
                    batch.append((Request(id, tenant, statement), statement))
                yield batch
