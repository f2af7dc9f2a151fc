"""The review sheet: the least confident rewrites, for a person to correct in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain

from pipelines import files
from pipelines.readers.shapes.review_sheet import guarded, history_column
from schemas import Rewrite


def least_confident(parts: Iterable[Sequence[Rewrite]], size: int) -> list[Rewrite]:
    """Then come those that the gate passed over, so that its misses can be corrected too.

    A turn that repeats another would teach nothing new.
    """
    chosen: list[Rewrite] = []
    for part in parts:
        distinct: dict[tuple[tuple[str, ...], str], Rewrite] = {}
        judged = (
            t for t in part if t.confidence is not None or (t.same_domain is not None and t.history)
        )
        for turn in sorted(chain(chosen, judged), key=_order):
            distinct.setdefault((turn.history, turn.text), turn)
        chosen = list(distinct.values())[:size]
    return chosen


def write_review(turns: Sequence[Rewrite], path: str) -> None:
    width = max([1, *(len(turn.history) for turn in turns)])
    sheet = io.StringIO()
    # Every cell is quoted, or a spreadsheet that splits on semicolons could find a formula in one.
    writer = csv.writer(sheet, quoting=csv.QUOTE_ALL)
    history_columns = map(history_column, range(1, width + 1))
    writer.writerow(
        ["dialogue_id", "turn_index", "confidence", *history_columns, "text", "rewrite"]
    )
    for turn in turns:
        history = [""] * (width - len(turn.history)) + list(turn.history)
        said = [*history, turn.text, turn.candidate or turn.rewrite]
        confidence = "" if turn.confidence is None else f"{turn.confidence:.3f}"
        place = [guarded(turn.dialogue_id), turn.turn_index, confidence]
        writer.writerow([*place, *map(guarded, said)])
    # Without the byte-order mark, Excel takes UTF-8 for the local code page.
    files.write_bytes(path, sheet.getvalue().encode("utf-8-sig"))


def _order(turn: Rewrite) -> tuple[bool, float, str, int]:
    return turn.confidence is None, turn.confidence or 0.0, turn.dialogue_id, turn.turn_index
