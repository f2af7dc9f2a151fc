"""A log's records as its file has them, those that the run rejected included."""

import csv
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from pipelines.exact_json import loads
from pipelines.readers import limits
from pipelines.readers.filetypes import FILE_TYPES
from pipelines.readers.records import BadRecord, BareList, Header, Record, Row
from pipelines.readers.split import Split
from pipelines.writers.items import Item


def is_json(log: Split) -> bool:
    return log.file_type in ("json", "jsonl")


def read_items(log: Split) -> Iterator[tuple[int, Record | BadRecord, Item]]:
    """Each record's line, the record as the run read it, and the item that would copy it."""
    header, first_header = None, cache(partial(_first_header, log))
    for line, record, raw in FILE_TYPES[log.file_type].entries(log):
        row = record.row if isinstance(record, BadRecord) else record
        if isinstance(row, Row):
            header = row.header
            item = _of_cells(list(row.cells), header)
        elif row is not None:
            item = _of_json(raw) if raw and is_json(log) else Item(row)
        elif not raw or str(record) == limits.TOO_LARGE:
            item = Item({}, unread="")
        elif is_json(log):
            item = Item({}, raw=raw if _is_valid_json(raw) else None, unread=_printable(raw))
        elif header := header or first_header():
            item = _of_cells(_split(_printable(raw), header.delimiter), header)
        else:
            item = Item({}, unread=_printable(raw))
        yield line, record, item


def _of_json(raw: str) -> Item:
    exact = loads(raw.removesuffix(","))
    return Item(exact if isinstance(exact, dict) else BareList(messages=exact), raw=raw)


def _of_cells(cells: list[Any], header: Header) -> Item:
    """Cells past the last heading are kept: in a workbook as columns, in CSV in the last cell."""
    width = len(header.names)
    record = dict(zip(header.names, cells, strict=False))
    if header.sheet is not None:
        beyond = enumerate(cells[width:], width + 1)
        record |= {f"(column {at})": cell for at, cell in beyond if cell is not None}
    elif "".join(cells[width:]).strip():
        record[header.names[-1]] = header.delimiter.join(cells[width - 1 :])
    return Item(record, header=header)


def _split(raw: str, delimiter: str) -> list[str]:
    """Where the quotes do not pair up, they are ordinary characters."""
    try:
        return next(csv.reader([raw], delimiter=delimiter, strict=True))
    except csv.Error:
        return raw.split(delimiter)


def _first_header(log: Split) -> Header | None:
    records = (record for _, record, _ in FILE_TYPES[log.file_type].entries(log))
    rows = (record.row if isinstance(record, BadRecord) else record for record in records)
    return next((row.header for row in rows if isinstance(row, Row)), None)


def _is_valid_json(raw: str) -> bool:
    try:
        loads(raw.encode().decode().removesuffix(","))
    except (ValueError, RecursionError):
        return False
    return True


def _printable(raw: str) -> str:
    r"""A byte that did not decode is spelt as `\xe9`."""
    return raw.encode(errors="surrogateescape").decode(errors="backslashreplace")
