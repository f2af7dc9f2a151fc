"""`links/`: records whose dialogue only other records tell, as they were before linking.

Tomorrow's reply may name today's message, and its request repeat today's. Linked with these, it
finds the dialogue that one run over both days would give it.
"""

import json
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import fields

import pyarrow as pa

from pipelines.readers.linking.link import link
from pipelines.readers.linking.links import Node, Requested, recast
from schemas import Rejected, Turn, arrow

_KINDS: dict[str, type[Turn]] = {"turn": Turn, "node": Node, "requested": Requested}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def to_table(turns: Sequence[Turn]) -> pa.Table:
    links = [json.dumps([_NAMES[type(turn)], _own_fields(turn)]) for turn in turns]
    return arrow.turns_to_table(turns).append_column("link", pa.array(links, pa.string()))


def from_table(table: pa.Table) -> list[Turn]:
    links = map(json.loads, table["link"].to_pylist())
    turns = zip(arrow.table_to_turns(table), links, strict=True)
    return [recast(turn, _KINDS[kind], **own) for turn, (kind, own) in turns]


def _own_fields(turn: Turn) -> dict[str, object]:
    return {field.name: getattr(turn, field.name) for field in fields(turn)[len(fields(Turn)) :]}


def link_after(
    turns: list[Turn], earlier: Sequence[Turn] = ()
) -> tuple[list[Turn], list[Rejected], list[Turn]]:
    """Whole dialogues that have one of `turns`, those rejected, and those to keep in `links/`."""
    if not earlier:
        return *link(turns), _of_linked_ids(turns, turns)
    known = set(map(_identity, earlier))
    new = [turn for turn in turns if _identity(turn) not in known]  # a file may have grown
    linked, rejected = link([*earlier, *new])
    going_on = {turn.dialogue_id for turn in linked if _identity(turn) not in known}
    places = {(turn.source_file, turn.source_line) for turn in new}
    return (
        [turn for turn in linked if turn.dialogue_id in going_on],
        [each for each in rejected if (each.source_file, each.source_line) in places],
        _of_linked_ids(new, [*earlier, *new]),
    )


def _of_linked_ids(turns: list[Turn], among: Iterable[Turn]) -> list[Turn]:
    """In an order that does not depend on the shuffle, so that a redone file is the same."""
    ids = {turn.dialogue_id for turn in among if type(turn) is not Turn}
    kept = [turn for turn in turns if turn.dialogue_id in ids]
    return sorted(kept, key=lambda t: (t.source_file, t.source_line, abs(t.turn_index)))


def _identity(turn: Turn) -> Hashable:
    return turn.source_file, turn.source_line, turn.role, turn.text, turn.timestamp
