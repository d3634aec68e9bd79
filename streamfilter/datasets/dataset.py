"""A file of messages as checked rows."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from streamfilter.datasets.columns import Request, column_title
from streamfilter.datasets.layout import find_layout
from streamfilter.datasets.numbers import MISSING, decimal_mark, plain_number
from streamfilter.datasets.options import FileOptions
from streamfilter.datasets.problems import BadRowError, Problems
from streamfilter.errors import InputError
from streamfilter.mail import extract
from streamfilter.settings import MAX_LABELS, Settings, fold_label

_TOTALS = ("total", "totals", "grand total", "sum")
_DECIMAL_ROWS = 10_000  # How far to look for a number that shows the decimal mark.


class Row(NamedTuple):
    """One message of a file, with its label and where it stands."""

    fields: dict[str, str]
    """By the settings' names. A missing numeric or categorical value is left out."""
    label: str
    """Stripped and in lower case; empty when none was asked for."""
    id: str | None
    fold: str | None
    line: int
    """Where rows are not lines, as in a folder or a JSON array, the row's number from 1."""


@lru_cache(maxsize=1024)
def _label(cell: str) -> str:
    """The label in this cell, or an empty string if it cannot be one."""
    label = unicodedata.normalize("NFC", cell.strip().lower())
    return "" if len(label) > 100 or re.search(r"[\x00-\x1f\x7f-\x9f]", label) else label


def _checked_label(cell: str) -> str:
    if label := _label(cell[:1000]):
        return label
    cause = f"{cell[:40]!r} cannot be a label" if cell.strip() else "the label is empty"
    raise BadRowError(f"{cause}; mend the row, or check --label-column")


def _bare(label: str) -> str:
    return unicodedata.normalize("NFKC", label).rstrip(".,;:").strip("'\"")


