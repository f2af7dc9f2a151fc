"""One record a request to a model, with its response: LiteLLM's logs, OpenAI's batches and such."""

from hashlib import sha256
from itertools import permutations

from pipelines.readers.fields.message_reader import Message
from pipelines.readers.fields.names import find_exchange
from pipelines.readers.fields.paths import decoded, first_at
from pipelines.readers.fields.replies import replies_in
from pipelines.readers.fields.speakers import Speaker
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.fields.values import as_label, as_link
from pipelines.readers.linking.links import UNPLACED, Node, Requested, recast
from pipelines.readers.records import Record
from pipelines.readers.settings import FieldName, ReadSettings
from pipelines.readers.shapes import messages
from pipelines.readers.shapes.chats import find_chat
from pipelines.readers.shapes.columns import keys_of
from schemas import Turn
from schemas.names import keys_named, names, plain

_RESPONSES = names("response response_body completion reply")
# These are a response only beside an `input` or if they hold messages, unlike "resolved".
_OUTPUTS = names("output outputs choices result")
# Each request may have one of its own.
_DOUBTFUL_IDS = names("trace_id id uuid")
_REQUEST_IDS = names("id request_id trace_id")
_PREVIOUS = ("previous_response_id", "request.previous_response_id")


def fits(record: Record, settings: ReadSettings) -> bool:
    if record.keys() >= {"custom_id", "response"}:
        return True
    chat = _response_key(record, settings) and find_chat(record, settings.column.get("messages"))
    # Beside a question of the record's own, the chat is only its history.
    pair = find_exchange(record)
    return bool(chat) and not (pair and isinstance(decoded(record[pair[0]]), str))


def columns(sample: list[Record], settings: ReadSettings) -> dict[FieldName, str]:
    """The dialogue id is "" where it does not seem to name a session."""
    found = messages.columns(sample, settings)
    for path in _PREVIOUS:
        if "parent_id" not in settings.column and any(first_at(r, path) for r in sample):
            found["parent_id"] = path
    if "dialogue_id" not in settings.column:
        if plain(found.get("dialogue_id", "id")) in _DOUBTFUL_IDS:
            ids = keys_named(keys_of(sample), _DOUBTFUL_IDS)
            found["dialogue_id"] = next((key for key in ids if _repeats(sample, key)), "")
        elif not _repeats(sample, found["dialogue_id"]) and _go_on_from_each_other(sample):
            found["dialogue_id"] = ""
    return found


def turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    key = _response_key(record, maker.settings)
    path = maker.settings.column.get("answer")
    replies = maker.replies(first_at(record, path or key or ""), (key,)) if key else []
    for reply in replies:
        reply.values = {}  # A response's own id and time are not the dialogue's.
    chat = messages.chat_in(record, maker)
    if not chat and not replies and "custom_id" in record:
        replies = [Message({}, {}, Speaker("system"), "")]  # A batch's request that failed.
    made = messages.chat_turns(record, chat, line, maker, replies)
    session = as_label(first_at(record, maker.columns.get("dialogue_id", "")), "dialogue_id")
    if previous := maker.columns.get("parent_id"):
        own = as_link(first_at(record, f"{key}.id") or record.get("id"))
        links = {"message_id": own, "parent_id": as_link(first_at(record, previous))}
        group = session or UNPLACED
        return [recast(turn, Node, dialogue_id=group, is_certain=True, **links) for turn in made]
    own = next((as_link(record[key]) for key in keys_named(record, _REQUEST_IDS)), None)
    # With no session, requests that open with the same words meet on one worker.
    opening = next((turn.text.strip() for turn in made if turn.role == "user" and turn.text), "")
    group = session or UNPLACED + sha256(opening.encode()).hexdigest()[:16]
    return [
        recast(
            turn,
            Requested,
            dialogue_id=group,
            request_id=own or maker.id_at(line),
            is_reply=position >= len(made) - len(replies),
        )
        for position, turn in enumerate(made)
    ]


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
