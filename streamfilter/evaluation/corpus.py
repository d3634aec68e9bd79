"""Labelled files in memory, tokenized once."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streamfilter.batches import batches
from streamfilter.content import SHARED
from streamfilter.datasets import Dataset, FileOptions, Row
from streamfilter.errors import InputError, SettingsError
from streamfilter.ledger.index import content_part
from streamfilter.model import Encoded, Labelled, encode_rows
from streamfilter.model.arrays import Integers
from streamfilter.model.encoding import offsets_of
from streamfilter.settings import Settings, labels_for


class File(NamedTuple):
    """One of the files of a corpus, and which of the corpus's rows are its own."""

    name: str
    description: str
    rows: range


@dataclass(frozen=True)
class Corpus:
    """The labelled rows of one or more files, tokenized once for all folds."""

    settings: Settings
    files: list[File]
    rows: list[Row]
    labels: Integers
    """Indexes into `settings.labels`."""
    contents: Integers
    """For each row, the first row that has the same fields."""
    encoded: Encoded

    @cached_property
    def examples(self) -> Labelled:
        """Every row, known by its number."""
        keys = [SHARED + b"%d" % row for row in range(len(self.rows))]
        return Labelled(keys, self.encoded.capped(), self.labels, np.zeros(len(keys), np.bool_))

    @cached_property
    def turns(self) -> list[bytes]:
        """What a filter would order the rows by, to re-weigh them."""
        parts = (content_part(self.settings, row.fields) for row in self.rows)
        return [part + key for part, key in zip(parts, self.examples.keys, strict=True)]

    def place(self, row: int) -> str:
        file = self.files[bisect_right(self.files, row, key=lambda file: file.rows.stop)]
        return f"{file.name}, line {self.rows[row].line}"


def load_corpus(
    paths: Sequence[str],
    chosen: Mapping[str, Any],
    options: FileOptions,
    advance: Callable[[int], None] = lambda rows: None,
) -> Corpus:
    """Read the files under the `chosen` settings. Unless those name labels, the files do."""
    # A minimum confidence may name labels that only the files will bring.
    reading = Settings.of({name: chosen[name] for name in chosen.keys() - {"min_confidence"}})
    files: list[File] = []
    rows: list[Row] = []
    parts: list[Encoded] = []
    for path, own_options in zip(paths, options.for_files(len(paths)), strict=True):
        start = len(rows)
        with Dataset(path, reading, own_options) as dataset:
            for batch in batches(dataset, lambda row: sum(map(len, row.fields.values()))):
                if "labels" in chosen:
                    _check_labels(dataset, reading, batch)
                rows += batch
                parts.append(encode_rows(reading, [row.fields for row in batch]))
                advance(len(batch))
        files.append(File(dataset.name, dataset.description, range(start, len(rows))))

    if (field := reading.tenant_field) and not any(field in row.fields for row in rows):
        raise InputError(f"no file has a column {field!r}; check --tenant-field")
    found = dict.fromkeys(row.label for row in rows)
    settings = Settings.of({"labels": _labels(list(found)), **chosen})
    indexes = {label: settings.label_index(label) for label in found}
    first: dict[tuple[str | None, ...], int] = {}
    columns = ([row.fields.get(name) for row in rows] for name in settings.fields)
    contents = list(map(first.setdefault, zip(*columns, strict=True), range(len(rows))))
    labels = np.array([indexes[row.label] for row in rows], np.int64)
    return Corpus(settings, files, rows, labels, np.array(contents), _joined(parts))


def _check_labels(dataset: Dataset, settings: Settings, rows: Sequence[Row]) -> None:
    for row in rows:
        try:
            settings.label_index(row.label)
        except InputError as error:
            raise dataset.error(f"{error}; add it to --labels", row.line) from None


def _labels(found: Sequence[str]) -> tuple[str, ...]:
    if len(found) < 2:
        raise InputError(
            f"every row is labelled {found[0]!r}; add a file with another label "
            "(--label can be given once for each file)"
        )
    try:
        return Settings(labels=labels_for(found)).labels
    except SettingsError as error:
        cause = str(error).removeprefix("--labels: ")
        raise InputError(f"the files' labels: {cause}; check --label-column") from None


def _joined(parts: Sequence[Encoded]) -> Encoded:
    return Encoded(
        np.concatenate([part.hashes for part in parts]),
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.numbers for part in parts], axis=1),
        np.concatenate([part.categories for part in parts], axis=1),
        tenants=np.concatenate([part.tenants for part in parts]),
    )
