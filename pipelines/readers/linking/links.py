"""Turns whose place in a dialogue only other records can tell. `link` makes them plain turns."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, TypeVar

from schemas import Turn

# No id that a log gives begins with a space, so these cannot meet one.
UNPLACED = " "

_NAMES = [field.name for field in fields(Turn)]
_values = attrgetter(*_NAMES)
AnyTurn = TypeVar("AnyTurn", bound=Turn)


@dataclass(frozen=True, slots=True, kw_only=True)
class Node(Turn):
    """A turn of a record that names the record which it answers."""

    message_id: str | None
    parent_id: str | None
    is_certain: bool  # that the links make a tree, and do not just quote within a plain chat


@dataclass(frozen=True, slots=True, kw_only=True)
class Requested(Turn):
    """A turn of a request to a model, which may repeat the turns of earlier requests."""

    request_id: str
    is_reply: bool


def recast(turn: Turn, kind: type[AnyTurn], **changes: Any) -> AnyTurn:
    return kind(**dict(zip(_NAMES, _values(turn), strict=True)) | changes)


def numbered(dialogue_id: str, turns: list[Turn]) -> list[Turn]:
    return [recast(t, Turn, dialogue_id=dialogue_id, turn_index=i) for i, t in enumerate(turns)]
