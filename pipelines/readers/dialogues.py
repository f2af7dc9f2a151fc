"""From turns in any order to dialogues in theirs."""

import logging
import os
from collections.abc import Container, Iterable, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import cast

from pipelines.readers import limits
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.linking.link import link, row_logs_of
from pipelines.readers.order import by_id, records_in_order
from pipelines.readers.reading import ReadCounts, read_split, worded
from pipelines.readers.records import UNNUMBERED, rejections
from pipelines.readers.redacting import redacted_turns
from pipelines.readers.settings import ReadSettings
from schemas import Rejected, Turn

AnyPath = str | os.PathLike[str]

_logger = logging.getLogger(__name__)
_values = attrgetter(*(field.name for field in fields(Turn)))
_FILLS = [getattr(Turn, field.name).__set__ for field in fields(Turn)]


def assemble(turns: Iterable[Turn]) -> list[list[Turn]]:
    """Dialogues sorted by id, each in order and numbered. The order of arrival has no effect."""
    return [_in_order(dialogue) for _, dialogue in sorted(by_id(turns).items())]


def redacted(turns: list[Turn], row_logs: Container[str | None]) -> list[Turn]:
    """Takes and gives turns as they were read: all that share an id, not yet linked."""
    return redacted_turns(turns, assemble(link(turns, row_logs).turns))


def count_duplicates(dialogue: Sequence[Turn]) -> int:
    """How many turns of an assembled dialogue repeat an index."""
    return len(dialogue) - len({turn.turn_index for turn in dialogue})


def reject_if_too_long(dialogue: Sequence[Turn]) -> list[Rejected]:
    """One rejection for each record of a dialogue over the limit, and none for any other.

    Those records were counted as accepted when they were read, and all their turns too.
    """
    is_too_long = len(dialogue) > limits.MAX_DIALOGUE_TURNS
    return rejections(dialogue, limits.TOO_MANY_TURNS) if is_too_long else []


def read_dialogues(
    patterns: AnyPath | Iterable[AnyPath], settings: ReadSettings | None = None
) -> tuple[list[list[Turn]], list[Rejected]]:
    """Read whole logs into memory, without a pipeline. Doubts about them are logged as warnings."""
    if not isinstance(settings, ReadSettings | None):
        raise TypeError(f"settings must be a ReadSettings, not {type(settings).__name__}")
    splits, counts = plan_reading(_as_paths(patterns), settings or ReadSettings()), ReadCounts()
    items = [item for split in splits for item in read_split(split, counts)]
    for warning in worded(counts.warnings):
        _logger.warning("%s", warning)
    turns, row_logs = [item for item in items if isinstance(item, Turn)], row_logs_of(splits)
    linked = link(redacted(turns, row_logs) if settings and settings.redact else turns, row_logs)
    rejected = [item for item in items if isinstance(item, Rejected)] + linked.rejected
    dialogues = []
    for dialogue in assemble(linked.turns):
        if too_long := reject_if_too_long(dialogue):
            rejected += too_long
        else:
            dialogues.append(dialogue)
    return dialogues, rejected


def _as_paths(given: object) -> list[str]:
    # A table or a mapping would give the names of its columns, and an open file its lines.
    is_many = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    is_many = is_many and not hasattr(given, "keys") and not hasattr(given, "read")
    paths = list(cast(Iterable[object], given)) if is_many else [given]
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(
                "read_dialogues takes a path, as a str or a Path, or a list of them, "
                f"not {type(path).__name__}"
            )
    return [os.fsdecode(cast(AnyPath, path)) for path in paths]


def _in_order(turns: list[Turn]) -> list[Turn]:
    """Given indices are kept, and turns without one are counted on from the last of them."""
    turns = [turn for record in records_in_order(turns) for turn in record]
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
