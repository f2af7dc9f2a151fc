"""What CSV and workbooks share: telling a header from a row, and making a record of a row."""

import re
from collections.abc import Sequence
from typing import Any

from pipelines.readers.fields.names import COLUMN_NAMES, QUESTIONS, find_columns, find_exchange
from pipelines.readers.records import BadRecord, Header, Row
from pipelines.readers.settings import FieldName, ReadSettings

LINES_TO_HEADER = 30
_NEEDED: tuple[FieldName, ...] = ("dialogue_id", "role", "text", "messages")
_KNOWN = [field for field in COLUMN_NAMES if field not in ("answer", "message_id", "parent_id")]
_LONGEST_NAME = 40


def known_fields(cells: Sequence[str], settings: ReadSettings) -> set[str]:
    """The fields that the cells would name, if they were a header."""
    # A path begins with the name of a column.
    chosen = {f: n if n in cells else n.partition(".")[0] for f, n in settings.column.items()}
    found = find_columns(cells, chosen, [*_KNOWN, *chosen])
    return {*found, *(("text", "answer") if find_exchange(cells) else ())}


def header_of(cells: Sequence[str], **how: Any) -> Header:
    """Its names are distinct, so that no cell hides another."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = cell.strip()
        names[name if name and name not in names else f"{name} (column {position})".lstrip()] = None
    return Header(tuple(cells), tuple(names), **how)


class Table:
    """The rows under one header."""

    def __init__(self, header: Header, settings: ReadSettings) -> None:
        self.header, self._settings = header, settings
        names = header.names
        needed = find_columns(names, settings.column, _NEEDED)
        self._fewest = max((names.index(name) + 1 for name in needed.values()), default=0)
        self._has_id = "dialogue_id" in needed
        self._has_margins = any(name.startswith("(column") for name in names)
        texts = (*COLUMN_NAMES["text"], *COLUMN_NAMES["messages"], *QUESTIONS[:-4])
        # Every row is asked whether it is a header, so most must be answered by one look-up.
        self._text_names = {*texts, *(_squeezed(name) for name in settings.column.values())} - {""}

    def is_header(self, cells: Sequence[Any]) -> bool:
        """Files that were joined each bring their own, perhaps with other columns."""
        if tuple(cells) == self.header.cells:
            return True
        short = [cell for cell in cells if isinstance(cell, str) and len(cell) <= _LONGEST_NAME]
        if self._text_names.isdisjoint(_squeezed("\n".join(short)).split("\n")):
            return False
        if any(re.match(r"\s*\d", cell) for cell in short):
            return False
        known = known_fields(short, self._settings)
        return len(known) > 1 and ("dialogue_id" in known or not self._has_id)

    def record(self, cells: Sequence[Any], written: Sequence[Any]) -> Row | BadRecord:
        names = self.header.names
        row = Row(zip(names, cells, strict=False))
        row.header, row.cells, row.doubt = self.header, written, None
        # A column with no heading and no value is a spreadsheet's margin.
        for name in names if self._has_margins else ():
            if name.startswith("(column") and row.get(name) in ("", None):
                row.pop(name, None)
        if len(cells) < self._fewest:
            fault = BadRecord("the row ends before its id, role or text")
        elif len(cells) > len(names) and any(str(c).strip() for c in cells[len(names) :]):
            fault = BadRecord("the row has more cells than the header; is a delimiter not quoted?")
        else:
            return row
        fault.row = row
        return fault


def _squeezed(text: str) -> str:
    return text.lower().replace("_", "").replace(" ", "").replace("-", "")
