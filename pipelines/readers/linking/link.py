"""The step between reading records and assembling dialogues."""

from collections.abc import Container, Iterable, Sequence

from pipelines.readers.linking import reply_chains, requests, saved_chats
from pipelines.readers.linking.links import UNPLACED, Linked, Node, Requested, recast
from pipelines.readers.order import by_id, records_in_order
from pipelines.readers.records import ELEMENT_STRIDE, UNNUMBERED
from pipelines.readers.split import Split
from schemas import Turn


def row_logs_of(splits: Iterable[Split]) -> frozenset[str]:
    """The files whose records are rows, which may say the same twice, rather than chats."""
    return frozenset(
        split.path for split in splits if split.shape in ("turns", "exchanges", "traces")
    )


def link(
    turns: Iterable[Turn],
    row_logs: Container[str | None] = (),
    earlier: Sequence[Iterable[Turn]] = (),
) -> Linked:
    """Plain turns, each with its true dialogue id. It needs all the turns that share an id.

    `earlier` has the turns of each earlier run. They stay apart, since a file's name may be reused.
    """
    runs = [by_id(run) for run in (*earlier, turns)]
    linked = Linked()
    for dialogue_id in {name: None for run in runs for name in run}:
        groups = [run[dialogue_id] for run in runs if dialogue_id in run]
        _link_id(dialogue_id, groups, row_logs, linked)
    return linked


def _link_id(
    dialogue_id: str, groups: list[list[Turn]], row_logs: Container[str | None], linked: Linked
) -> None:
    turns = [turn for group in groups for turn in group]
    kinds = set(map(type, turns))
    if kinds == {Turn} and not _may_be_chats(turns):
        linked.turns += turns
        return
    records = records_in_order(*groups)
    if kinds == {Node}:
        reply_chains.join(dialogue_id, records, linked)
    elif dialogue_id.startswith(UNPLACED):
        requests.join_by_history(records, linked)
    elif Requested in kinds:
        requests.join_session(dialogue_id, records, linked)
    else:
        for name, chat in saved_chats.apart(dialogue_id, records, row_logs):
            if saved_chats.are_states(chat, row_logs):
                requests.join_session(name, chat, linked)
            else:
                linked.turns += (recast(t, Turn, dialogue_id=name) for each in chat for t in each)


def _may_be_chats(turns: list[Turn]) -> bool:
    """Several records, of which one at least is a list of messages without indices."""
    indices = [turn.turn_index for turn in turns]
    firsts = (index for index in indices if index < 0 and not (UNNUMBERED - index) % ELEMENT_STRIDE)
    return min(indices) < UNNUMBERED and len(list(firsts)) > 1
