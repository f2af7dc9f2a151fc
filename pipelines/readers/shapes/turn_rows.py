"""One record a turn, or a question with its answer."""

from collections.abc import Iterable
from dataclasses import fields
from typing import get_args

from cgm_core.messages.content import are_parts
from cgm_core.messages.roles import names_a_speaker
from pipelines.readers.fields.message_reader import holds_text
from pipelines.readers.fields.names import COLUMN_NAMES, SENDERS, TYPED, find_columns, find_exchange
from pipelines.readers.fields.paths import decoded, first_at, follow
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.fields.values import as_label, as_link, as_turn_index
from pipelines.readers.linking.links import UNPLACED, Node, recast
from pipelines.readers.records import BadRecord, Record, Unsettled
from pipelines.readers.settings import FieldName, ReadSettings
from pipelines.readers.shapes import messages
from pipelines.readers.shapes.chats import find_chat
from pipelines.readers.shapes.columns import (
    FIELDS,
    check_chosen,
    dialogue_id_flags,
    keys_of,
    no_dialogue_id,
    no_text,
)
from pipelines.readers.split import Split
from schemas import Turn
from schemas.errors import InputError
from schemas.names import keys_named, plain
from schemas.records import Role

_SHOWN: tuple[FieldName, ...] = ("dialogue_id", "turn_index", "role", "text", *FIELDS[2:])
_ROLES = get_args(Role)
_TURN_FIELDS = {field.name for field in fields(Turn)}
_NO_ID = (
    "there is no dialogue id, so each question and its answer are a dialogue of their own; "
    "name one with --column dialogue_id=NAME, or pass --dialogue-per-file"
)


def fits(record: Record, settings: ReadSettings) -> bool:
    chosen = settings.column.get("text")
    return bool(follow(record, chosen)) if chosen else holds_text(record)


def fits_exchange(record: Record, settings: ReadSettings) -> bool:
    """Beside a dialogue id, a history in the record only repeats the other rows."""
    has_id = find_columns(record, settings.column, ["dialogue_id"])
    is_chat = find_chat(record, settings.column.get("messages"))
    if is_chat and (not has_id or plain(str(is_chat.place[-1:])) in COLUMN_NAMES["messages"]):
        return False
    found = _exchange_columns(record, settings)
    return found is not None and not (is_chat and plain(found["text"]) in SENDERS)


def columns(sample: list[Record], split: Split) -> dict[FieldName, str]:
    """The mapping for the whole file, from the keys of its first records."""
    settings = split.settings
    check_chosen(sample, settings)
    if name := settings.column.get("messages"):
        raise InputError(f"the column {name!r} holds no list or tree of messages")
    keys = keys_of(sample)
    exchange = next(filter(None, (_exchange_columns(record, settings) for record in sample)), {})
    if exchange and "text" not in settings.column:
        exchange["text"] = _most_varied(keys, sample, exchange["text"])
    found = find_columns(keys, exchange | settings.column, _SHOWN) | exchange
    found = _with_ids(found, sample, settings)
    ids = found.keys() & {"dialogue_id", "parent_id"}
    has_id = ids or settings.dialogue_per_file or split.product.lone_id
    if not exchange and not any(fits(record, settings) for record in sample):
        raise no_text(sample, [] if has_id else dialogue_id_flags(sample))
    if not has_id and not exchange:
        raise no_dialogue_id(sample)
    return found


def turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    said = maker.messages(record, FIELDS)
    may_be_chat = not (said[0].text or maker.product.title)
    if may_be_chat and (chat := find_chat(record, maker.columns.get("messages"))):
        return messages.chat_turns(record, chat, line, maker)
    if said[0].text is None:
        raise BadRecord("no text field")
    own = as_label(said[0].values.get("dialogue_id"), "dialogue_id")
    dialogue_id, made = own or _id_without_one(record, line, maker), []
    for position, message in enumerate(said):
        index = as_turn_index(message.values.get("turn_index"), position)
        made.append(maker.made(dialogue_id, index, line, message))
    if not (parent := maker.columns.get("parent_id")):
        return made
    links = {
        "message_id": as_link(first_at(record, maker.columns.get("message_id", ""))),
        "parent_id": as_link(first_at(record, parent)),
        "is_certain": "parent_id" in maker.settings.column,
    }
    return [recast(turn, Node, **links) for turn in made]


