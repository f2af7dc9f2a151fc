"""A DataFrame with a row for each turn, in and out."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cgm_core.messages.arguments import as_turn, is_null
from schemas import Rewrite, Turn
from schemas.names import TURN_COLUMNS, names, plain

_ADDED = ("rewrite", "status", "confidence", "reason")


def is_frame(value: object) -> bool:
    """Without importing pandas, which a caller who passes lists need not wait for."""
    return hasattr(value, "columns") and hasattr(value, "iloc")


def with_rewrites(frame: Any, rewrite: Callable[[list[list[Turn]]], list[list[Rewrite]]]) -> Any:
    """A copy with the same rows, index and columns, and the results after them."""
    columns = _columns(frame)
    by_id = defaultdict(list)
    for row in _order(frame, columns):
        by_id[columns["dialogue_id"][row]].append(row)
    turns = [[_turn(columns, row, i) for i, row in enumerate(rows)] for rows in by_id.values()]
    by_row: dict[int, Rewrite] = {}
    for rows, rewrites in zip(by_id.values(), rewrite(turns), strict=True):
        by_row.update(zip(rows, rewrites, strict=True))
    out = frame.copy()
    for field in _ADDED:
        name = field
        while name in out.columns:
            name = f"cgm_{name}"
        out[name] = [getattr(by_row[row], field) for row in range(len(frame))]
        if field == "confidence":
            out[name] = out[name].astype(float)
    return out


def _columns(frame: Any) -> dict[str, list[Any]]:
    """The values of each field that the frame has under a usual name."""
    positions = {plain(str(name)): i for i, name in reversed(list(enumerate(frame.columns)))}
    found = {}
    for field, usual in TURN_COLUMNS.items():
        if name := next((name for name in names(usual) if name in positions), None):
            found[field] = frame.iloc[:, positions[name]].tolist()
    for field in "dialogue_id", "text":
        if field not in found:
            raise TypeError(f"the DataFrame needs a {field!r} column; it has {list(frame.columns)}")
    if any(map(is_null, found["dialogue_id"])):
        raise TypeError("every row of the DataFrame needs a dialogue id, and some are null")
    if "role" not in found:
        warnings.warn("the DataFrame has no 'role' column, so every turn is a user's", stacklevel=4)
    return found


def _order(frame: Any, columns: dict[str, list[Any]]) -> list[int]:
    """By index, else by time. A row with neither follows the one before it in its dialogue."""
    import pandas as pd

    field = next((name for name in ("turn_index", "timestamp") if name in columns), None)
    if field is None:
        return list(range(len(frame)))
    values = pd.Series(columns[field])
    try:
        if field == "turn_index" or pd.api.types.is_numeric_dtype(values):
            keys = pd.to_numeric(values)
        else:
            keys = pd.to_datetime(values, format="ISO8601", utc=True)
    except ValueError:
        wanted = "numbers" if field == "turn_index" else "datetimes, numbers or ISO 8601"
        raise TypeError(f"the DataFrame's {field} column must hold {wanted}") from None
    keys = keys.groupby(list(map(str, columns["dialogue_id"]))).ffill() if len(keys) else keys
    return list(keys.sort_values(kind="stable", na_position="first").index)


def _turn(columns: dict[str, list[Any]], row: int, index: int) -> Turn:
    values = {field: column[row] for field, column in columns.items()}
    text, reference = values["text"], values.get("reference")
    # A spreadsheet makes a number of the message "42".
    content = str(text) if isinstance(text, int | float) and not is_null(text) else text
    message = {"role": values.get("role"), "content": content}
    turn = as_turn(message, str(values["dialogue_id"]), index)
    return replace(turn, reference=reference) if isinstance(reference, str) else turn