class Dataset:
    """The rows of a file, a folder, or standard input for `-`. Each iteration starts from the top.

    `also` names further fields that rows should have where the file has such columns.
    """

    def __init__(
        self,
        path: str,
        settings: Settings,
        options: FileOptions,
        *,
        labelled: bool = True,
        also: Iterable[str] = (),
    ) -> None:
        (options,) = options.for_files(1)
        self._labelled = labelled
        self._options = options
        self._settings = settings
        self._declared = set(map(fold_label, settings.labels))
        self._reported = False
        shown = "standard input" if path == "-" else path
        self._problems = Problems(shown, skip=options.skip_bad_rows)
        with ExitStack() as cleanup:
            request = Request(settings, options, labelled, tuple(also))
            self._layout = find_layout(path, request, self._problems, cleanup)
            self._decimal = options.decimal or decimal_mark(self._numeric_cells())
            self._cleanup = cleanup.pop_all()
        self.name = Path(shown).name or shown
        self.description = self._describe()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def __iter__(self) -> Iterator[Row]:
        columns, problems = self._layout.columns, self._problems
        texts, numeric = columns.text.items(), columns.numeric.items()
        categorical, carried = columns.categorical.items(), columns.carried.items()
        label = self._common_label()
        identity = fold = row = None
        seen: set[str] = set()
        problems.restart()
        for line, cells in self._layout.records():
            fields = {}
            try:
                for name, index in texts:  # A comprehension is slower before Python 3.12.
                    fields[name] = cells[index]
                if columns.mail is not None and (mail := cells[columns.mail]).strip():
                    fields[self._settings.text[0]] = extract(mail.encode())
                for name, index in numeric:
                    if (cell := cells[index].strip()).lower() not in MISSING:
                        fields[name] = self._number(cell, index, line)
                for name, index in categorical:
                    if cell := cells[index].strip():
                        fields[name] = cell
                for name, index in carried:
                    fields[name] = cells[index]
                if columns.id is not None:
                    identity = self._key(cells, columns.id)
                if columns.fold is not None:
                    fold = self._key(cells, columns.fold)
                if columns.label is not None and self._labelled:
                    label = _checked_label(cells[columns.label])
                    if label not in seen and len(seen) <= MAX_LABELS:
                        self._check_new_label(label, seen, fields, line)
                        seen.add(label)
            except BadRowError as error:
                problems.bad_row(str(error), line)
                continue
            yield (row := Row(fields, label, identity, fold, line))
        if problems.skipped and row is None:
            raise InputError(f"{problems.summary()}; no row is left")
        if problems.skipped and not self._reported:
            self._reported = True
            self._options.on_skipped(problems.summary())

    def error(self, cause: str, line: int | None = None) -> InputError:
        """An error that names this file and a row of it, for a caller that refuses the row."""
        return self._problems.error(cause, line)

    def _common_label(self) -> str:
        try:
            return _checked_label(self._options.label) if self._options.label else ""
        except BadRowError as error:
            raise self.error(str(error)) from None

    def _check_new_label(
        self, label: str, seen: set[str], fields: dict[str, str], line: int
    ) -> None:
        """Refuse what would otherwise become a label of its own by accident."""
        if label not in self._declared:
            text = "".join(fields[name] for name in self._layout.columns.text).strip().lower()
            is_sum = text in _TOTALS and len(seen) > 1 and plain_number(label, "point") is not None
            if is_sum or (label in _TOTALS and not text):
                raise BadRowError("this looks like a row of totals; remove it")
            if not any(map(str.isalnum, label)) and not any(map(str.strip, fields.values())):
                raise BadRowError(f"the row has {label!r} for a label and no message; remove it")
        for other in seen:
            pair = {fold_label(label), fold_label(other)}
            if _bare(other) == _bare(label) and len(pair) == 2 and not pair <= self._declared:
                cause = (
                    f"the labels {label!r} and {other!r} nearly match; spell them alike, "
                    "or name both in --labels"
                )
                # Unless the earlier one is known to be right, the rows to skip may be behind us.
                mistyped = fold_label(other) in self._declared
                raise BadRowError(cause) if mistyped else self.error(cause, line)

    def _key(self, cells: list[str], index: int) -> str | None:
        if (cell := cells[index].strip()) or not self._labelled:
            return cell or None
        raise BadRowError(f"{self._title(index)} is empty; every row needs one")

    def _number(self, cell: str, index: int, line: int) -> str:
        number = plain_number(cell, self._decimal or "point")
        if number is not None and (self._decimal or "," not in cell):
            return number
        as_written = f"{cell[:40]!r} in {self._title(index)}"
        if number is not None:
            raise self.error(
                f"{as_written} can be read in two ways; pass --decimal point or --decimal comma",
                line,
            )
        if not self._labelled:
            return cell
        if other := decimal_mark([cell]):
            raise self.error(
                f"{as_written} has a decimal {other}, unlike the rest; mend it, or set --decimal",
                line,
            )
        raise BadRowError(f"{as_written} is not a number; mend it, or leave it empty")

    def _numeric_cells(self) -> Iterator[str]:
        places = self._layout.columns.numeric.values()
        for _, cells in islice(self._layout.records(), _DECIMAL_ROWS if places else 0):
            yield from (cells[index] for index in places if not cells[index].isdecimal())

    def _title(self, index: int) -> str:
        return column_title(self._layout.names, index)

    def _describe(self) -> str:
        columns = self._layout.columns
        form = [self._layout.format]
        if self._decimal == "comma":
            form.append("decimal commas")
        places = {**columns.text, "label": columns.label, "id": columns.id, "fold": columns.fold}
        places = {role: i for role, i in places.items() if i != columns.mail}
        places |= {"raw mail": columns.mail, **columns.carried}
        taken = [
            f"{role} from {self._title(index)}"
            for role, index in places.items()
            if index is not None and self._layout.names
        ]
        if self._options.label:
            taken.append(f"all labelled {_label(self._options.label)}")
        for kind, fields in (("numeric", columns.numeric), ("categorical", columns.categorical)):
            if fields:
                taken.append(f"{len(fields)} {kind} field{'s' * (len(fields) > 1)}")
        if absent := [n for n in self._settings.categorical if n not in columns.categorical]:
            taken.append(
                f"no column for {' or '.join(map(repr, absent))}, which is read as missing"
            )
        return "; ".join(filter(None, (", ".join(form), ", ".join(taken))))
