"""Excel workbooks: the values of each sheet that was read, without its formatting."""

import math
from collections.abc import Iterable
from contextlib import closing
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain, groupby
from typing import IO, Any

from pipelines.exact_json import Number, as_double, dumps
from pipelines.readers.filetypes.spreadsheet_cells import with_escapes
from pipelines.writers.filetypes.spool import spooled
from pipelines.writers.items import Item, Style
from schemas.errors import InputError

_MOST_ROWS, _LONGEST_CELL, _EXACT_BELOW = 2**20, 2**15 - 1, 10**15


def write(items: Iterable[Item], style: Style, file: IO[bytes]) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    for title, same in groupby(items, lambda item: item.header and item.header.sheet):
        with spooled(same) as rows:
            if rows.length >= _MOST_ROWS:
                raise InputError(f"a sheet holds {_MOST_ROWS:,} rows at most; export to .csv")
            with closing(book.create_sheet(title or "rewrites")) as sheet:
                for row in chain([rows.headings], rows.rows()):
                    sheet.append([_cell(sheet, value) for value in row])
    book.save(file)


def _cell(sheet: Any, value: Any) -> Any:
    if isinstance(value, Number | Decimal):
        value = str(value) if (double := as_double(value)) is None else double
    if isinstance(value, float):
        # As text, since openpyxl would round it to 16 digits.
        return _typed(sheet, repr(value), "n" if math.isfinite(value) else "s")
    if isinstance(value, date | time):
        # Excel has no time zones.
        value = value.isoformat() if getattr(value, "tzinfo", None) else value
    elif isinstance(value, int):
        value = value if abs(value) < _EXACT_BELOW else str(value)
    elif not isinstance(value, str | timedelta | None):
        value = dumps(value)
    if not isinstance(value, str):
        return value
    text = with_escapes(value)
    # Excel counts UTF-16 units, and openpyxl would silently cut the escaped text.
    if max(len(value.encode("utf-16-le")) // 2, len(text)) > _LONGEST_CELL:
        raise InputError(
            f"a cell holds {_LONGEST_CELL:,} characters at most, and an emoji counts as two; "
            "export to .csv"
        )
    return _typed(sheet, text, "s")  # and so never a formula


def _typed(sheet: Any, text: str, data_type: str) -> Any:
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, text)
    cell.data_type = data_type
    return cell
