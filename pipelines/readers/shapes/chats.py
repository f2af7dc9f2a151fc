"""Where a record keeps a chat: a list of messages, or a tree of them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from cgm_core.messages.content import Place, are_parts
from cgm_core.messages.roles import names_a_speaker
from pipelines.readers.fields.message_reader import holds_speaker, holds_text
from pipelines.readers.fields.names import COLUMN_NAMES, TYPED, find_columns, find_exchange
from pipelines.readers.fields.paths import decoded, follow
from pipelines.readers.records import Record
from schemas.names import ROLE_NAMES, keys_named, names, plain, word

REPLIES = names("replies children")
# Under any other name, a list is a chat only if its items say who spoke.
_LISTS = COLUMN_NAMES["messages"] + names(
    "chat_messages conversation_parts mapping comments events transcript history chat_history "
    "message_history contents input thread threads"
)
_OF_EXCHANGES = names("conversations dialogues dialogs chats data items results records threads")
_NEVER = frozenset(
    names(
        "response response_body output outputs choices candidates tools examples attachments "
        "blocks edited previous_message latest_message"
    )
)
_DEPTH = 4
_LOOKED_AT = 30


class Chat(NamedTuple):
    place: Place
    messages: Any  # a list, a mapping from ids, or a first message that holds its replies
    holder: Record  # the object in which they lie


def find_chat(record: Record, chosen: str | None = None) -> Chat | None:
    """A `chosen` path is the only place looked at."""
    if chosen is not None:
        return next(_chats_at(record, chosen), None) if chosen else None
    if is_nested_tree(record):
        return Chat((), record, record)
    found = list(_chats(record, (), _DEPTH))
    # A message may carry others with it, as its context or as quotations.
    texts = [record[key] for key in keys_named(record, COLUMN_NAMES["text"])]
    if names_a_speaker(record) and any(text is None or _is_content(text) for text in texts):
        found = [chat for chat in found if plain(str(chat.place[0])) in COLUMN_NAMES["messages"]]
    elif any(text and _is_content(decoded(text)) for text in texts):
        found = [chat for chat in found if plain(str(chat.place[0])) in _LISTS]
    return min(found, key=_rank, default=None)


def messages_in(records: list[Record], chosen: str | None = None) -> Iterator[Record]:
    for chat in filter(None, (find_chat(record, chosen) for record in records)):
        items = chat.messages if isinstance(chat.messages, list) else chat.messages.values()
        yield from (item for item in items if isinstance(item, dict))


def is_usual(place: Place) -> bool:
    """In the record's own `messages` or the like, where nothing beside it is a turn."""
    return len(place) == 1 and plain(str(place[0])) in COLUMN_NAMES["messages"]


def are_rows(records: list[Record]) -> bool:
    """Texts that share a dialogue id are turns, whatever comments or quick replies they carry."""
    ids = []
    for record in records:
        found, chat = find_columns(record, {}, ["dialogue_id", "text"]), find_chat(record)
        text = record[found["text"]] if len(found) == 2 else None
        if not isinstance(text, str) or (chat and is_usual(chat.place)):
            return False
        ids.append((str(record[found["dialogue_id"]]), text))
    return len(dict(ids)) < len(set(ids)) and any(decoded(text) is text for _, text in ids)


def chats_in(record: Record, chat: Chat | None, chosen: str | None) -> list[Chat]:
    """A record may keep several like `chat`, under their ids or as `chosen` and `rejected`."""
    if chosen or not chat:
        return list(_chats_at(record, chosen)) if chosen else []
    if not chat.place or plain(str(chat.place[0])) in _LISTS:
        return [chat]
    found = [each for each in _chats(record, (), _DEPTH) if len(each.place) == len(chat.place)]
    return found if any(each.messages != chat.messages for each in found) else [chat]


def is_nested_tree(item: Any) -> bool:
    """A message that holds its replies, which hold theirs."""
    return (
        isinstance(item, dict)
        and any(
            isinstance(item[key], list) and any(map(holds_text, item[key][:1]))
            for key in keys_named(item, REPLIES)
        )
        and holds_text(item)
    )


def is_chat_itself(item: Any) -> bool:
    """An item of a list that is a whole dialogue, as in `{"conversations": [...]}`."""
    if not isinstance(item, dict) or holds_speaker(item) or find_exchange(item):
        return False
    return find_chat(item) is not None


def _chats_at(record: Record, path: str) -> Iterator[Chat]:
    """Several, if the path goes through a list."""
    for place, value in follow(record, path):
        if isinstance(messages := decoded(value), list | dict):
            holder = record
            for step in place[:-1]:
                holder = decoded(holder[step])  # type: ignore[index]
            yield Chat(place, messages, holder if isinstance(holder, dict) else record)


def _chats(holder: Record, place: Place, depth: int) -> Iterator[Chat]:
    for key, stored in holder.items():
        value = stored if (name := plain(key)) in TYPED else decoded(stored)
        if not isinstance(value, list | dict) or name in _NEVER:
            continue
        if _is_chat(name, value, is_native=value is stored and not place):
            yield Chat((*place, key), value, holder)
        elif isinstance(value, dict) and depth > 1:
            yield from _chats(value, (*place, key), depth - 1)


def _is_chat(name: str, value: list[Any] | Record, is_native: bool) -> bool:
    if isinstance(value, dict):
        nodes = list(islice(value.values(), _LOOKED_AT))
        is_mapping = all(isinstance(node, dict) for node in nodes) and any(
            _is_message(node) and keys_named(node, COLUMN_NAMES["parent_id"]) for node in nodes
        )
        return is_mapping or is_nested_tree(value)
    if is_native and name in COLUMN_NAMES["messages"]:
        return True
    items = value[:_LOOKED_AT]
    if any(map(_is_message, items)) or any(map(is_chat_itself, items[:3])):
        return True
    is_named = name in _LISTS
    pairs = [item for item in items if isinstance(item, list) and len(item) > 1]
    if any(is_named or word(pair[0]) in ROLE_NAMES for pair in pairs if isinstance(pair[0], str)):
        return True
    if (is_named or name in _OF_EXCHANGES) and any(
        isinstance(item, dict) and find_exchange(item) for item in items
    ):
        return True
    return is_named and any(map(holds_text, items)) and not are_parts(items)


def _is_message(item: Any) -> bool:
    return holds_text(item) and holds_speaker(item)


def _is_content(value: Any) -> bool:
    return isinstance(value, str) or are_parts(value)


def _rank(chat: Chat) -> tuple[bool, bool, int]:
    """Beside a tree, a list is a copy of one of its branches."""
    name = plain(str(chat.place[-1]))
    by_name = _LISTS.index(name) if name in _LISTS else len(_LISTS)
    return not chat.messages, isinstance(chat.messages, list), by_name
