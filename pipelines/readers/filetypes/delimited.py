"""CSV and TSV, as programs and spreadsheets save them."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from pipelines.readers.fields.names import COLUMN_NAMES, find_columns
from pipelines.readers.filetypes.delimited_rows import rows
from pipelines.readers.filetypes.text_files import bounded_lines, open_text
from pipelines.readers.records import BadRecord, Entry, Record, fault_in
from pipelines.readers.settings import FieldName, ReadSettings
from pipelines.readers.split import Split
from schemas.errors import InputError

_DELIMITERS = ",\t;|"
_LINES_TO_HEADER = 30
_LONGEST_HEADER = 2**16
_NEEDED: tuple[FieldName, ...] = ("dialogue_id", "role", "text", "messages")


def entries(split: Split) -> Iterator[Entry]:
    with open_text(split) as stream:
        lines = bounded_lines(stream)
        head = list(islice(lines, _LINES_TO_HEADER))
        header_line, delimiter, header = _find_header(head, split.settings)
        if fault := fault_in("".join(header)):
            raise InputError(f"{split.path}, line {header_line}: {fault}")
        names = _column_names(header)
        needed = find_columns(names, split.settings.column, _NEEDED).values()
        fewest = max((names.index(name) + 1 for name in needed), default=0)
        body = chain(head[header_line:], lines)
        # A header typed as `a, b, c` says that the rows are spaced too.
        is_spaced = len(header) > 1 and f"{delimiter} " in head[header_line - 1]
        for number, cells, raw in rows(body, header_line + 1, delimiter, is_spaced, len(names)):
            if isinstance(cells, BadRecord):
                yield number, cells, raw
            elif cells != header and "".join(cells).strip():
                yield number, fault_in(raw) or _record(names, cells, fewest), raw


def _find_header(head: list[str], settings: ReadSettings) -> tuple[int, str, list[str]]:
    """The line and the delimiter that give the most known names, else the first full line."""
    candidates = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(head, 1)
        if line.strip() and len(line) < _LONGEST_HEADER
        for delimiter in _DELIMITERS
    ]
    widths = Counter((delimiter, len(cells)) for _, delimiter, cells in candidates)

    def likeness(row: tuple[int, str, list[str]]) -> tuple[int, int]:
        number, delimiter, cells = row
        known = len(find_columns(cells, settings.column, COLUMN_NAMES))
        is_table = sum(bool(cell.strip()) for cell in cells) > 1
        # Below the first line, one known name may be just a word in a row.
        return known * (known > 1 or number == 1), widths[delimiter, len(cells)] * is_table

    return max(candidates, key=likeness, default=(0, ",", []))


def _column_names(header: list[str]) -> list[str]:
    """Distinct names, so that no cell hides another."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell.strip()
        names[name if name and name not in names else f"{name} (column {position})".lstrip()] = None
    return list(names)


def _record(names: list[str], cells: list[str], fewest: int) -> Record | BadRecord:
    if len(cells) < fewest:
        return BadRecord("the row ends before its id, role or text")
    if "".join(cells[len(names) :]).strip():
        return BadRecord("the row has more cells than the header; is a delimiter not quoted?")
    # A column with no heading and no value is a spreadsheet's margin.
    pairs = zip(names, cells, strict=False)
    return {name: cell for name, cell in pairs if cell or not name.startswith("(column")}
