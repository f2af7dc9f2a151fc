"""Turns whose place in a dialogue only other records can tell. `link` makes them plain turns."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from pipelines.readers.order import AnyTurn
from schemas import Rejected, Turn

# No id that a log gives begins with a space, so these cannot meet one.
UNPLACED = " "

_NAMES = [each.name for each in fields(Turn)]
_values = attrgetter(*_NAMES)
Records = list[list[Turn]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Node(Turn):
    """A turn of a record that names the record which it answers."""

    message_id: str | None
    parent_id: str | None
    is_certain: bool  # that the links make a tree, and do not just quote within a plain chat
    written_as: str | None = None  # the dialogue that ended with it in an earlier run


@dataclass(frozen=True, slots=True, kw_only=True)
class Requested(Turn):
    """A turn of a request to a model, which may repeat the turns of earlier requests."""

    request_id: str
    is_reply: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Relinked(Turn):
    """An earlier run's turn, in a dialogue that was linked again with new ones."""


@dataclass
class Linked:
    """Turns given + `copied` = `turns` + `repeated` + `rejected_turns`, each counted apart."""

    turns: list[Turn] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    rejected_turns: int = 0
    repeated: int = 0  # left out, as another record has them or a later try replaces them
    # Each spoken turn that another record has, with that record's turn.
    repeats: list[tuple[Turn, Turn]] = field(default_factory=list)
    copied: int = 0  # added, as the paths of a tree each have their common start


def recast(turn: Turn, kind: type[AnyTurn], **changes: Any) -> AnyTurn:
    return kind(**dict(zip(_NAMES, _values(turn), strict=True)) | changes)


def numbered(dialogue_id: str, turns: list[Turn]) -> list[Turn]:
    return [recast(t, Turn, dialogue_id=dialogue_id, turn_index=i) for i, t in enumerate(turns)]
