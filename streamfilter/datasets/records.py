"""What every format comes down to: numbered records of cells, and which cell is which."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from streamfilter.datasets.columns import Columns
from streamfilter.datasets.source import (
    MAX_BLANK,
    MAX_ROW_BYTES,
    TOO_BLANK,
    TOO_LARGE,
    Source,
    too_large,
)

Record = tuple[int, list[str]]
"""The line on which a row starts, or its number where rows are not lines, and its cells."""

SAMPLE_ROWS = 200
"""How many rows the columns are judged by."""

_BAD_QUOTE = (
    "a quote is left open or closed in mid-cell; mend the row, "
    "or pass --no-quotes if quotes are ordinary characters in this file"
)
_MAX_REREAD = 10_000_000  # Lines in all, after open quotes.


@dataclass(frozen=True)
class Layout:
    """How a file is read."""

    format: str
    names: list[str]
    """The columns' names; none in a format that has no columns."""
    columns: Columns
    records: Callable[[], Iterator[Record]]
    """Every row that is not bad, from the top."""


@dataclass(frozen=True)
class Dialect:
    """How a delimited file separates and quotes its cells."""

    separator: str
    quotes: bool = True
    padded: bool = False
    """A space follows each separator."""

    def reader(self, lines: Iterable[str], *, strict: bool) -> Any:
        # The limit is process-wide, and 128 KiB by default. It is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=strict,
        )


class _Rereadable:
    """Lines for the CSV reader, so that those which an open quote swallowed can be read again."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._again: deque[str] = deque()
        self.row: list[str] = []
        """The lines taken since this was last cleared."""

    def __iter__(self) -> "_Rereadable":
        return self

    def __next__(self) -> str:
        self.row.append(self._again.popleft() if self._again else next(self._lines))
        return self.row[-1]

    def drop_first_line(self) -> None:
        self._again.extendleft(reversed(self.row[1:]))
        self.row.clear()


def table_records(source: Source, dialect: Dialect, line: int = 1) -> Iterator[Record]:
    """The rows that are not blank, from this line on."""
    problems, blank, reread = source.problems, 0, 0
    with closing(source.lines()) as every_line:
        lines = islice(every_line, line - 1, None)
        kept = _Rereadable(lines)
        while True:
            reader, first = dialect.reader(kept if problems.skip else lines, strict=True), line
            try:
                for cells in reader:
                    following = first + reader.line_num
                    if following > line + 1 and too_large("".join(cells)):
                        problems.bad_row(TOO_LARGE, line)
                    elif problems.skip and (fault := source.fault("".join(cells))):
                        problems.bad_row(fault, line)
                    elif any(map(str.strip, cells)):
                        blank = 0
                        yield line, cells
                    elif (blank := blank + 1) > MAX_BLANK:
                        raise source.error(TOO_BLANK, line)
                    line = following
                    kept.row.clear()
                return
            except csv.Error as error:
                problems.bad_row(TOO_LARGE if "field limit" in str(error) else _BAD_QUOTE, line)
            if (reread := reread + len(kept.row) - 1) > _MAX_REREAD:
                raise source.error(_BAD_QUOTE, line)
            kept.drop_first_line()
            line += 1


def plain_records(source: Source) -> Iterator[Record]:
    for number, line in enumerate(source.lines(), 1):
        if source.problems.skip and (fault := source.fault(line)):
            source.problems.bad_row(fault, number)
        elif line.strip():
            yield number, [line.removesuffix("\n")]
