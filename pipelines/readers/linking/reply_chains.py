"""Records that each name the record which they answer, made into dialogues."""

from collections import Counter
from dataclasses import replace
from typing import cast

from pipelines.readers.linking import trees
from pipelines.readers.linking.links import UNPLACED, Linked, Node, Records, numbered, recast
from pipelines.readers.linking.sameness import words
from pipelines.readers.records import BadRecord, rejections
from schemas import Turn

# The position of a message by its file and id, and of the first with an id by None and that id.
Positions = dict[tuple[str | None, str | None], int]


def join(dialogue_id: str, records: Records, linked: Linked) -> None:
    """`records` are in order of time. Those of a tree that is too large are rejected."""
    records, positions = _each_once(records, linked)
    nodes = [cast(Node, record[0]) for record in records]
    parents = _parents(nodes, positions)
    is_unplaced = dialogue_id == UNPLACED
    leaves = set(trees.leaves_of(parents))
    if not is_unplaced and _is_plain_chat(nodes, parents, len(leaves)):
        linked.turns += (recast(turn, Turn) for record in records for turn in record)
        return
    ends = {node.written_as: at for at, node in enumerate(nodes) if node.written_as}
    unclaimed, taken = {at: name for name, at in ends.items()}, set(ends)
    for tree in trees.by_root(parents):
        try:
            paths = trees.paths_to([node for node in tree if node in leaves], parents)
        except BadRecord as fault:
            turns = [turn for node in tree for turn in records[node]]
            linked.rejected += rejections(turns, str(fault))
            linked.rejected_turns += len(turns)
            continue
        name = _name(nodes[tree[0]]) if is_unplaced else dialogue_id
        is_alone = len(paths if is_unplaced else leaves) == 1
        uses = Counter(node for path in paths for node in path)
        linked.copied += sum((count - 1) * len(records[node]) for node, count in uses.items())
        # A path keeps the id that an earlier run gave it; of several, the one that ended first.
        for path in sorted(paths, key=lambda path: path[-1]):
            own = name if is_alone else f"{name}/{_name(nodes[path[-1]])}"
            if (end := next((n for n in reversed(path) if n in unclaimed), None)) is not None:
                own = unclaimed.pop(end)
            else:
                while own in taken:
                    own += f"/{_name(nodes[path[-1]])}"
            taken.add(own)
            linked.turns += numbered(own, [turn for node in path for turn in records[node]])


def _each_once(records: Records, linked: Linked) -> tuple[Records, Positions]:
    """Exports may overlap. A message that was edited in between stands behind its first form."""
    overlapping = _overlapping_files(records)
    kept: Records = []
    positions: Positions = {}
    for record in records:
        node = cast(Node, record[0])
        at = positions.get((node.source_file, node.message_id))
        at = positions.get((None, node.message_id)) if at is None else at
        if (
            at is None
            or not _is_same_message(node, kept[at][0])
            or not (node.timestamp or node.source_file in overlapping)
        ):
            at = len(kept)
            kept.append(list(record))
        else:
            known = {words(turn): turn for turn in kept[at]}
            linked.repeats += ((t, known[words(t)]) for t in record if words(t) in known)
            kept[at] += (edited := [turn for turn in record if words(turn) not in known])
            linked.repeated += len(record) - len(edited)
            if node.written_as:
                kept[at][0] = replace(cast(Node, kept[at][0]), written_as=node.written_as)
        if node.message_id is not None:
            positions.setdefault((node.source_file, node.message_id), at)
            positions.setdefault((None, node.message_id), at)
    return kept, positions


def _overlapping_files(records: Records) -> set[str | None]:
    """Those whose known ids mostly name the same words. Others count their ids from 1 again."""
    first: dict[str | None, Turn] = {}
    balance: Counter[str | None] = Counter()
    for node in (cast(Node, record[0]) for record in records):
        if node.message_id and (other := first.setdefault(node.message_id, node)) is not node:
            is_same = _is_same_message(node, other) and words(node) == words(other)
            balance[node.source_file] += 1 if is_same else -1
    return set(+balance)


def _is_same_message(node: Node, other: Turn) -> bool:
    told = node.parent_id, node.role, node.timestamp
    return told == (cast(Node, other).parent_id, other.role, other.timestamp)


def _parents(nodes: list[Node], positions: Positions) -> list[int | None]:
    """Files may each count their ids from 1, so a parent is first looked for in the same file."""
    for position, node in enumerate(nodes):
        if positions.get((None, node.message_id), position) != position:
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
