"""Excel workbooks: the values of each sheet that was read, without its formatting."""

import math
import re
from collections.abc import Iterable
from contextlib import closing
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain, groupby
from typing import IO, Any

from pipelines.writers.filetypes.spool import spooled
from pipelines.writers.items import Item, Style, dumps
from schemas.errors import InputError

_MOST_ROWS, _LONGEST_CELL, _EXACT_BELOW = 2**20, 2**15 - 1, 10**15
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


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
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, date | time):
        # Excel has no time zones.
        value = value.isoformat() if getattr(value, "tzinfo", None) else value
    elif isinstance(value, int | float | Decimal):
        is_exact = abs(value) < _EXACT_BELOW if isinstance(value, int) else math.isfinite(value)
        value = value if is_exact else str(value)
    elif not isinstance(value, str | timedelta | None):
        value = dumps(value)
    if not isinstance(value, str):
        return value
    text = _NOT_IN_XML.sub(lambda char: f"_x{ord(char[0]):04X}_", value)
    if len(text) > _LONGEST_CELL:
        raise InputError(f"a cell holds {_LONGEST_CELL:,} characters at most; export to .csv")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # and so never a formula
    return cell
