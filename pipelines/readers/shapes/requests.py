"""One record a request to a model, with its response."""

from hashlib import sha256
from itertools import permutations

from pipelines.readers.fields.message_reader import Message
from pipelines.readers.fields.names import SENDERS, find_exchange
from pipelines.readers.fields.paths import decoded, first_at, follow
from pipelines.readers.fields.replies import replies_in
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.fields.values import as_label, as_link, is_nothing
from pipelines.readers.linking.links import UNPLACED, Node, Requested, recast
from pipelines.readers.records import Record
from pipelines.readers.settings import FieldName, ReadSettings
from pipelines.readers.shapes import messages
from pipelines.readers.shapes.chats import find_chat
from pipelines.readers.shapes.columns import keys_of
from pipelines.readers.split import Split
from schemas import Turn
from schemas.names import keys_named, names, plain

_RESPONSES = names("response response_body completion reply")
# These are a response only beside an `input` or if they hold messages, unlike "resolved".
_OUTPUTS = names("output outputs choices result")
# Each request may have one of its own.
_DOUBTFUL_IDS = names("trace_id id uuid")
_REQUEST_IDS = names("id request_id trace_id")


def fits(record: Record, settings: ReadSettings) -> bool:
    chat = _response_key(record, settings) and find_chat(record, settings.column.get("messages"))
    return bool(chat) and not _has_own_question(record)


def _has_own_question(record: Record) -> bool:
    """Then a chat in the record is only its history."""
    pair = find_exchange(record)
    return bool(pair and plain(pair[0]) not in SENDERS and type(decoded(record[pair[0]])) is str)


def columns(sample: list[Record], split: Split) -> dict[FieldName, str]:
    """The dialogue id is "" where it does not seem to name a session."""
    found = messages.columns(sample, split)
    if "dialogue_id" not in split.settings.column:
        if plain(found.get("dialogue_id", "id")) in _DOUBTFUL_IDS:
            ids = keys_named(keys_of(sample), _DOUBTFUL_IDS)
            found["dialogue_id"] = next((key for key in ids if _repeats(sample, key)), "")
        elif not _repeats(sample, found["dialogue_id"]) and _go_on_from_each_other(sample):
            found["dialogue_id"] = ""
    return found


def turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    path = maker.settings.column.get("answer") or _response_key(record, maker.settings) or ""
    replies = [each for at, value in follow(record, path)[:1] for each in maker.replies(value, at)]
    for reply in replies:
        reply.values = {}  # A response's own id and time are not the dialogue's.
    chat = messages.chat_in(record, maker)
    asked = [] if chat and chat.messages else _plain_question(record, maker)
    made = messages.chat_turns(record, chat, line, maker, asked + replies)
    session = as_label(first_at(record, maker.columns.get("dialogue_id", "")), "dialogue_id")
    if previous := maker.columns.get("parent_id"):
        own = as_link(first_at(record, maker.columns.get("message_id", "id")))
        links = {"message_id": own, "parent_id": as_link(first_at(record, previous))}
        group = session or UNPLACED
        return [recast(turn, Node, dialogue_id=group, is_certain=True, **links) for turn in made]
    own = next((as_link(record[key]) for key in keys_named(record, _REQUEST_IDS)), None)
    return as_request(made, session, own or maker.id_at(line), len(replies))


def as_request(turns: list[Turn], session: str | None, request_id: str, replies: int) -> list[Turn]:
    """The last `replies` turns are the response."""
    # With no session, requests that open with the same words meet on one worker.
    opening = next((turn.text.strip() for turn in turns if turn.role == "user" and turn.text), "")
    group = session or UNPLACED + sha256(opening.encode()).hexdigest()[:16]
    first_reply = len(turns) - replies
    return [
        recast(turn, Requested, dialogue_id=group, request_id=request_id, is_reply=i >= first_reply)
        for i, turn in enumerate(turns)
    ]


def _plain_question(record: Record, maker: TurnMaker) -> list[Message]:
    for path in maker.product.question:
        for place, text in follow(record, path):
            if isinstance(text, str) and not is_nothing(text) and decoded(text) not in ({}, []):
                return [maker.reader.said(text, place, "user")]
    return []


def _response_key(record: Record, settings: ReadSettings) -> str | None:
    if (chosen := settings.column.get("answer")) is not None:
        return next(iter(keys_named(record, [plain(chosen.split(".")[0])])), None)
    keys = keys_named(record, _RESPONSES) + [
        key
        for key in keys_named(record, _OUTPUTS)
        if (isinstance(decoded(record[key]), dict | list) or "input" in record)
        and replies_in(record[key], ())
    ]
    return next(iter(keys), None)


def _repeats(sample: list[Record], path: str) -> bool:
    ids = [name for record in sample if (name := as_link(first_at(record, path)))]
    return len(set(ids)) < len(ids)


def _go_on_from_each_other(sample: list[Record]) -> bool:
    chats = (find_chat(record) for record in sample)
    lists = [
        [m for m in chat.messages if first_at(m, "role") not in ("system", "developer")]
        for chat in chats
        if chat and isinstance(chat.messages, list)
    ]
    return any(0 < len(a) < len(b) and b[: len(a)] == a for a, b in permutations(lists, 2))
