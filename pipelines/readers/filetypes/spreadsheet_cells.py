"""How `cgm export` keeps a cell as text in a spreadsheet, and how that is undone on reading.

People also begin a message with an apostrophe, so one is removed only from a CSV file that says
it has guards. It says so by quotes around one heading that needs none, which no parser shows.
"""

import re
from collections.abc import Sequence

GUARD = "'"
FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@＝＋－＠]")
_HARMLESS = re.compile(r"-|[-+][.,]?\d[\d.,]*([eE][-+]?\d+)?%?")
# Any delimiter, since a spreadsheet may split on another one and find a formula behind it.
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]')

# XML cannot hold these, or turns them into a line feed.
_NOT_IN_XML = "\x00-\x08\x0b-\x1f\ufffe\uffff"
_TO_ESCAPE = re.compile(rf"[{_NOT_IN_XML}]|_(?=x[0-9A-Fa-f]{{4}}[_{_NOT_IN_XML}])")
_ESCAPE = re.compile(r"_x((?i:00[01][0-9A-F]|005F|FFF[EF]))_")


def would_run(cell: str) -> bool:
    return bool(FORMULA.match(cell)) and not _HARMLESS.fullmatch(cell)


def with_guard(cell: str) -> str:
    """A cell that only looks guarded gets one more, so that `without_guard` is exact."""
    return GUARD + cell if would_run(cell.lstrip(GUARD)) else cell


def without_guard(cell: str) -> str:
    return cell[1:] if cell.startswith(GUARD) and would_run(cell.lstrip(GUARD)) else cell


def quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def marked_header(headings: Sequence[str], delimiter: str) -> str:
    """The header of a file with guards. Some programs quote any cell with a space, so not those."""
    cells = list(map(quoted, headings))
    bare = [at for at, cell in enumerate(cells) if cell and not cell.startswith('"')]
    if len(bare) > 1:
        at = min(reversed(bare), key=lambda at: " " in cells[at])
        cells[at] = f'"{cells[at]}"'
    return delimiter.join(cells)


def has_guards(line: str, headings: Sequence[str], delimiter: str) -> bool:
    unmarked = delimiter.join(map(quoted, headings))
    return line.rstrip("\r\n") == marked_header(headings, delimiter) != unmarked


def with_escapes(text: str) -> str:
    """As a workbook stores it: `_x000D_` is a carriage return, and `_x005F_` an underscore."""
    return _TO_ESCAPE.sub(lambda char: f"_x{ord(char[0]):04X}_", text)


def without_escapes(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text
