"""The review sheet that `evaluate --review` writes, once a person has corrected it.

A row becomes a dialogue of its own: its history is context, and its `rewrite` is the reference.
"""

import re

from pipelines.readers.fields.turn_maker import TurnMaker, Values
from pipelines.readers.fields.values import as_text
from pipelines.readers.filetypes.spreadsheet_cells import FORMULA, GUARD
from pipelines.readers.records import BadRecord, Record
from pipelines.readers.settings import ReadSettings
from schemas import Turn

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
    history = [text for column in columns if (text := _cell(record, column)).strip()]

    said: list[Values] = [
        # Speakers alternate, counting back from the user's turn.
        {"role": "assistant" if (len(history) - index) % 2 else "user", "text": text}
        for index, text in enumerate(history)
    ]
    said.append({"text": _cell(record, "text"), "reference": _cell(record, "rewrite")})
    extra = {key: _cell(record, key) for key in record if key not in (*columns, "text", "rewrite")}
    return [
        maker.turn(f"{maker.file_id}:{line}", i, line, values, extra if i == len(history) else {})
        for i, values in enumerate(said)
    ]


def _cell(record: Record, column: str) -> str:
    return as_text(record[column], column).removeprefix(GUARD)
