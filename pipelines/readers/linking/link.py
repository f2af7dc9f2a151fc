"""The step between reading records and assembling dialogues."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pipelines.readers.linking import repeats, reply_chains
from pipelines.readers.linking.links import UNPLACED, Node, Requested, recast
from pipelines.readers.order import records_in_order
from pipelines.readers.records import UNNUMBERED, BadRecord, as_json, rejection
from schemas import Rejected, Turn


def link(turns: Iterable[Turn]) -> tuple[list[Turn], list[Rejected]]:
    """Plain turns, each with its true dialogue id. It needs all the turns that share an id.

    Their number changes, since paths repeat their common start and requests' repeats are dropped.
    """
    by_id: defaultdict[str, list[Turn]] = defaultdict(list)
    for turn in turns:
        by_id[turn.dialogue_id].append(turn)
    linked: list[Turn] = []
    rejected: list[Rejected] = []
    for dialogue_id, group in by_id.items():
        for made in _dialogues(dialogue_id, group):
            if isinstance(made, list):
                linked += made
            else:
                rejected += (_rejection(made[0], record) for record in made[1])
    return linked, rejected


def _dialogues(
    dialogue_id: str, turns: list[Turn]
) -> Iterator[list[Turn] | tuple[BadRecord, list[list[Turn]]]]:
    kinds = set(map(type, turns))
    if kinds == {Turn} and not _may_be_snapshots(turns):
        yield turns
        return
    records = records_in_order(turns)
    if kinds == {Node}:
        yield from reply_chains.join(dialogue_id, records)
    elif dialogue_id.startswith(UNPLACED):
        yield from repeats.join_by_history(records)
    elif Requested in kinds or repeats.are_snapshots(records):
        yield from repeats.join_session(dialogue_id, records)
    else:
        yield [recast(turn, Turn) for turn in turns] if Node in kinds else turns


def _may_be_snapshots(turns: list[Turn]) -> bool:
    """Several records, of which one at least is a list of messages without indices."""
    indices = [turn.turn_index for turn in turns]
    return min(indices) < UNNUMBERED and indices.count(UNNUMBERED) > 1


def _rejection(fault: BadRecord, record: list[Turn]) -> Rejected:
    first = record[0]
    return rejection(first.source_file or "", first.source_line or 0, str(fault), as_json(record))
