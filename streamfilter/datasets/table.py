"""The shape of a delimited file: its separator, its quoting, its header and where rows begin."""

import csv
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from streamfilter.datasets.columns import LABEL_NAMES, TEXT_NAMES, Request, fold_name
from streamfilter.datasets.numbers import is_number
from streamfilter.datasets.options import SEPARATORS
from streamfilter.datasets.problems import Problems
from streamfilter.datasets.records import Dialect, Record
from streamfilter.datasets.source import Source
from streamfilter.settings import fold_label

_HEADER_WITHIN = 20  # Rows; titles and export details are shorter than this.


@dataclass(frozen=True)
class Table:
    """What was detected of a delimited file: its dialect, columns and first rows."""

    dialect: Dialect
    names: list[str]
    """One for each column; empty strings where there is no header."""
    header: Record | None
    sample: list[Record]
    """The first rows of data."""


def find_table(source: Source, request: Request, head: list[str]) -> Table | None:
    """The table that begins with these lines, or None for a file of one message a line."""
    options = request.options
    separators = [options.separator] if options.separator else SEPARATORS.values()
    readings = [_split(request, head, separator) for separator in separators]
    reading = max(readings, key=_Reading.fit)  # The first wins a tie, and commas come last.
    if not reading.rows:
        raise source.error("no rows, only separators; export the file again")
    if _may_be_plain(request) and not reading.is_clearly_table():
        return None
    dialect = reading.dialect
    if options.quotes is None and dialect.separator == "\t" and not _uses_quotes(source, dialect):
        reading = _split(replace(request, options=replace(options, quotes=False)), head, "\t")
    return reading.table(source.problems)


def find_sheet_table(problems: Problems, request: Request, rows: list[Record]) -> Table | None:
    """The table that begins with these rows of a sheet, or None for one message a row."""
    reading = _Reading(request, Dialect(","), rows)
    if len(rows[0][1]) == 1 and _may_be_plain(request) and not reading.is_clearly_table():
        return None
    return reading.table(problems)


def names_columns(request: Request, rows: list[Record]) -> bool:
    """Whether these first rows of a sheet have a header with a known name."""
    return _Reading(request, Dialect(","), rows).named_header is not None


def _may_be_plain(request: Request) -> bool:
    options, settings = request.options, request.settings
    about_tables = (
        *(options.file_format, options.separator, options.header),
        *(options.text_column, options.label_column, options.id_column, options.fold_column),
    )
    return (
        not request.needs_label_column
        and all(option is None for option in about_tables)
        and len(settings.text) == 1
        and not settings.numeric
        and not any(map(str.isdecimal, settings.categorical))
    )


