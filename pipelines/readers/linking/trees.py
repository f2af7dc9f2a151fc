"""Messages that name their parent. A dialogue is one path, so it never sees another branch."""

from collections import defaultdict
from collections.abc import Sequence

from pipelines.readers import limits
from pipelines.readers.records import BadRecord

# For each message, the position of its parent among the messages.
Parents = Sequence[int | None]


def is_tree(parents: Parents, roles: Sequence[object]) -> bool:
    """Branches are other tries at one turn. In a plain chat, only some messages point to others."""
    tries = defaultdict(set)
    for parent, role in zip(parents, roles, strict=True):
        tries[parent].add(role)
    roots = sum(parent is None for parent in parents)
    if roots > len(parents) / 2 or any(len(speakers) > 1 for speakers in tries.values()):
        return False
    linked = {role for parent, role in zip(parents, roles, strict=True) if parent is not None}
    return roots <= 1 or bool(tries[None] & linked)


def without_circles(parents: Parents) -> list[int | None]:
    """Where messages answer each other in a circle, one of them becomes a root."""
    mended = list(parents)
    visited_from: list[int | None] = [None] * len(parents)
    for start in range(len(parents)):
        node: int | None = start
        while node is not None and visited_from[node] is None:
            visited_from[node], node = start, mended[node]
        if node is not None and visited_from[node] == start:
            mended[node] = None
    return mended


def leaves_of(parents: Parents) -> list[int]:
    answered = set(parents)
    return [node for node in range(len(parents)) if node not in answered]


def paths_to(leaves: Sequence[int], parents: Parents) -> list[list[int]]:
    """Paths share their start, so their length in all can be the square of a tree's size."""
    paths, room = [], limits.MAX_TREE_TURNS
    for leaf in leaves:
        path = [leaf]
        while (parent := parents[path[-1]]) is not None:
            path.append(parent)
        if (room := room - len(path)) < 0:
            raise BadRecord(limits.TOO_MANY_BRANCHES)
        paths.append(path[::-1])
    return paths


def by_root(parents: Parents) -> list[list[int]]:
    """The messages of each tree."""
    children = defaultdict(list)
    for node, parent in enumerate(parents):
        children[parent].append(node)
    trees = [[root] for root in children[None]]
    for tree in trees:
        for node in tree:
            tree += children.get(node, ())
    return trees
