"""The dialogues in one record's chat: the list itself, a tree's live branch, or all its paths."""

from typing import Any

from cgm_core.messages.content import Place
from pipelines.readers import limits
from pipelines.readers.fields.names import COLUMN_NAMES, find_columns
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.fields.values import as_link
from pipelines.readers.linking import trees
from pipelines.readers.records import BadRecord
from pipelines.readers.settings import FieldName
from pipelines.readers.shapes.chats import REPLIES, Chat, is_nested_tree
from schemas.names import keys_named, names

Items = list[tuple[Place, Any]]

_LIVE = names(
    "current_node current_id current_leaf_message_uuid current_message_id current_leaf_id "
    "current_node_id active_message_id head_id"
)
_LINKS: tuple[FieldName, ...] = ("message_id", "parent_id")
_PARENTS = tuple(name for name in COLUMN_NAMES["parent_id"] if name.startswith("parent"))


def branches(chat: Chat, maker: TurnMaker) -> list[tuple[str | None, Items]]:
    """Each with the id of its last message, if there are several."""
    if isinstance(chat.messages, dict) and (
        is_nested_tree(chat.messages) or keys_named(chat.messages, REPLIES)
    ):
        items, parents = _unnested(chat)
        return _paths(items, _ids(items, maker), parents, trees.leaves_of(parents))
    is_list = isinstance(chat.messages, list)
    steps = enumerate(chat.messages) if is_list else chat.messages.items()
    items = [((*chat.place, step), item) for step, item in steps]
    if len(items) > limits.MAX_DIALOGUE_TURNS:
        raise BadRecord(limits.TOO_MANY_TURNS)
    if not (parent_key := _parent_key(items, maker)):
        return [(None, items)]
    ids = _ids(items, maker) if is_list else list(chat.messages)
    positions = {name: position for position, name in enumerate(ids) if name is not None}
    parents = trees.without_circles(
        [positions.get(as_link(item.get(parent_key)) or "") for _, item in items]
    )
    live = (as_link(chat.holder[key]) for key in keys_named(chat.holder, _LIVE))
    leaves = [positions[name] for name in live if name in positions][:1]
    if not leaves:
        is_certain = not is_list or "parent_id" in maker.settings.column
        if not is_certain and not trees.is_tree(parents, _roles(items, maker)):
            return [(None, items)]
        leaves = trees.leaves_of(parents)
        if created := maker.product.created:
            leaves = [max(leaves, key=lambda leaf: (created(items[leaf][1]), leaf))]
    return _paths(items, ids, parents, leaves)


def _paths(
    items: Items, ids: list[str | None], parents: trees.Parents, leaves: list[int]
) -> list[tuple[str | None, Items]]:
    is_unique = len({ids[leaf] for leaf in leaves} - {None}) == len(leaves)
    return [
        (
            None if len(leaves) == 1 else ids[path[-1]] if is_unique else str(number),
            # A mapping's root may hold no message.
            [items[node] for node in path if items[node][1].get("message", True) is not None],
        )
        for number, path in enumerate(trees.paths_to(leaves, parents), 1)
    ]


def _unnested(chat: Chat) -> tuple[Items, list[int | None]]:
    nodes: Items = [(chat.place, chat.messages)]
    parents: list[int | None] = [None]
    for position, (place, node) in enumerate(nodes):
        for key in keys_named(node, REPLIES)[:1]:
            replies = node[key] or []
            if not isinstance(replies, list) or not all(isinstance(r, dict) for r in replies):
                raise BadRecord("a message is not an object")
            nodes += (((*place, key, index), reply) for index, reply in enumerate(replies))
            parents += [position] * len(replies)
            nodes[position] = place, {name: value for name, value in node.items() if name != key}
    return nodes, parents


def _parent_key(items: Items, maker: TurnMaker) -> str | None:
    if not all(isinstance(item, dict) for _, item in items):
        return None
    keys = dict.fromkeys(key for _, item in items for key in item)
    if "parent_id" in maker.settings.column:
        return find_columns(keys, maker.settings.column, _LINKS).get("parent_id")
    return next(iter(keys_named(keys, _PARENTS)), None)


def _ids(items: Items, maker: TurnMaker) -> list[str | None]:
    keys = dict.fromkeys(key for _, item in items for key in item)
    chosen: dict[FieldName, str] = {f: n for f, n in maker.settings.column.items() if f in _LINKS}
    key = find_columns(keys, chosen, _LINKS).get("message_id", "")
    return [as_link(item.get(key)) for _, item in items]


def _roles(items: Items, maker: TurnMaker) -> list[object]:
    return [maker.messages(item, ())[0].speaker.role for _, item in items]
