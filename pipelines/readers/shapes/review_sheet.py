"""The review sheet that `evaluate --review` writes, once a person has corrected it.

A row becomes a dialogue of its own: its history is context, and its `rewrite` is the reference
if the row was checked or changed. An older sheet has no such columns, and all of its rows count.
"""

import re
from dataclasses import replace

from pipelines.readers.fields.turn_maker import TurnMaker, Values
from pipelines.readers.fields.values import as_text
from pipelines.readers.filetypes.spreadsheet_cells import FORMULA, GUARD
from pipelines.readers.records import BadRecord, Record
from pipelines.readers.settings import ReadSettings
from pipelines.readers.shapes.research import example
from schemas import Turn

CHECKED, PROPOSED = "checked", "proposed"
REVIEWED = "cgm_review"  # in `extra`: whether the row is learnt from, or why not
_TICKS = frozenset({"x", "y", "yes", "ok", "true", "1", "checked", "done", "✓", "✔", "☑", "✅"})
_HISTORY = re.compile(r"history_(\d{1,4})")
# A spreadsheet saves 007 as 7, and "May 5" or "7 pm" as a date of its own spelling.
_VALUE = re.compile(r"(?=.*\d)\s*(\S+\s*){1,4}+|\s*(true|false)\s*", re.IGNORECASE | re.DOTALL)


def guarded(text: str) -> str:
    """A cell that a spreadsheet keeps as text. `turns` takes the guard off again."""
    needs_guard = text.startswith(GUARD) or FORMULA.match(text) or _VALUE.fullmatch(text)
    return GUARD + text if needs_guard else text


def history_column(number: int) -> str:
    return f"history_{number}"


def fits(record: Record, settings: ReadSettings) -> bool:
    return record.keys() >= {history_column(1), "text", "rewrite"}


def turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    if missing := [name for name in ("text", "rewrite") if name not in record]:
        raise BadRecord(f"no {missing[0]} field")
    numbered = {int(match[1]): key for key in record if (match := _HISTORY.fullmatch(key))}
    columns = [numbered[number] for number in sorted(numbered)]
    # An empty cell is a speaker's silence. A sheet of an older form does not tell who spoke.
    cells = (_cell(record, column) for column in columns)
    history = [text for text in cells if text.strip() or PROPOSED in record]
    cause = _cause_to_leave_out(record)
    reference = "" if cause else _cell(record, "rewrite")
    last: Values = {"text": _cell(record, "text"), "reference": reference}
    extra = {key: _cell(record, key) for key in record if key not in (*columns, "text", "rewrite")}
    extra[REVIEWED] = cause or "used"
    *earlier, asked = example(history, last, extra, line, maker)
    spoken = [*(turn for turn in earlier if turn.text.strip()), asked]
    return [replace(turn, turn_index=index) for index, turn in enumerate(spoken)]


def _cause_to_leave_out(record: Record) -> str | None:
    # Spreadsheets change line ends, and drop the spaces around a text.
    rewrite = _cell(record, "rewrite").split()
    if not rewrite:
        return "with an empty rewrite"
    if CHECKED not in record and PROPOSED not in record:
        return None
    tick = _cell(record, CHECKED).strip().lower().removesuffix("\ufe0f")
    if tick in _TICKS or (PROPOSED in record and rewrite != _cell(record, PROPOSED).split()):
        return None
    return "with a mark other than x or yes in checked" if tick else "neither checked nor changed"


def _cell(record: Record, column: str) -> str:
    return as_text(record.get(column), column).removeprefix(GUARD)
