"""The messages of a chat: those in its list, and those that lie beside it."""

import re
from collections.abc import Iterator

from pipelines.readers.fields.message_reader import Fields, Message, holds_text
from pipelines.readers.fields.names import COLUMN_NAMES, find_exchange
from pipelines.readers.fields.paths import decoded
from pipelines.readers.fields.transcripts import as_one_utterance
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.records import BadRecord, Record
from pipelines.readers.shapes.branches import Items
from pipelines.readers.shapes.chats import Chat, is_usual
from pipelines.readers.shapes.columns import FIELDS
from schemas.names import ROLE_NAMES, keys_named, names, plain, word

OF_MESSAGE = tuple(field for field in FIELDS if field != "dialogue_id")
_PROMPTS = names("system system_prompt system_instruction instructions")
_HISTORIES = names("history chat_history message_history")
_SENTENCE = re.compile(r"[?？。]|^\s*(\S+\s+){4}\S")


def listed(items: Items, fields: Fields, maker: TurnMaker) -> Iterator[Message]:
    has_speakers = _are_speaker_pairs(items)
    for place, stored in items:
        item = decoded(stored)
        if isinstance(item, dict):
            for message in maker.messages(item, fields, place):
                if message.text is None:
                    raise BadRecord("a message has no text field")
                yield message
        elif isinstance(item, str) and (said := as_one_utterance(item)):
            speaker, _, start, end = said
            message = maker.reader.said(item[start:end], (*place, f"{start}:{end}"), "user")
            message.speaker = maker.reader.speakers.of_value("role", speaker)
            yield message
        elif not isinstance(item, list) or len(item) < 2:
            raise BadRecord("a message is not an object")
        elif has_speakers:
            message = maker.reader.said(item[1], (*place, 1), "user")
            is_unread = maker.columns.get("role") == ""
            message.speaker = maker.reader.speakers.of_value("role", None if is_unread else item[0])
            message.extra |= {"rest": item[2:]} if item[2:] else {}
            yield message
        else:
            if item[0] is not None:
                yield maker.reader.said(item[0], (*place, 0), "user")
            yield from maker.replies(item[1], (*place, 1))


def _are_speaker_pairs(items: Items) -> bool:
    """`[speaker, text]`, and not `[question, answer]` as a `history` often has them."""
    firsts = [item[0] for _, item in items if isinstance(item, list) and item]
    if not firsts or sum(word(first) in ROLE_NAMES for first in firsts) >= len(firsts) / 2:
        return True
    if any(isinstance(one, list | dict) or _SENTENCE.search(str(one)[:200]) for one in firsts):
        return False
    is_history = any(plain(str(step)) in _HISTORIES for step in items[0][0])
    return not is_history or len(set(firsts)) < len(firsts)


def opening(
    record: Record, chat: Chat | None, about: Record, maker: TurnMaker
) -> Iterator[Message]:
    """A system prompt or a first message that lies beside the list. It leaves `about`."""
    # In a plain log, a turn's index is its place in the list.
    if chat and (maker.product.has_prompt or not is_usual(chat.place)):
        for key in keys_named(chat.holder, _PROMPTS)[:1]:
            prompt = chat.holder[key]
            if isinstance(prompt, str | list) or holds_text(prompt):
                message = maker.reader.said(prompt, (*chat.place[:-1], key), "system")
                if message.text:
                    about.pop(key, None)
                    message.speaker = message.speaker._replace(role="system")
                    yield message
    for key in maker.product.first_message:
        if holds_text(first := decoded(record.get(key))):
            about.pop(key, None)
            yield from maker.messages(first, OF_MESSAGE, (key,))
        elif first and isinstance(record[key], str):
            yield maker.reader.said(about.pop(key), (key,), "user")


def closing(record: Record, chat: Chat, maker: TurnMaker) -> list[Message]:
    """The turn that a record's `history` leads up to."""
    has_turn = find_exchange(record) or keys_named(record, COLUMN_NAMES["text"])
    if not (has_turn and chat.place and plain(str(chat.place[-1])) in _HISTORIES):
        return []
    found = maker.messages(record, ("reference", "utterance_type"))
    for message in found:
        message.extra = {}  # The record's other fields are the dialogue's.
        message.speaker = message.speaker._replace(role=message.speaker.role or "user")
    return [message for message in found if message.text]
