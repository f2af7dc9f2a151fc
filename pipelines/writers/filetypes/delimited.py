"""CSV and TSV in UTF-8, with the source's delimiter and line ends."""

import codecs
import re
from collections.abc import Iterable
from datetime import date, time
from itertools import chain
from typing import IO, Any

from pipelines.readers.shapes.review_sheet import FORMULA, GUARD
from pipelines.writers.filetypes.spool import spooled
from pipelines.writers.items import Item, Style, dumps

_HARMLESS = re.compile(r"-|[-+][.,]?\d[\d.,]*([eE][-+]?\d+)?%?")
# Any delimiter, since a spreadsheet may split on another one and find a formula behind it.
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]')


def write(items: Iterable[Item], style: Style, file: IO[bytes], delimiter: str = "") -> None:
    with spooled(items) as sheet:
        own = sheet.header.delimiter if sheet.header else ","
        delimiter = delimiter or own.replace("\t", ",")
        end = sheet.header.line_end if sheet.header else "\r\n"
        file.write(codecs.BOM_UTF8 * style.has_byte_order_mark)
        for row in chain([sheet.headings], sheet.rows()):
            file.write((delimiter.join(map(_cell, row)) + end).encode())


def _cell(value: Any) -> str:
    if isinstance(value, str):
        would_run = FORMULA.match(value) and not _HARMLESS.fullmatch(value)
        text = GUARD + value if would_run else value
    elif value is None:
        text = ""
    elif isinstance(value, date | time):
        text = value.isoformat()
    else:
        text = dumps(value) if isinstance(value, dict | list | bool | bytes) else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
