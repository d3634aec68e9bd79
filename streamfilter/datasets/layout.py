"""Each format as the same thing: named columns, sample rows, and a way to read every row."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from streamfilter.datasets.columns import ColumnFinder, Columns, Request, fold_name
from streamfilter.datasets.options import SEPARATORS
from streamfilter.datasets.records import (
    Record,
    json_cell,
    json_objects,
    plain_records,
    table_records,
)
from streamfilter.datasets.source import MAX_ROW_BYTES, Source
from streamfilter.datasets.table import Table, find_table

_SAMPLE_ROWS = 200
_MAX_KEYS = 1000


@dataclass(frozen=True)
class Layout:
    format: str
    names: list[str]
    columns: Columns
    records: Callable[[], Iterator[Record]]
    """Every row, with a cell for each name."""


def find_layout(source: Source, request: Request) -> Layout:
    head = _head(source)
    opening = "".join(head).lstrip()
    if not opening:
        raise source.error("the file is empty")
    if re.match(r'\{"format": ?"streamfilter-export"', opening):
        raise source.error("this is an export; restore it with `streamfilter import`")
    file_format = request.options.file_format
    if file_format is None and re.match(r'\[\s*\{\s*"', opening):
        raise source.error("a JSON array; write one object a line, as `jq -c '.[]'` does")
    named_json = re.search(r"\.(jsonl|ndjson)(\.gz)?$", source.name.lower())
    if file_format == "jsonl" or (not file_format and (named_json or re.match(r'\{\s*"', opening))):
        return _json_layout(source, request)
    if file_format != "lines" and (table := find_table(source, request, head)):
        return _table_layout(source, request, table)
    if request.needs_label_column:
        raise source.error("one message a line has no labels; give one --label for the whole file")
    if not request.settings.text:
        raise source.error("one message a line needs a text field; name one with --text")
    columns = Columns({request.settings.text[0]: 0}, {}, {}, {}, None, None, None)
    return Layout("one message a line", [], columns, lambda: plain_records(source))


def _head(source: Source) -> list[str]:
    """Enough lines to judge by, even where each row runs to many."""
    head: list[str] = []
    size = filled = 0
    for line in source.lines():
        head.append(line if line.strip() else "\n")
        size += len(line)
        filled += bool(line.strip())
        if size > 2 * MAX_ROW_BYTES or (filled >= _SAMPLE_ROWS and size > 1 << 15):
            break
    return head


def _json_layout(source: Source, request: Request) -> Layout:
    wanted = request.names - (set() if request.needs_text else {"text"})
    if len(request.settings.text) == 1:
        wanted.discard(fold_name(request.settings.text[0]))  # It may go by a usual name.
    keys: dict[str, None] = {}
    for count, (_, entry) in enumerate(json_objects(source)):
        for key in entry:
            if key not in keys and (len(keys) < _MAX_KEYS or fold_name(key) in wanted):
                keys[key] = None
                wanted.discard(fold_name(key))
        if count >= _SAMPLE_ROWS and not wanted:  # A rare field may first come late.
            break
    names = list(keys)

    def cells(entry: dict[str, Any]) -> list[str]:
        return [json_cell(entry.get(name)) for name in names]

    sample = [cells(entry) for _, entry in islice(json_objects(source), _SAMPLE_ROWS)]
    columns = ColumnFinder(source, request, names, sample).find()
    places = (*columns.text.values(), *columns.numeric.values(), *columns.categorical.values())
    fields = [names[index] for index in places]

    def records() -> Iterator[Record]:
        for line, entry in json_objects(source):
            if entry.keys().isdisjoint(fields):
                raise source.error(f"the object has no {fields[0]!r}; add it", line)
            yield line, cells(entry)

    return Layout("JSON Lines", names, columns, records)


def _table_layout(source: Source, request: Request, table: Table) -> Layout:
    names, separator = table.names, table.dialect.separator
    columns = ColumnFinder(source, request, names, [cells for _, cells in table.sample]).find()
    width = len(names)
    text_is_last = width - 1 in columns.text.values()
    header = table.header[1] if table.header and width > 1 else None
    joint = separator + " " * table.dialect.padded

    def records() -> Iterator[Record]:
        for line, cells in table_records(source, table.dialect, table.sample[0][0]):
            if cells == header:
                raise source.error("the header comes again; remove it, or pass files apart", line)
            if len(cells) != width:
                while len(cells) > width and not cells[-1].strip():
                    cells.pop()
                if len(cells) > width and text_is_last:
                    cells[width - 1 :] = [joint.join(cells[width - 1 :])]
                elif len(cells) != width:
                    raise source.error(
                        f"expected {width} columns and found {len(cells)}; "
                        "mend the row, or check --separator",
                        line,
                    )
            yield line, cells

    word = next((word for word, sign in SEPARATORS.items() if sign == separator), repr(separator))
    parts = [f"{word}-separated"]
    parts.append(f"header on line {table.header[0]}" if table.header else "no header")
    if not table.header and table.sample[0][0] > 1:
        parts.append(f"rows from line {table.sample[0][0]}")
    if not table.dialect.quotes:
        parts.append("quotes as text")
    return Layout(", ".join(parts), names, columns, records)
