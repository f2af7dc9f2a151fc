"""`links/`: records whose dialogue only other records tell, as they were before linking.

Tomorrow's reply may name today's message, and its request repeat today's. Linked with these, it
finds the dialogue that one run over both days would give it.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import fields, replace
from itertools import chain

import pyarrow as pa

from pipelines.readers.linking.link import link
from pipelines.readers.linking.links import Linked, Node, Relinked, Requested, recast
from pipelines.stages.repeats import repeat_of
from schemas import Rejected, Turn, arrow
from schemas.errors import AccountingError
from schemas.records import Repeat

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


class _EarlierPath(str):
    """The path of an earlier run's turn. Today's file may have that name, line and words too."""


def _as_earlier(turn: Turn) -> Turn:
    return replace(turn, source_file=_EarlierPath(turn.source_file))


def _is_earlier(turn: Turn) -> bool:
    return type(turn.source_file) is _EarlierPath


def repeats_of(linked: Linked) -> list[Repeat]:
    return [repeat_of(turn, first, is_earlier=_is_earlier(first)) for turn, first in linked.repeats]


def link_after(
    turns: list[Turn], earlier: Sequence[Sequence[Turn]], row_logs: Container[str | None]
) -> tuple[Linked, list[Turn]]:
    """Whole dialogues that have one of `turns`, and the turns to keep in `links/`.

    `earlier` has what each earlier run kept there. The counts are of `turns` alone.
    """
    if not any(earlier):
        linked = link(turns, row_logs)
        return linked, _to_keep(turns, turns, linked.turns)
    # A file may have grown.
    known = {record for run in earlier for record in _records(run).values()}
    again = {place for place, record in _records(turns).items() if record in known}
    new = [turn for turn in turns if _place(turn) not in again]
    old = [list(map(_as_earlier, run)) for run in earlier]
    whole = link(new, row_logs, old)
    given = len(new) + sum(map(len, old))
    if given + whole.copied != len(whole.turns) + whole.repeated + whole.rejected_turns:
        raise AccountingError(f"linking did not account for all of its {given} turns")
    linked = _going_on(whole, new)
    linked.repeated += len(turns) - len(new)
    linked.repeats = [pair for pair in whole.repeats if not _is_earlier(pair[0])]
    linked.repeats += ((turn, _as_earlier(turn)) for turn in turns if _place(turn) in again)
    return linked, _to_keep(new, chain(new, *earlier), linked.turns)


def _going_on(whole: Linked, new: list[Turn]) -> Linked:
    """The dialogues that have one of the `new` turns, and what became of those."""
    written = [turn for turn in whole.turns if not _is_earlier(turn)]
    ids = {turn.dialogue_id for turn in written}
    turns = [
        recast(turn, Relinked, source_file=str(turn.source_file)) if _is_earlier(turn) else turn
        for turn in whole.turns
        if turn.dialogue_id in ids
    ]
    sizes = Counter(map(_place, new))
    rejected = list({_place(each): each for each in whole.rejected if sizes[_place(each)]}.values())
    rejected_turns = sum(sizes[_place(each)] for each in rejected)
    kept = (Counter(map(_identity, new)) & Counter(map(_identity, written))).total()
    repeated = len(new) - kept - rejected_turns
    return Linked(turns, rejected, rejected_turns, repeated, copied=len(turns) - kept)


def _to_keep(turns: list[Turn], among: Iterable[Turn], linked: list[Turn]) -> list[Turn]:
    """In an order that does not depend on the shuffle, so that a redone file is the same."""
    if not (ids := {turn.dialogue_id for turn in among if type(turn) is not Turn}):
        return []
    last = {turn.dialogue_id: turn for turn in linked}
    ends = {_place(turn): name for name, turn in last.items()}
    kept = [
        replace(turn, written_as=ends[_place(turn)])
        if isinstance(turn, Node) and _place(turn) in ends
        else turn
        for turn in turns
        if turn.dialogue_id in ids
    ]
    return sorted(kept, key=lambda t: (t.source_file, t.source_line, abs(t.turn_index)))


def _records(turns: Iterable[Turn]) -> dict[Hashable, frozenset[Hashable]]:
    records = defaultdict(set)
    for turn in turns:
        link_id = getattr(turn, "message_id", None) or getattr(turn, "request_id", None)
        records[_place(turn)].add((_identity(turn), turn.dialogue_id, link_id))
    return {place: frozenset(record) for place, record in records.items()}


def _place(record: Turn | Rejected) -> Hashable:
    return record.source_file, record.source_line


def _identity(turn: Turn) -> Hashable:
    return _place(turn), turn.role, turn.text, turn.timestamp