def _id_without_one(record: Record, line: int, maker: TurnMaker) -> str:
    if maker.settings.dialogue_per_file:
        return maker.file_id
    if lone := maker.product.lone_id and as_label(record.get(maker.product.lone_id), "dialogue_id"):
        return lone
    if not maker.columns.get("dialogue_id"):
        if maker.columns.get("parent_id"):
            return UNPLACED
        if maker.columns.get("answer"):
            maker.warn(_NO_ID, line)
            return maker.id_at(line)
    raise BadRecord("no dialogue id")


def _exchange_columns(record: Record, settings: ReadSettings) -> dict[FieldName, str] | None:
    chosen = settings.column
    found = _columns_or_paths(record, settings, ["text", "answer"])
    if "text" not in found and (pair := find_exchange(record)):
        found = {"text": pair[0], "answer": chosen.get("answer", pair[1])}
    elif "answer" not in chosen:
        answer = record.get(found.get("answer", ""))
        is_said = isinstance(answer, str) and any(map(str.isalpha, answer))
        if not is_said or names_a_speaker(record) or chosen.get("role"):
            return None
    question = first_at(record, name := found.get("text", ""))
    question = question if plain(name) in TYPED else decoded(question)
    is_asked = isinstance(question, str) or are_parts(question) or "answer" in chosen
    return found if is_asked and "text" in found and found.get("answer") else None


def _most_varied(keys: list[str], sample: list[Record], usual: str) -> str:
    """Of Alpaca's `instruction` and `input`, one is often empty or always the same."""
    pair = keys_named(keys, ["instruction", "input"])
    counts = {key: len({str(record[key]) for record in sample if record.get(key)}) for key in pair}
    return max(pair, key=counts.__getitem__) if usual in pair else usual


def _with_ids(
    found: dict[FieldName, str], sample: list[Record], settings: ReadSettings
) -> dict[FieldName, str]:
    keys, chosen = keys_of(sample), settings.column
    if chosen.get("dialogue_id"):
        found.setdefault("dialogue_id", chosen["dialogue_id"])
    elif any(follow(record, f"{found.get('dialogue_id')}.id") for record in sample[:20]):
        found["dialogue_id"] += ".id"
    links = _columns_or_paths(keys, settings, ["message_id", "parent_id"])
    if chosen.get("parent_id") and "message_id" not in links:
        raise InputError("a parent id needs a message id; name it with --column message_id=NAME")
    # Within a dialogue that has an id, `reply_to` only quotes a message.
    is_quoting = ("dialogue_id" in found or settings.dialogue_per_file) and not (
        "parent_id" in chosen or plain(links.get("parent_id", "")).startswith(("parent", "prev"))
    )
    return found | links if len(links) == 2 and not is_quoting else found


def _columns_or_paths(
    keys: Iterable[str], settings: ReadSettings, wanted: list[FieldName]
) -> dict[FieldName, str]:
    chosen = {field: name for field in wanted if (name := settings.column.get(field))}
    return chosen | find_columns(keys, settings.column, wanted)


def is_ingested(record: Record, settings: ReadSettings) -> bool:
    return record.keys() | {"source_place"} == _TURN_FIELDS  # Formats 1 and 2 had no place.


def ingested_turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    """A row of a run's `turns/`, which still points to the log that it came from."""
    turn = Turn(**record)
    is_typed = all(map(isinstance, (turn.dialogue_id, turn.turn_index, turn.text), (str, int, str)))
    if not is_typed or turn.role not in _ROLES:
        raise Unsettled("the row is not as a run writes it; pass --format turns")
    return [turn]
