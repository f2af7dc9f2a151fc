"""One record a dialogue: OpenAI's `messages`, ShareGPT's `conversations` and their kin."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cgm_core.messages.content import Place
from pipelines.readers.fields.message_reader import Fields, Message, holds_text
from pipelines.readers.fields.names import find_columns, find_exchange
from pipelines.readers.fields.paths import decoded, first_at
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.fields.values import as_label, as_turn_index
from pipelines.readers.records import BadRecord, Record, as_json, unnumbered
from pipelines.readers.settings import FieldName, ReadSettings
from pipelines.readers.shapes.branches import branches
from pipelines.readers.shapes.chat_items import OF_MESSAGE, closing, listed, opening
from pipelines.readers.shapes.chats import Chat, chats_in, find_chat, is_usual, messages_in
from pipelines.readers.shapes.columns import FIELDS, check_chosen, keys_of, no_text
from pipelines.readers.split import Split
from schemas import Turn
from schemas.names import keys_named, names, plain

_OF_DIALOGUE: Fields = ("dialogue_id", "timestamp", "domain")
# On a row of one turn these are the message's or the sender's, but here they are the dialogue's.
_IDS = names("custom_id contact_id id uuid")
_NESTED_IDS = (
    "metadata.conversation_id",
    "metadata.session_id",
    "metadata.thread_id",
    "conversation.id",
)
_REPEATED_CHARACTERS = 1000


def fits(record: Record, settings: ReadSettings) -> bool:
    return find_chat(record, settings.column.get("messages")) is not None


def fits_sharegpt(record: Record, settings: ReadSettings) -> bool:
    return "conversations" in record and fits(record, settings)


def columns(sample: list[Record], split: Split) -> dict[FieldName, str]:
    settings, chosen = split.settings, split.settings.column
    chats = [chat for record in sample[:20] if (chat := find_chat(record, chosen.get("messages")))]
    found: dict[FieldName, str] = {}
    for place, _ in Counter(chat.place for chat in chats if chat.place).most_common(1):
        found["messages"] = ".".join(map(str, place))
    inner = list(messages_in(sample, found.get("messages", "")))
    check_chosen([*sample, *inner], settings)
    if inner and not ("text" in chosen or split.product.title or any(map(_is_readable, inner))):
        raise no_text(inner, [])
    keys = [key for key in keys_of(sample) if key != found.get("messages")]
    found |= find_columns(keys, chosen, _OF_DIALOGUE)
    is_plain = split.envelope is None and chats and all(is_usual(chat.place) for chat in chats)
    ids = ("id",) if is_plain else _IDS
    if "dialogue_id" not in chosen and (name := _id_column(sample, found.get("dialogue_id"), ids)):
        found["dialogue_id"] = name
    of_messages = find_columns(keys_of(inner), chosen, ("role", "text", *FIELDS))
    # The dialogue may have a timestamp too, under another name: the messages' own wins.
    of_messages.pop("dialogue_id", None)
    return of_messages | found | find_columns(keys_of(inner), chosen, ["timestamp"])


def turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    chat = chat_in(record, maker)
    chats = chats_in(record, chat, maker.settings.column.get("messages"))
    if len(chats) < 2:
        return chat_turns(record, chat, line, maker)
    tops = {each.place[0] for each in chats}
    rest = {key: value for key, value in record.items() if key not in tops}
    return [
        replace(turn, dialogue_id=f"{turn.dialogue_id}/{'.'.join(map(str, each.place))}")
        for each in chats
        if each.messages
        for turn in chat_turns(_beside(each, rest), each, line, maker)
    ]


def _beside(chat: Chat, rest: Record) -> Record:
    """The fields of the record that are about one of its chats."""
    if len(chat.place) == 1:
        return rest
    return rest | {key: value for key, value in chat.holder.items() if key != chat.place[-1]}


def chat_in(record: Record, maker: TurnMaker) -> Chat | None:
    chat = find_chat(record, maker.columns.get("messages"))
    is_settled = (chat and chat.messages) or "messages" in maker.settings.column
    return chat if is_settled else find_chat(record) or chat


def chat_turns(
    record: Record, chat: Chat | None, line: int, maker: TurnMaker, last: Sequence[Message] = ()
) -> list[Turn]:
    """`last` are messages that the record holds apart from its chat, and that follow it."""
    is_empty = record.get(maker.columns.get("messages", ""), "absent") in (None, "")
    if not (chat or last or is_empty or maker.product.shape):
        raise BadRecord("no messages")
    unnamed, found = maker.id_at(line), []
    shared, about = maker.take(_without(record, chat.place) if chat else record, _OF_DIALOGUE)
    dialogue_id = as_label(shared.pop("dialogue_id", None), "dialogue_id")
    # A message's `id` is its own, even where the record's is the dialogue's.
    names_itself = dialogue_id or plain(maker.columns.get("dialogue_id", "")) in _IDS
    fields = OF_MESSAGE if names_itself else FIELDS
    first = list(opening(record, chat, about, maker))
    if chat and not last:
        last = closing(_without(record, chat.place), chat, maker)
    short = _short_fields(about)
    for leaf, items in branches(chat, maker) if chat and chat.messages else [(None, [])]:
        said = [*first, *listed(items, fields, maker), *last]
        made, name = [], dialogue_id or unnamed
        for position, message in enumerate(said):
            values = shared | {f: value for f, value in message.values.items() if value is not None}
            if message.speaker.role != "tool":  # whose `call_id` is no telephone call's
                name = dialogue_id or as_label(values.get("dialogue_id"), "dialogue_id") or unnamed
            index = as_turn_index(values.get("turn_index"), position)
            own, inherited = message.extra, short if position else about
            extra = own | {f"dialogue.{k}" if k in own else k: v for k, v in inherited.items()}
            whole = Message(values, extra, message.speaker, message.text, message.places)
            made.append(maker.made(f"{name}/{leaf}" if leaf else name, index, line, whole))
        if any(turn.turn_index >= 0 for turn in made):
            made = _all_numbered(made, len(first))
        elif made and not first and not last and chat and _is_newest_first(made, chat):
            made = [replace(t, turn_index=unnumbered(i)) for i, t in enumerate(made[::-1])][::-1]
        found += made
    return found


def _is_newest_first(turns: list[Turn], chat: Chat) -> bool:
    """As APIs list messages. In a pair alone, it may be only two clocks that differ."""
    times = [turn.timestamp for turn in turns if turn.timestamp]
    ends_asked = turns[-1].role == "user" and not is_usual(chat.place)
    is_timed = len(times) == len(turns) and len(set(times)) > (1 if ends_asked else 2)
    return is_timed and times == sorted(times, reverse=True)


def _all_numbered(turns: list[Turn], unlisted: int) -> list[Turn]:
    """Beside messages that have an index, one without keeps its place in the list."""
    lowest = min(turn.turn_index for turn in turns if turn.turn_index >= 0)
    shift = max(unlisted - lowest, 0)
    return [
        replace(turn, turn_index=position if turn.turn_index < 0 else turn.turn_index + shift)
        for position, turn in enumerate(turns)
    ]


def _without(record: Record, place: Place) -> Record:
    if not place:
        return {}
    rest = {key: value for key, value in record.items() if key != place[0]}
    if len(place) > 1 and isinstance(inner := decoded(record.get(str(place[0]))), dict):
        rest[str(place[0])] = _without(inner, place[1:])
    return rest


def _is_readable(item: Any) -> bool:
    return holds_text(item) or bool(find_exchange(item))


def _id_column(sample: list[Record], usual: str | None, ids: tuple[str, ...]) -> str | None:
    keys = keys_of(sample)
    if usual and not any(isinstance(record.get(usual), dict) for record in sample):
        return usual
    nested = [path for path in _NESTED_IDS if any(first_at(record, path) for record in sample[:20])]
    return next(iter(nested + keys_named(keys, ids)), None)


def _short_fields(about: Record) -> Record:
    """Those of a dialogue's fields that go on every turn. Long ones go on the first alone."""
    short, room = {}, _REPEATED_CHARACTERS
    for key, value in about.items():
        if (size := len(key) + len(as_json(value))) <= room:
            short[key], room = value, room - size
    return short
