"""CSV and TSV in UTF-8, with the source's delimiter and line ends."""

import codecs
from collections.abc import Iterable
from datetime import date, time
from itertools import chain
from typing import IO, Any

from pipelines.exact_json import dumps
from pipelines.readers.filetypes.spreadsheet_cells import (
    marked_header,
    quoted,
    with_guard,
    would_run,
)
from pipelines.writers.filetypes.spool import Sheet, spooled
from pipelines.writers.items import Item, Style


def write(items: Iterable[Item], style: Style, file: IO[bytes], delimiter: str = "") -> None:
    with spooled(items) as sheet:
        own = sheet.header.delimiter if sheet.header else ","
        delimiter = delimiter or own.replace("\t", ",")
        end = sheet.header.line_end if sheet.header else "\r\n"
        is_guarded = not style.is_exact and _has_formula(sheet)
        if is_guarded:
            header = marked_header(list(map(with_guard, sheet.headings)), delimiter)
        else:
            header = delimiter.join(map(quoted, sheet.headings))
        file.write(codecs.BOM_UTF8 * style.has_byte_order_mark + (header + end).encode())
        for row in sheet.rows():
            cells = (quoted(_text(value, is_guarded)) for value in row)
            file.write((delimiter.join(cells) + end).encode())


def _has_formula(sheet: Sheet) -> bool:
    values = chain(sheet.headings, chain.from_iterable(sheet.rows()))
    return any(isinstance(value, str) and would_run(value) for value in values)


def _text(value: Any, is_guarded: bool) -> str:
    if isinstance(value, str):
        return with_guard(value) if is_guarded else value
    if value is None:
        return ""
    if isinstance(value, date | time):
        return value.isoformat()
    return dumps(value) if isinstance(value, dict | list | bool | bytes) else str(value)
