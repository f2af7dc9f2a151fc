"""Turns gathered into dialogues and records, and the order of a dialogue's records."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from pipelines.readers.records import element_of
from schemas import Turn

AnyTurn = TypeVar("AnyTurn", bound=Turn)

_EARLIEST = datetime.min.replace(tzinfo=UTC)


def by_id(turns: Iterable[AnyTurn]) -> dict[str, list[AnyTurn]]:
    dialogues: dict[str, list[AnyTurn]] = {}
    for turn in turns:
        dialogues.setdefault(turn.dialogue_id, []).append(turn)
    return dialogues


def records_in_order(*runs: Iterable[Turn]) -> list[list[Turn]]:
    """A record's turns stay together, at its first timestamp, or behind the record before it.

    Each argument has the turns that one run read, oldest first.
    """
    records, time = [], _EARLIEST
    for turns in runs:
        for _, group in groupby(sorted(turns, key=_place), _record):
            record = list(group)
            time = next((turn.timestamp for turn in record if turn.timestamp), time)
            records.append((time, record))
    return [record for _, record in sorted(records, key=itemgetter(0))]


def _record(turn: Turn) -> tuple[object, ...]:
    """An envelope holds several records, and a record of spans several requests."""
    within = element_of(turn.turn_index), getattr(turn, "request_id", None)
    return turn.source_file, turn.source_line, within


def _place(turn: Turn) -> tuple[str, str, int, int, str, str]:
    path = turn.source_file or ""
    return _padded(path), path, turn.source_line or 0, abs(turn.turn_index), turn.role, turn.text


@lru_cache(4096)
def _padded(path: str) -> str:
    """So that `log-9` comes before `log-10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)
