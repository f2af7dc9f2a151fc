"""Excel workbooks, a row at a time."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice, zip_longest
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError

from pipelines.readers import limits
from pipelines.readers.filetypes.delimited_rows import with_plain_ends
from pipelines.readers.filetypes.spreadsheet_cells import without_escapes
from pipelines.readers.filetypes.tables import LINES_TO_HEADER, Line, Table, find_header, header_of
from pipelines.readers.records import OVERSIZE_EXCERPT, BadRecord, Entry, Row
from pipelines.readers.split import Split
from schemas.errors import InputError

Rows = Iterator[Sequence[Any]]

_MOST_ROWS = 2**20  # in a sheet, by the format


def entries(split: Split) -> Iterator[Entry]:
    """Rows are numbered as Excel shows them, and counted on through later sheets."""
    from pipelines.readers.filetypes.workbook_loading import load_workbook

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not read
    with split.open() as stream:
        try:
            load = cache(partial(load_workbook, stream))
            yield from _entries(load().worksheets, partial(load, data_only=True), split)
        except (BadZipFile, ZlibError, KeyError, SyntaxError, ValueError) as error:
            raise InputError(f"{split.path} is damaged or is not a workbook: {error}") from None


def _entries(sheets: list[Any], computed: Callable[[], Any], split: Split) -> Iterator[Entry]:
    headers = {sheet: _find_header(_rows(sheet), split) for sheet in sheets}
    filled = [sheet for sheet in sheets if headers[sheet][0].cells]
    logs = [sheet for sheet in filled if {"text", "messages"} & headers[sheet][1]] or filled[:1]
    skipped = [repr(sheet.title) for sheet in filled if sheet not in logs]
    warning = f"sheets with no text column are not read: {', '.join(skipped)}" if skipped else None
    number = 0
    for sheet in logs:
        above, names, _ = headers[sheet][0]
        table = Table(header_of(names, sheet=sheet.title), split.settings)
        rows = islice(_values(sheet, computed), above, None)
        first = number + above + 1
        for number, cells in enumerate(rows, first):
            if not cells:
                continue
            texts = [cell for cell in cells if isinstance(cell, str)]
            if limits.is_too_large(*texts):
                start = "\t".join(text[:OVERSIZE_EXCERPT] for text in texts)
                yield number, BadRecord(limits.TOO_LARGE), start
            elif table.is_header(cells):
                table = Table(header_of(_names(cells), sheet=sheet.title), split.settings)
            elif any(cell is not None and str(cell).strip() for cell in cells):
                cells = [without_escapes(c) if isinstance(c, str) else c for c in cells]
                width = len(table.header.names)
                padded = islice(chain(cells, [None] * width), width)
                read = [with_plain_ends(c) if isinstance(c, str) else c for c in padded]
                record = table.record(read, cells)
                if isinstance(record, Row):
                    record.warning = warning
                yield number, record, None


def _values(sheet: Any, computed: Callable[[], Any]) -> Rows:
    """A formula gives its saved result. With none, it is a message that began with `=`."""
    results: Iterator[tuple[int, Sequence[Any]]] | None = None
    for number, cells in enumerate(_rows(sheet)):
        if any(map(_is_formula, cells)):
            results = results or enumerate(_rows(computed()[sheet.title]))
            saved = next(row for at, row in results if at == number)
            pairs = zip_longest(cells, saved)
            cells = [getattr(c, "text", c) if result is None else result for c, result in pairs]
        yield cells


def _is_formula(cell: Any) -> bool:
    return cell.startswith("=") if isinstance(cell, str) else hasattr(cell, "ref")


def _rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _MOST_ROWS:
            raise ValueError(f"sheet {sheet.title!r} has more than {_MOST_ROWS:,} rows")
        yield _without_empty_end(cells)


def _without_empty_end(cells: Sequence[Any]) -> Sequence[Any]:
    """An empty cell with a style makes its row up to 16,384 wide, too many to visit in Python."""
    end, filled = 0, len(cells) - cells.count(None)
    while filled:
        filled -= cells[end] is not None
        end += 1
    return cells[:end]


def _find_header(rows: Rows, split: Split) -> tuple[Line, set[str]]:
    head = enumerate(map(_names, islice(rows, LINES_TO_HEADER)), 1)
    return find_header([Line(*line) for line in head if any(line[1])], split.settings)


def _names(cells: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(cell)[: limits.MAX_HEADER_CHARACTERS] for cell in cells]
