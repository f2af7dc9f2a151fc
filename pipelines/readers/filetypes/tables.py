"""What CSV and workbooks share: telling a header from a row, and making a record of a row."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from pipelines.readers.fields.names import COLUMN_NAMES, PROMPTS, TYPED, find_columns, find_exchange
from pipelines.readers.records import BadRecord, Header, Row
from pipelines.readers.settings import FieldName, ReadSettings
from schemas.names import ROLE_NAMES, plain, word

LINES_TO_HEADER = 30
_NEEDED: tuple[FieldName, ...] = ("dialogue_id", "role", "text", "messages")
_KNOWN = [field for field in COLUMN_NAMES if field not in ("answer", "message_id", "parent_id")]
_LONGEST_NAME = 40
_NAMES = {name for field in _KNOWN for name in COLUMN_NAMES[field]}
# A dialogue may be called `thread`, but hardly `thread_id`.
_ID_NAMES = {name for name in COLUMN_NAMES["dialogue_id"] if name.endswith("id")}


def known_fields(cells: Sequence[str], settings: ReadSettings) -> set[str]:
    """The fields that the cells would name, if they were a header."""
    # A path begins with the name of a column.
    chosen = {f: n if n in cells else n.partition(".")[0] for f, n in settings.column.items()}
    found = find_columns(cells, chosen, [*_KNOWN, *chosen])
    return {*found, *(("text", "answer") if find_exchange(cells) else ())}


class Line(NamedTuple):
    """One of a table's first lines, as one delimiter divides it."""

    number: int
    cells: list[str]
    delimiter: str = ","


def find_header(lines: list[Line], settings: ReadSettings) -> tuple[Line, set[str]]:
    """The first plain header, else the line with the most known names, else the first full one.

    Also the fields that it names.
    """
    widths = Counter((line.delimiter, len(line.cells)) for line in lines)
    usual = dict(sorted(widths, key=lambda key: (widths[key], key)))

    def likeness(line: Line) -> tuple[int, int, int]:
        known, filled = known_fields(line.cells, settings), sum(map(_is_filled, line.cells))
        is_full = line.number == 1 and 1 < filled == usual[line.delimiter]
        is_plain = known & {"text", "messages"} if len(known) > 1 else is_full and "text" in known
        return (
            LINES_TO_HEADER + 1 - line.number if is_plain else 0,
            # Below the first line, one known name may be just a word in a row.
            len(known) * (len(known) > 1 or line.number == 1),
            widths[line.delimiter, len(line.cells)] * (filled > 1),
        )

    header = max(lines, key=likeness, default=Line(0, []))
    return header, known_fields(header.cells, settings)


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
        columns = find_columns(names, settings.column, _KNOWN)
        self._at = {field: names.index(name) for field, name in columns.items()}
        self._fewest = max(self._at.get(field, -1) for field in _NEEDED) + 1
        self._roles = {*ROLE_NAMES, *map(plain, settings.role)}
        self._has_margins = any(name.startswith("(column") for name in names)
        texts = (*COLUMN_NAMES["text"], *COLUMN_NAMES["messages"], *TYPED, *PROMPTS)
        # Every row is asked whether it is a header, so most must be answered by one look-up.
        self._text_names = {*texts, *(_squeezed(name) for name in settings.column.values())} - {""}

    def is_header(self, cells: Sequence[Any]) -> bool:
        """Files that were joined each bring their own. A row that can be data is data."""
        if tuple(cells) == self.header.cells:
            return True
        if word(self._under("role", cells)) in self._roles:
            return False
        short = [cell for cell in cells if isinstance(cell, str) and len(cell) <= _LONGEST_NAME]
        if self._text_names.isdisjoint(_squeezed("\n".join(short)).split("\n")):
            return False
        known = known_fields(short, self._settings)
        has_id = "dialogue_id" in known or "dialogue_id" not in self._at
        return len(known) > 1 and has_id and not self._can_be_data(cells)

    def _can_be_data(self, cells: Sequence[Any]) -> bool:
        if numbers := self._under("timestamp", cells) + self._under("turn_index", cells):
            return any(map(str.isdigit, numbers))
        headings, words = set(map(plain, self.header.names)), set(map(word, cells))
        ids = {word(self._under("dialogue_id", cells)), *(headings & words)}
        return not (
            self._is_too_wide(cells)
            or headings <= words
            or ids & _ID_NAMES
            or word(self._under("role", cells)) in _NAMES | headings
        )

    def _under(self, field: FieldName, cells: Sequence[Any]) -> str:
        at = self._at.get(field, len(cells))
        return "" if at >= len(cells) or cells[at] is None else str(cells[at]).strip()

    def _is_too_wide(self, cells: Sequence[Any]) -> bool:
        return any(map(_is_filled, cells[len(self.header.names) :]))

    def record(self, cells: Sequence[Any], written: Sequence[Any]) -> Row | BadRecord:
        names = self.header.names
        row = Row(zip(names, cells, strict=False))
        row.header, row.cells, row.warning = self.header, written, None
        # A column with no heading and no value is a spreadsheet's margin.
        for name in names if self._has_margins else ():
            if name.startswith("(column") and row.get(name) in ("", None):
                row.pop(name, None)
        if len(cells) < self._fewest:
            fault = BadRecord("the row ends before its id, role or text")
        elif self._is_too_wide(cells):
            fault = BadRecord("the row has more cells than the header; is a delimiter not quoted?")
        else:
            return row
        fault.row = row
        return fault


def _is_filled(cell: object) -> bool:
    return bool(str(cell).strip())


def _squeezed(text: str) -> str:
    return text.lower().replace("_", "").replace(" ", "").replace("-", "")
