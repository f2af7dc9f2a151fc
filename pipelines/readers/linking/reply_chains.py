"""Records that each name the record which they answer, made into dialogues."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from pipelines.readers.linking import trees
from pipelines.readers.linking.links import UNPLACED, Node, numbered, recast
from pipelines.readers.records import BadRecord
from schemas import Turn

Records = list[list[Turn]]


def join(dialogue_id: str, records: Records) -> Iterator[list[Turn] | tuple[BadRecord, Records]]:
    """Dialogues, and the records of any tree that is too large. `records` are in order of time."""
    nodes = [cast(Node, record[0]) for record in records]
    parents = _parents(nodes)
    is_unplaced = dialogue_id == UNPLACED
    leaves = set(trees.leaves_of(parents))
    if not is_unplaced and _is_plain_chat(nodes, parents, len(leaves)):
        yield [recast(turn, Turn) for record in records for turn in record]
        return
    for tree in trees.by_root(parents):
        try:
            paths = trees.paths_to([node for node in tree if node in leaves], parents)
        except BadRecord as fault:
            yield fault, [records[node] for node in tree]
            continue
        name = _name(nodes[tree[0]]) if is_unplaced else dialogue_id
        is_alone = len(paths if is_unplaced else leaves) == 1
        for path in paths:
            own = name if is_alone else f"{name}/{_name(nodes[path[-1]])}"
            yield numbered(own, [turn for node in path for turn in records[node]])


def _parents(nodes: list[Node]) -> list[int | None]:
    """Files may each count their ids from 1, so a parent is first looked for in the same file."""
    positions: dict[tuple[str | None, str | None], int] = {}
    for position, node in enumerate(nodes):
        if node.message_id is not None:
            positions.setdefault((node.source_file, node.message_id), position)
            if positions.setdefault((None, node.message_id), position) != position:
                nodes[position] = replace(node, message_id=None)
    return trees.without_circles(
        [
            positions.get((n.source_file, n.parent_id), positions.get((None, n.parent_id)))
            for n in nodes
        ]
    )


def _name(node: Node) -> str:
    """A message whose id an earlier one has too is named by its place."""
    return node.message_id or f"{node.source_file}:{node.source_line}"


def _is_plain_chat(nodes: list[Node], parents: trees.Parents, leaves: int) -> bool:
    is_in_order = all(parent == node for node, parent in enumerate(parents[1:]))
    if leaves == 1 and (is_in_order or nodes[0].turn_index >= 0):
        return True
    return not (nodes[0].is_certain or trees.is_tree(parents, [node.role for node in nodes]))