def _uses_quotes(source: Source, dialect: Dialect) -> bool:
    """Spreadsheets quote tab-separated cells; most programs do not, and then quotes are text."""
    try:
        for cells in dialect.reader(source.lines(), strict=True):
            if "\n" in (row := "\t".join(cells)):
                filled = (_filled(line.split("\t")) for line in row.split("\n"))
                if min(filled) >= max(2, _filled(cells)):  # Whole rows, between two stray quotes.
                    return False
    except csv.Error:
        return False
    return True


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _split(request: Request, head: list[str], separator: str) -> "_Reading":
    split = [line for line in head if separator in line and line.strip(f"{separator} \n")]
    padded = 2 * sum(line.partition(separator)[2].startswith(" ") for line in split)
    dialect = Dialect(separator, request.options.quotes is not False, padded > len(split))
    rows: list[Record] = []
    reader, line = dialect.reader(head, strict=False), 1
    with suppress(csv.Error):  # Reported by line when the rows are read.
        for cells in reader:
            if _filled(cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    return _Reading(request, dialect, rows)


class _Reading:
    """The first rows of a file, as one separator splits them."""

    def __init__(self, request: Request, dialect: Dialect, rows: list[Record]) -> None:
        self._request = request
        self._known_labels = request.known_labels
        self._names = request.names | TEXT_NAMES | LABEL_NAMES
        self.dialect, self.rows = dialect, rows
        self.named_header = self._find_named_header()

    def fit(self) -> tuple[bool, float, bool]:
        body = self.rows[self.named_header or 0 :]
        widths = Counter(len(cells) for _, cells in body if len(cells) > 1)
        named = self.named_header is not None and len(body[0][1]) > 1
        if self.named_header is not None and not named:  # A lone column, or only its title.
            return False, 0.0, self.dialect.separator == ","
        regular = max(widths.values(), default=0)
        share = (widths.total() + regular) / max(len(body), 1)
        return named or self._has_label_column, share, False

    def is_clearly_table(self) -> bool:
        """Messages have commas too, so it takes a header that names the text, or labels."""
        if self.named_header is None:
            return self._has_label_column
        (_, header), *body = self.rows[self.named_header :]
        if len(header) == 1:
            return (
                self.named_header == 0 and fold_name(header[0]) in TEXT_NAMES | self._request.names
            )
        regular = sum(len(cells) == len(header) for _, cells in body)
        # Skipping lines as a title takes more proof than a last line that ends in ", text".
        needed = max(0.8 * len(body), 3 if self.named_header else 1)
        return regular >= needed or self._name_count(header) > 1

    def table(self, problems: Problems) -> Table:
        start, has_header = self._start(problems)
        header = self.rows[start] if has_header else None
        body = self.rows[start + has_header :]
        if not body:
            raise problems.error(
                "a header and no rows; pass --no-header if this is a row", start + 1
            )
        names = header[1] if header else [""] * self._usual_width(body)
        width = len(names)
        # Nameless columns at the end that are nearly empty hold only what spilled from the text.
        while width > 1 and not names[width - 1].strip():
            used = sum(_filled(cells[width - 1 : width]) for _, cells in body)
            if 2 * used > len(body):
                break
            width -= 1
        return Table(self.dialect, names[:width], header, body)

    def _start(self, problems: Problems) -> tuple[int, bool]:
        """The first row that is not a title, and whether it is a header."""
        wanted = self._request.options.header
        if self.named_header is not None and wanted is not False:
            return self.named_header, True
        top = self.rows[:_HEADER_WITHIN]
        start = next((index for index, (_, cells) in enumerate(top) if _filled(cells) > 1), 0)
        has_header = self._is_header(problems, start) if wanted is None else wanted
        # With no header, only a blank line tells a title from a broken row.
        if not has_header and start and top[start][0] == top[start - 1][0] + 1:
            start = 0
        return start, has_header

    def _is_header(self, problems: Problems, index: int) -> bool:
        line, cells = self.rows[index]
        if _filled(cells) < 2 or self._is_data(index):
            return False
        for column, cell in enumerate(cells):
            below = self._below(index, column)
            uniform = below <= self._known_labels or all(map(is_number, below))
            if below and uniform and cell.strip() and not is_number(cell):
                return True
        if any(map(is_number, cells)) or len(self.rows) == index + 1:
            return False
        raise problems.error(
            "this may be a header or a row; pass --header or --no-header, "
            "or --label for a file of one message a line",
            line,
        )

    def _find_named_header(self) -> int | None:
        """The row with the most column names, of those above the data."""
        best, most = None, (0, False)
        for index, (_, cells) in enumerate(self.rows[:_HEADER_WITHIN]):
            count = self._name_count(cells)
            labelled = any(fold_label(cell) in self._known_labels for cell in cells)
            if count < 2 and (count or labelled) and self._is_data(index):
                if labelled:
                    break
            elif count and (count, len(cells) > 1) > most:
                lone_word = len(cells) == 1 and index > 0
                if not lone_word and (best is None or most[0] < 2):
                    best, most = index, (count, len(cells) > 1)
        return best

    def _name_count(self, cells: list[str]) -> int:
        names = {fold_name(cell) for cell in cells if len(cell) < 200} & self._names
        # `spam,text` above `ham,hello` is a row; above `0,hello` it is a header.
        if "spam" in names and self._has_label_column:
            names.remove("spam")
        return len(names)

    def _is_data(self, index: int) -> bool:
        """Whether a cell is a label, or comes again further down its column."""
        cells = self.rows[index][1]
        return len(cells) > 1 and any(
            value in self._known_labels or value in self._below(index, column)
            for column, value in enumerate(map(fold_label, cells))
            if value and not (value == "spam" and not self._has_label_column)
        )

    def _below(self, index: int, column: int) -> set[str]:
        own = self.rows[index][1]
        rows = (cells for _, cells in self.rows[index + 1 :] if cells != own)
        return {fold_label(cells[column][:200]) for cells in rows if column < len(cells)} - {""}

    @cached_property
    def _has_label_column(self) -> bool:
        places = Counter(
            column
            for _, cells in self.rows
            if len(cells) > 1
            for column, cell in enumerate(cells)
            if len(cell) < 200 and fold_label(cell) in self._known_labels
        )
        return 2 * max(places.values(), default=0) > len(self.rows)

    @staticmethod
    def _usual_width(body: list[Record]) -> int:
        """The least width that is common: separators in unquoted text make a row wider."""
        widths = Counter(len(cells) for _, cells in body if len(cells) > 1)
        common = (width for width, count in widths.items() if 10 * count >= widths.total())
        return min(common, default=min(widths, default=1))
