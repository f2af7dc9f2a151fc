"""The library's arguments as turns. Anything else is a `TypeError` that says what is wanted."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from cgm_core.messages.roles import KIND_KEYS, role_by_type
from cgm_core.messages.speech import (
    INSTEAD_OF_TEXT,
    Speech,
    read_content,
    read_event,
    read_textless,
)
from schemas import Rewrite, Turn
from schemas.names import ROLE_NAMES, keys_named, plain, word
from schemas.records import Role

Message = Turn | Mapping[str, Any]
Said = str | Message | None

_MESSAGE = "a Turn or a dict with 'role' and 'content'"
_CONTENT_KEYS = ("content", "text", "parts")
_ROLES = frozenset(ROLE_NAMES.values())


@dataclass(frozen=True, slots=True, kw_only=True)
class _Textless(Turn):
    """Its text was null. It passes through as an empty turn, and then fails."""


def as_exchange(history: object, text: object, own: Role) -> list[Turn]:
    """The history's turns, and then the one to rewrite. `own` says a plain `text`."""
    wanted = f"history is a list of strings or of turns (each {_MESSAGE}), oldest first"
    said = [*_items(history, wanted), text]
    other: Role = "assistant" if own == "user" else "user"
    turns = []
    for index, item in enumerate(said):
        if isinstance(item, str) or is_null(item):
            item = {"role": other if (len(said) - index) % 2 == 0 else own, "content": item}
        elif not _is_message(item):
            what = "text is a string" if index == len(said) - 1 else wanted
            raise TypeError(f"{what}, not {_kind(item)}")
        turns.append(as_turn(item, "", index))
    return turns


def as_dialogues(dialogues: object) -> list[list[Turn]]:
    wanted = "dialogues is a DataFrame or a list of dialogues (for one, pass [dialogue])"
    return [_as_dialogue(each, str(n)) for n, each in enumerate(_items(dialogues, wanted))]


def with_failures(turns: Sequence[Turn], rewrites: Sequence[Rewrite]) -> list[Rewrite]:
    """The rows, in which a turn whose text was null has failed."""
    return [
        Rewrite(**_fields_of(turn), rewrite="", status="failed", reason="the text is null")
        if isinstance(turn, _Textless)
        else row
        for turn, row in zip(turns, rewrites, strict=True)
    ]


def is_null(value: object) -> bool:
    """pandas writes NaN, NA or NaT for nothing."""
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _as_dialogue(dialogue: object, name: str) -> list[Turn]:
    if isinstance(dialogue, Mapping) and "messages" in dialogue:
        name, dialogue = str(dialogue.get("id", name)), dialogue["messages"]
    items = list(_items(dialogue, "each dialogue is a list of turns (for one, pass [dialogue])"))
    for item in items:
        if not _is_message(item):
            raise TypeError(f"each turn of a dialogue is {_MESSAGE}, not {_kind(item)}")
    return [as_turn(item, name, index) for index, item in enumerate(items)]


def _items(value: object, wanted: str) -> Iterable[Any]:
    """Not yet listed: a group from `itertools.groupby` is emptied when the next is taken."""
    # Each of these would give letters, keys or column names, or its items in no order.
    is_misleading = isinstance(value, str | bytes | Mapping | set | frozenset)
    if is_misleading or hasattr(value, "columns") or not isinstance(value, Iterable):
        raise TypeError(f"{wanted}, and not {_kind(value)}")
    return value


def _is_message(item: object) -> bool:
    """Also the objects of OpenAI's client and of LangChain."""
    return isinstance(item, Turn | Mapping) or hasattr(item, "content")


def as_turn(item: Any, dialogue_id: str, index: int) -> Turn:
    if not isinstance(item, Turn):
        item = _from_message(_as_dict(item), dialogue_id, index)
    if not (isinstance(item.role, str) and item.role in _ROLES):
        try:
            item = replace(item, role=_as_role(item.role))
        except TypeError as unknown:
            warnings.warn(f"{unknown}; such a Turn is skipped", stacklevel=2)
    if is_null(item.text):
        return _Textless(**_fields_of(replace(item, text="")))
    if not isinstance(item.text, str):
        raise TypeError(f"a turn's text is a string, not {_kind(item.text)}")
    return item


def _from_message(message: dict[str, Any], dialogue_id: str, index: int) -> Turn:
    said = _speech_of(message)
    if said is None or said.role is None:
        raise TypeError(f"a message has 'role' and 'content', and this one has {list(message)}")
    return Turn(
        dialogue_id=message.get("dialogue_id", dialogue_id),
        turn_index=message.get("turn_index", index),
        role=said.role,
        text=said.text,
    )


def _speech_of(message: dict[str, Any]) -> Speech | None:
    """Content of a wrong type is passed on as the text, for `as_turn` to judge."""
    kinds = [word(message[key]) for key in keys_named(message, KIND_KEYS)]
    role = _as_role(message["role"]) if "role" in message else role_by_type(message)
    if role is None:
        if event := read_event(message, kinds):
            return event
        role = ROLE_NAMES.get(word(message.get("type")))
    if not (keys := keys_named(message, _CONTENT_KEYS)):
        return read_textless(message, kinds, role)
    content = message[keys[0]]
    if isinstance(content, str):
        return read_content(content, role)
    if isinstance(content, Iterable) and not isinstance(content, bytes | Mapping):
        return read_content(list(map(_as_dict, content)), role)
    has_other = is_null(content) and any(map(message.get, INSTEAD_OF_TEXT))
    return Speech(role, "" if has_other else content)


def _as_dict(item: Any) -> Any:
    """The clients' messages and their parts are objects."""
    return dict(item) if isinstance(item, Mapping) else getattr(item, "__dict__", item)


def _fields_of(turn: Turn) -> dict[str, Any]:
    return {field.name: getattr(turn, field.name) for field in fields(Turn)}


def _as_role(name: object) -> Role:
    if is_null(name):
        return "user"
    if isinstance(name, str) and (role := ROLE_NAMES.get(plain(name))):
        return role
    raise TypeError(
        "a role is 'user', 'assistant', 'system' or 'tool', or a usual name for one "
        f"such as 'customer' or 'bot', not {name!r}"
    )


def _kind(value: object) -> str:
    return "one string" if isinstance(value, str) else type(value).__name__
