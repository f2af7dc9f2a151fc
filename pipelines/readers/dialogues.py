"""From turns in any order to dialogues in theirs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter

from pipelines.readers import limits
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.reading import read_split
from pipelines.readers.records import UNNUMBERED, as_json, rejection
from pipelines.readers.settings import ReadSettings
from schemas import Rejected, Turn

_EARLIEST = datetime.min.replace(tzinfo=UTC)
_values = attrgetter(*(field.name for field in fields(Turn)))
_FILLS = [getattr(Turn, field.name).__set__ for field in fields(Turn)]


def assemble(turns: Iterable[Turn]) -> list[list[Turn]]:
    """Dialogues sorted by id, each in order and numbered. The order of arrival has no effect."""
    by_id: defaultdict[str, list[Turn]] = defaultdict(list)
    for turn in turns:
        by_id[turn.dialogue_id].append(turn)
    return [_in_order(by_id[dialogue_id]) for dialogue_id in sorted(by_id)]


def count_duplicates(dialogue: Sequence[Turn]) -> int:
    """How many turns of an assembled dialogue repeat an index."""
    return len(dialogue) - len({turn.turn_index for turn in dialogue})


def reject_if_too_long(dialogue: Sequence[Turn]) -> list[Rejected]:
    """One rejection for each record of a dialogue over the limit, and none for any other.

    Those records were counted as accepted when they were read, and all their turns too.
    """
    if len(dialogue) <= limits.MAX_DIALOGUE_TURNS:
        return []
    by_record: defaultdict[tuple[str, int], list[Turn]] = defaultdict(list)
    for turn in dialogue:
        by_record[turn.source_file or "", turn.source_line or 0].append(turn)
    return [
        rejection(path, line, limits.TOO_MANY_TURNS, as_json(turns))
        for (path, line), turns in by_record.items()
    ]


def read_dialogues(
    patterns: Iterable[str], settings: ReadSettings | None = None
) -> tuple[list[list[Turn]], list[Rejected]]:
    """Read whole logs into memory, without a pipeline."""
    splits = plan_reading(patterns, settings or ReadSettings())
    items = [item for split in splits for item in read_split(split)]
    rejected = [item for item in items if isinstance(item, Rejected)]
    dialogues = []
    for dialogue in assemble(item for item in items if isinstance(item, Turn)):
        if rejections := reject_if_too_long(dialogue):
            rejected += rejections
        else:
            dialogues.append(dialogue)
    return dialogues, rejected


def _in_order(turns: list[Turn]) -> list[Turn]:
    """Given indices are kept, and turns without one are counted on from the last of them."""
    turns = _by_time(sorted(turns, key=_place))
    numbered = [turn for turn in turns if turn.turn_index > UNNUMBERED]
    numbered.sort(key=lambda turn: turn.turn_index)
    first_free = numbered[-1].turn_index + 1 if numbered else 0
    others = (turn for turn in turns if turn.turn_index <= UNNUMBERED)
    return numbered + [_with_index(turn, i) for i, turn in enumerate(others, first_free)]


def _with_index(turn: Turn, index: int) -> Turn:
    """As `dataclasses.replace`, in half its time: this runs for every turn of a log."""
    copy = object.__new__(Turn)
    for fill, value in zip(_FILLS, _values(turn), strict=True):
        fill(copy, value)
    object.__setattr__(copy, "turn_index", index)
    return copy


def _by_time(turns: list[Turn]) -> list[Turn]:
    """A record's turns stay together, at its first timestamp, or behind the record before it."""
    records, time = [], _EARLIEST
    for _, group in groupby(turns, attrgetter("source_file", "source_line")):
        record = list(group)
        time = next((turn.timestamp for turn in record if turn.timestamp), time)
        records.append((time, record))
    return [turn for _, record in sorted(records, key=itemgetter(0)) for turn in record]


def _place(turn: Turn) -> tuple[str, str, int, int, str, str]:
    path = turn.source_file or ""
    return _padded(path), path, turn.source_line or 0, abs(turn.turn_index), turn.role, turn.text


@lru_cache(4096)
def _padded(path: str) -> str:
    """So that `log-9` comes before `log-10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)
