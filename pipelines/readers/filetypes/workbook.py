"""Excel workbooks, a row at a time."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError

from pipelines.readers.filetypes.opening import open_split
from pipelines.readers.filetypes.tables import LINES_TO_HEADER, Table, header_of, known_fields
from pipelines.readers.records import Entry, Row
from pipelines.readers.split import Split
from schemas.errors import InputError

Rows = Iterator[Sequence[Any]]


def entries(split: Split) -> Iterator[Entry]:
    """Rows are numbered as Excel shows them, and counted on through later sheets."""
    import openpyxl

    with open_split(split) as stream:
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield from _entries(book.worksheets, split)
        except (BadZipFile, ZlibError, KeyError, SyntaxError, ValueError) as error:
            raise InputError(f"{split.path} is damaged or is not a workbook: {error}") from None


def _entries(sheets: list[Any], split: Split) -> Iterator[Entry]:
    headers = {sheet: _find_header(_rows(sheet), split) for sheet in sheets}
    filled = [sheet for sheet in sheets if headers[sheet][2]]
    logs = [sheet for sheet in filled if {"text", "messages"} & headers[sheet][1]] or filled[:1]
    skipped = [repr(sheet.title) for sheet in filled if sheet not in logs]
    doubt = f"sheets with no text column are not read: {', '.join(skipped)}" if skipped else None
    number = 0
    for sheet in logs:
        above, _, names = headers[sheet]
        table = Table(header_of(names, sheet=sheet.title), split.settings)
        first = number + above + 2
        for number, cells in enumerate(islice(_rows(sheet), above + 1, None), first):
            if table.is_header(cells):
                table = Table(header_of(_names(cells), sheet=sheet.title), split.settings)
            elif any(cell is not None and str(cell).strip() for cell in cells):
                width = len(table.header.names)
                padded = list(islice(chain(cells, [None] * width), width))
                record = table.record(list(map(_unescaped, padded)), cells)
                if isinstance(record, Row):
                    record.doubt = doubt
                yield number, record, None


def _rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    return iter(sheet.iter_rows(values_only=True))


def _find_header(rows: Rows, split: Split) -> tuple[int, set[str], list[str]]:
    """How many rows stand above it, the fields that it names, and its cells."""
    head = enumerate(map(_names, islice(rows, LINES_TO_HEADER)))
    found = [(i, known_fields(cells, split.settings), cells) for i, cells in head if any(cells)]
    return max(
        found,
        key=lambda row: (len(row[1]) * (len(row[1]) > 1 or not row[0]), sum(map(bool, row[2]))),
        default=(0, set(), []),
    )


def _names(cells: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells]


def _unescaped(cell: Any) -> Any:
    """Excel writes a carriage return as `_x000D_`."""
    if not isinstance(cell, str):
        return cell
    return cell.replace("_x000D_", "\r").replace("\r\n", "\n").replace("\r", "\n")
