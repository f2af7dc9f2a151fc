"""A log's values as a turn holds them."""

import re
from typing import Any

from pipelines.readers.records import BadRecord, Unsettled, unnumbered
from schemas.names import names

_MAX_TURN_INDEX = 2**62
_WHOLE_NUMBER = re.compile(r"\+?(\d{1,18})(?:[.,]0{1,2})?")
# What spreadsheets and databases write for nothing. Text is never compared with these.
_NOTHING = frozenset({"", "-", "null", "NULL", "None", "nan", "NaN", "NaT", "N/A", "#N/A", "\\N"})
# Those that no id or label would be, unlike `-` or `None`.
_NULLS = frozenset({"NULL", "null", "\\N"})
TRUTH = {
    **dict.fromkeys(names("true t yes y 1 1.0"), True),
    **dict.fromkeys(names("false f no n 0 0.0"), False),
}


def is_null(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip() in _NULLS


def is_nothing(value: object) -> bool:
    if isinstance(value, str):
        return value.strip() in _NOTHING
    return value is None or value != value  # pandas writes NaN for nothing.


def as_text(value: Any, field: str) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, dict | list):
        none = "" if field in ("text", "dialogue_id") else f", or --column {field}= for none"
        raise Unsettled(f"the {field} is a list or an object; see --column {field}=NAME.KEY{none}")
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise BadRecord(f"the {field} is binary data") from None
    # pandas turns a column of whole numbers into floats once a value is missing.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_label(value: object, field: str) -> str | None:
    return None if value is None else as_text(value, field).strip() or None


def as_link(value: object) -> str | None:
    """The id of a message. In a CSV from pandas, the parent 7 of some messages is written 7.0."""
    if is_nothing(value) or isinstance(value, dict | list):
        return None
    return as_text(value, "message_id").strip().removesuffix(".0")


def as_turn_index(value: object, position: int = 0) -> int:
    """A turn without one keeps its `position` in the record."""
    if type(value) is int and 0 <= value <= _MAX_TURN_INDEX:
        return value
    if match := _WHOLE_NUMBER.fullmatch(str(value).strip()):
        return int(match[1])
    if is_nothing(value):
        return unnumbered(position)
    raise Unsettled("the turn index is not a whole number from 0 up; see --column turn_index=NAME")
