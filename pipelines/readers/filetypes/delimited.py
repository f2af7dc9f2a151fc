"""CSV and TSV, as programs and spreadsheets save them."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

from pipelines.readers import limits
from pipelines.readers.filetypes.delimited_rows import looks_like_rows, rows, with_plain_ends
from pipelines.readers.filetypes.spreadsheet_cells import has_guards, without_guard
from pipelines.readers.filetypes.tables import LINES_TO_HEADER, Line, Table, find_header, header_of
from pipelines.readers.filetypes.text_files import bounded_lines, open_text
from pipelines.readers.records import BadRecord, Entry, Row, fault_in
from pipelines.readers.split import Split
from schemas.errors import InputError

_DELIMITERS = ",\t;|"
_NOT_TEXT = "the header holds a zero byte; name the file's encoding with --encoding"
_SWALLOWED = "a quoted cell holds what look like rows, and is read as one text; check its quotes"


def entries(split: Split) -> Iterator[Entry]:
    with open_text(split, newline="") as stream:
        lines = bounded_lines(stream)
        head = list(islice(lines, LINES_TO_HEADER))
        header_line, header, delimiter = _find_header(head, split)
        if fault := fault_in("".join(header)):
            raise InputError(f"{split.path}, line {header_line}: {fault}")
        if "\0" in "".join(header):
            raise InputError(f"{split.path}, line {header_line}: {_NOT_TEXT}")
        written = head[header_line - 1] if header_line else ""
        how = {"delimiter": delimiter, "line_end": written[len(written.rstrip("\r\n")) :] or "\n"}
        if is_guarded := has_guards(written, header, delimiter):
            header = list(map(without_guard, header))
        table = Table(header_of(header, **how), split.settings)
        body = chain(head[header_line:], lines)
        # A header typed as `a, b, c` says that the rows are spaced too.
        is_spaced = len(header) > 1 and f"{delimiter} " in written
        for number, cells, raw in rows(body, header_line + 1, delimiter, is_spaced, len(header)):
            if is_guarded and isinstance(cells, list):
                cells = list(map(without_guard, cells))
            if isinstance(cells, BadRecord):
                yield number, cells, raw
            elif table.is_header(cells):
                is_guarded = has_guards(raw, cells, delimiter)
                table = Table(header_of(cells, **how), split.settings)
            elif "".join(cells).strip():
                yield number, fault_in(raw) or _record(table, cells, raw), raw


def _record(table: Table, cells: list[str], raw: str) -> Row | BadRecord:
    if "\n" not in raw:
        return table.record(cells, cells)
    record = table.record(list(map(with_plain_ends, cells)), cells)
    if isinstance(record, Row) and looks_like_rows(raw, table.header.delimiter, len(cells)):
        record.warning = _SWALLOWED
    return record


def _find_header(head: list[str], split: Split) -> Line:
    filled = [(number, line) for number, line in enumerate(head, 1) if line.strip()]
    long = [number for number, line in filled if len(line) >= limits.MAX_HEADER_CHARACTERS]
    lines = [
        Line(number, next(csv.reader([line], delimiter=each, skipinitialspace=True)), each)
        for number, line in filled
        if number not in long
        for each in _DELIMITERS
    ]
    header, known = find_header(lines, split.settings)
    if long and len(known) < 2 and header.number != filled[0][0]:
        raise InputError(f"{split.path}, line {long[0]}: {limits.TOO_LONG_HEADER}")
    return header
