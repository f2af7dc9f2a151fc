"""CSV and TSV, as programs and spreadsheets save them."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from pipelines.readers import limits
from pipelines.readers.names import COLUMN_NAMES, find_columns
from pipelines.readers.records import BadRecord, Entry, Record, fault_in
from pipelines.readers.settings import ReadSettings
from pipelines.readers.split import Split
from pipelines.readers.storage import bounded_lines, open_text
from schemas.errors import InputError

_DELIMITERS = ",\t;|"
_LINES_TO_HEADER = 30
_LONGEST_HEADER = 2**16


def entries(split: Split) -> Iterator[Entry]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_BYTES))
    with open_text(split) as stream:
        lines = bounded_lines(stream)
        head = list(islice(lines, _LINES_TO_HEADER))
        header_line, delimiter, header = _find_header(head, split.settings)
        if fault := fault_in("".join(header)):
            raise InputError(f"{split.path}, line {header_line}: {fault}")
        names = _column_names(header)
        body = chain(head[header_line:], lines)
        for number, cells, raw in _rows(body, header_line + 1, delimiter, len(names)):
            if isinstance(cells, BadRecord):
                yield number, cells, raw
            elif cells != header and "".join(cells).strip():
                yield number, fault_in(raw) or _record(names, cells), raw


def _find_header(head: list[str], settings: ReadSettings) -> tuple[int, str, list[str]]:
    """The line and the delimiter that give the most known names, else the first full line."""
    rows = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(head, 1)
        if line.strip() and len(line) < _LONGEST_HEADER
        for delimiter in _DELIMITERS
    ]
    widths = Counter((delimiter, len(cells)) for _, delimiter, cells in rows)

    def likeness(row: tuple[int, str, list[str]]) -> tuple[int, int]:
        number, delimiter, cells = row
        known = len(find_columns(cells, settings.column, COLUMN_NAMES))
        is_table = sum(bool(cell.strip()) for cell in cells) > 1
        # Below the first line, one known name may be just a word in a row.
        return known * (known > 1 or number == 1), widths[delimiter, len(cells)] * is_table

    return max(rows, key=likeness, default=(0, ",", []))


def _column_names(header: list[str]) -> list[str]:
    """Distinct names, so that no cell hides another."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell.strip()
        names[name if name and name not in names else f"{name} (column {position})".lstrip()] = None
    return list(names)


def _record(names: list[str], cells: list[str]) -> Record | BadRecord:
    if "".join(cells[len(names) :]).strip():
        return BadRecord("the row has more cells than the header; is a delimiter not quoted?")
    # A column with no heading and no value is a spreadsheet's margin.
    pairs = zip(names, cells, strict=False)
    return {name: cell for name, cell in pairs if cell or not name.startswith("(column")}


def _rows(
    lines: Iterator[str], number: int, delimiter: str, width: int
) -> Iterator[tuple[int, list[str] | BadRecord, str]]:
    """Each row's first line, cells and text. A stray quote costs its own line and no other."""
    taken: list[str] = []
    given_back: deque[str] = deque()

    def feed() -> Iterable[str]:
        size = 0
        while (line := given_back.popleft() if given_back else next(lines, None)) is not None:
            size = len(line) + (size if taken else 0)
            taken.append(line)
            if size > limits.MAX_RECORD_BYTES:
                raise csv.Error(limits.TOO_LARGE)
            yield line

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, strict=True):
                yield number, cells, "".join(taken).removesuffix("\n")
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            first = taken[0].removesuffix("\n")
            given_back.extendleft(reversed(taken[1:]))
            taken.clear()
        # Many programs write TSV without quoting, so there a quote is just a character.
        unquoted = first.split(delimiter)
        if delimiter == "\t" and len(unquoted) == width:
            yield number, unquoted, first
        else:
            yield number, fault_in(first) or BadRecord("a quote is unclosed or misplaced"), first
        number += 1
