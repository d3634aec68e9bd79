"""Lines as numbered records of cells, for each format."""

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from streamfilter.datasets.source import MAX_ROW_BYTES, SURROGATE, Source, too_large

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

# Not orjson: data frames write NaN, and exports cut emoji in half.
_JSON = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Dialect:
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


def table_records(source: Source, dialect: Dialect, first_line: int = 1) -> Iterator[Record]:
    """The rows that are not blank, from `first_line` on."""
    lines = source.lines()
    for _ in range(first_line - 1):
        next(lines)
    reader = dialect.reader(lines, strict=True)
    line = first_line
    try:
        for cells in reader:
            following = first_line + reader.line_num
            if following > line + 1 and too_large("".join(cells)):
                raise source.too_large_error(line)
            if any(map(str.strip, cells)):
                yield line, cells
            line = following
    except csv.Error as error:
        if "field limit" in str(error):
            raise source.too_large_error(line) from None
        raise source.error(
            "a quote is left open or closed in mid-cell; mend the row, "
            "or pass --no-quotes if quotes are ordinary characters in this file",
            line,
        ) from None
    finally:
        lines.close()


def plain_records(source: Source) -> Iterator[Record]:
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            yield number, [line.removesuffix("\n")]


def json_objects(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, (line,) in plain_records(source):
        try:
            value = _JSON.decode(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too deep or too long").removesuffix(" at")
            raise source.error(
                f"not valid JSON ({cause}); JSON Lines has one whole object a line", number
            ) from None
        if not isinstance(value, dict):
            raise source.error("not a JSON object; JSON Lines has one object a line", number)
        yield number, value


def json_cell(value: object) -> str:
    if value is None or value != value:  # NaN
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else SURROGATE.sub("\ufffd", text)
