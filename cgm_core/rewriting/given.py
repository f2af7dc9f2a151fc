"""From what callers pass to turns. Anything else is a `TypeError` that says what is wanted."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from cgm_core.rewriting.outcome import Outcome
from schemas import Rewrite, Turn
from schemas.names import ROLE_NAMES, plain
from schemas.records import Role

Message = Turn | Mapping[str, Any]
Said = str | Message | None

_MESSAGE = "a Turn or a dict with 'role' and 'content'"
_SPEECH = ("text", "input_text", "output_text")
_INSTEAD_OF_CONTENT = ("tool_calls", "function_call", "refusal")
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
        turns.append(_as_turn(item, "", index))
    return turns


def as_dialogues(dialogues: object) -> list[list[Turn]]:
    wanted = "dialogues is a DataFrame or a list of dialogues (for one, pass [dialogue])"
    return [_as_dialogue(each, str(n)) for n, each in enumerate(_items(dialogues, wanted))]


def with_failures(turns: Sequence[Turn], rewrites: Sequence[Rewrite]) -> list[Rewrite]:
    failure = Outcome("failed", "the text is null")
    pairs = zip(turns, rewrites, strict=True)
    return [failure.row(turn) if isinstance(turn, _Textless) else row for turn, row in pairs]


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
    return [_as_turn(item, name, index) for index, item in enumerate(items)]


def _items(given: object, wanted: str) -> Iterable[Any]:
    """Not yet listed: a group from `itertools.groupby` is emptied when the next is taken."""
    # Each of these would give letters, keys or column names, or its items in no order.
    is_misleading = isinstance(given, str | bytes | Mapping | set | frozenset) or hasattr(
        given, "columns"
    )
    if is_misleading or not isinstance(given, Iterable):
        raise TypeError(f"{wanted}, and not {_kind(given)}")
    return given


def _is_message(item: object) -> bool:
    """Also the objects of OpenAI's client and of LangChain."""
    return isinstance(item, Turn | Mapping) or hasattr(item, "content")


def _as_turn(item: Any, dialogue_id: str, index: int) -> Turn:
    if not isinstance(item, Turn):
        item = _from_message(item if isinstance(item, Mapping) else vars(item), dialogue_id, index)
    if not (isinstance(item.role, str) and item.role in _ROLES):
        try:
            item = replace(item, role=as_role(item.role))
        except TypeError as unknown:
            warnings.warn(f"{unknown}; such a Turn is skipped", stacklevel=2)
    if is_null(item.text):
        values = {field.name: getattr(item, field.name) for field in fields(Turn)}
        values["text"] = ""
        return _Textless(**values)
    if not isinstance(item.text, str):
        raise TypeError(f"a turn's text is a string, not {_kind(item.text)}")
    return item


def _from_message(message: Mapping[str, Any], dialogue_id: str, index: int) -> Turn:
    has_other = any(message.get(key) for key in _INSTEAD_OF_CONTENT)
    key = next((key for key in ("content", "text") if key in message), None)
    role = message.get("role", message.get("type"))
    if role is None or not (key or has_other):
        raise TypeError(f"a message has 'role' and 'content', and this one has {list(message)}")
    text: Any = message[key] if key else None
    if isinstance(text, list):
        text = "\n".join(filter(None, map(_speech_in, text)))
    return Turn(
        dialogue_id=message.get("dialogue_id", dialogue_id),
        turn_index=message.get("turn_index", index),
        role=as_role(role),
        text="" if has_other and is_null(text) else text,
    )


def _speech_in(part: object) -> str | None:
    if isinstance(part, Mapping):
        part = part.get("text") if part.get("type", "text") in _SPEECH else None
    return part if isinstance(part, str) else None


def as_role(name: object) -> Role:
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
