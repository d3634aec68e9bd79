"""Formats whose rows are objects with keys: JSON Lines, a JSON array, and an export."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from streamfilter.datasets.columns import ColumnFinder, Request, fold_name
from streamfilter.datasets.problems import Problems
from streamfilter.datasets.records import SAMPLE_ROWS, Layout, Record, plain_records
from streamfilter.datasets.source import SURROGATE, TOO_LARGE, Source, too_large
from streamfilter.ledger.export_file import Backup
from streamfilter.records import as_text

Objects = Callable[[], Iterator[tuple[int, dict[str, Any]]]]
"""Gives each row's number and object, from the top."""

MAX_ARRAY_BYTES = 256 << 20
_MAX_KEYS = 1000
_ONE_DOCUMENT = "one JSON object, not rows; take out its array of messages, as with jq .messages"
# Not orjson: data frames write NaN, and exports cut emoji in half.
_JSON = json.JSONDecoder(strict=False)


def json_lines_layout(source: Source, request: Request) -> Layout:
    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, (line,) in plain_records(source):
            try:
                value = _JSON.decode(line)
            except (ValueError, RecursionError) as error:
                cause = f"{_invalid(error)}; JSON Lines has one whole object a line"
                source.problems.bad_row(cause, number)
                continue
            if isinstance(value, dict):
                yield number, value
            else:
                source.problems.bad_row("not a JSON object; write one object a line", number)

    if next(plain_records(source), (0, [""]))[1][0].strip() == "{":
        raise source.error(_ONE_DOCUMENT)
    return _layout(source.problems, request, "JSON Lines", objects)


def array_layout(source: Source, request: Request) -> Layout:
    problems = source.problems
    if (text := source.text(MAX_ARRAY_BYTES)) is None:
        raise source.error("a JSON array of over 256 MiB; write one object a line: jq -c '.[]'")
    try:
        items = _JSON.decode(text)
    except (ValueError, RecursionError) as error:
        cause = f"{_invalid(error)}; mend it, or give the --file-format if it is not an array"
        raise source.error(cause, getattr(error, "lineno", None)) from None
    problems.place = "item {}".format

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, item in enumerate(items, 1):
            entry = {"text": item} if isinstance(item, str) else item
            if not isinstance(entry, dict):
                problems.bad_row("not a JSON object; give each row as one, with keys", number)
            elif too_large("".join(map(_cell, entry.values()))):
                problems.bad_row(TOO_LARGE, number)
            else:
                yield number, entry

    return _layout(problems, request, "JSON array", objects)


def export_layout(source: Source, request: Request) -> Layout:
    problems = source.problems
    problems.place = "example {}".format
    with source.open() as file:
        blank = dict.fromkeys(Backup(file, problems.path).settings.stored, "")
    tenant = request.settings.tenant_field

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        seen: set[bytes] = set()  # Of two rows with one id, the first counts.
        with source.open() as file:
            for number, record in enumerate(Backup(file, problems.path), 1):
                # What only end users say is not a label.
                if (example := record.example) and not example.reported and record.key not in seen:
                    own = {"id": as_text(record.id), "label": example.label}
                    if tenant:
                        own[tenant] = record.tenant
                    elif record.tenant:  # Two tenants may use one id.
                        own["id"] = f"{record.tenant}/{own['id']}"
                    yield number, blank | dict(example.content) | own
                seen.add(record.key)

    options = replace(request.options, id_column=request.options.id_column or "id")
    settings = replace(request.settings, mail_field="")  # Examples keep only the extraction.
    request = replace(request, options=options, settings=settings)
    return _layout(problems, request, "an export", objects)


def _invalid(error: Exception) -> str:
    return f"not valid JSON ({getattr(error, 'msg', 'too deep or too long').removesuffix(' at')})"


def _cell(value: object) -> str:
    if value is None or value != value:  # NaN
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else SURROGATE.sub("\ufffd", text)


def _keys(request: Request, objects: Objects) -> list[str]:
    wanted = request.names - (set() if request.needs_text else {"text"})
    if len(request.settings.text) == 1:
        wanted.discard(fold_name(request.settings.text[0]))  # It may go by a usual name.
    wanted.update(map(fold_name, request.carried))
    keys: dict[str, None] = {}
    for count, (_, entry) in enumerate(objects()):
        for key in entry:
            if key not in keys and (len(keys) < _MAX_KEYS or fold_name(key) in wanted):
                keys[key] = None
                wanted.discard(fold_name(key))
        if count >= SAMPLE_ROWS and not wanted:  # A rare field may first come late.
            break
    return list(keys)


def _layout(problems: Problems, request: Request, form: str, objects: Objects) -> Layout:
    names = _keys(request, objects)
    first = [entry for _, entry in islice(objects(), SAMPLE_ROWS)]
    if not first:
        raise problems.error(f"{form} with no rows that can be read")
    sample = [[_cell(entry.get(name)) for name in names] for entry in first]
    columns = ColumnFinder(problems, request, names, sample).find()
    texts = [first[0].get(names[index]) for index in columns.text.values()]
    if len(first) == 1 and any(isinstance(text, dict | list) for text in texts):
        raise problems.error(_ONE_DOCUMENT)
    places = (*columns.text.values(), *columns.numeric.values(), *columns.categorical.values())
    fields = [names[index] for index in (*places, columns.mail) if index is not None]

    def records() -> Iterator[Record]:
        for number, entry in objects():
            cells = [_cell(entry.get(name)) for name in names]
            if entry.keys().isdisjoint(fields):
                problems.bad_row(f"the object has no {fields[0]!r}; add it", number)
            else:
                yield number, cells

    return Layout(form, names, columns, records)
