"""One record a dialogue: OpenAI's `messages`, ShareGPT's `conversations` and their kin."""

import re
from dataclasses import replace
from typing import Any

from pipelines.readers import limits
from pipelines.readers.fields.names import find_columns, plain
from pipelines.readers.fields.turn_maker import TurnMaker, Values
from pipelines.readers.fields.values import as_label, as_turn_index
from pipelines.readers.records import UNNUMBERED, BadRecord, Record, as_json, parse_json, unnumbered
from pipelines.readers.settings import FieldName, ReadSettings
from pipelines.readers.shapes import turn_rows
from schemas import Turn

_OF_DIALOGUE: tuple[FieldName, ...] = ("messages", "dialogue_id", "timestamp", "domain")
_OF_MESSAGE = tuple(field for field in turn_rows.FIELDS if field != "dialogue_id")
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_CALLS = ("tool_calls", "function_call")
_REPEATED_CHARACTERS = 1000


def fits(record: Record, settings: ReadSettings) -> bool:
    key = find_columns(record, settings.column, ["messages"]).get("messages")
    value = record[key] if key else None
    return isinstance(value, list) or (
        isinstance(value, str) and bool(_LIST_OF_OBJECTS.match(value))
    )


def fits_sharegpt(record: Record, settings: ReadSettings) -> bool:
    return "conversations" in record and fits(record, settings)


def columns(sample: list[Record], settings: ReadSettings) -> dict[FieldName, str]:
    keys = list(dict.fromkeys(key for record in sample for key in record))
    found = _dialogue_columns(keys, settings)
    inner = dict.fromkeys(
        key
        for record in sample
        if isinstance(messages := record.get(found.get("messages", "")), list)
        for message in messages
        if isinstance(message, dict)
        for key in message
    )
    found = find_columns(inner, settings.column, turn_rows.FIELDS) | found
    if inner:
        turn_rows.check_chosen(found, [*keys, *inner], settings)
    # The dialogue may have a timestamp too, under another name: the messages' own wins.
    return found | find_columns(inner, settings.column, ["timestamp"])


def turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    shared, about = maker.take(record, _OF_DIALOGUE)
    messages = _message_list(shared.pop("messages", None))
    short = _short_fields(about)
    dialogue_id = as_label(shared.get("dialogue_id"), "dialogue_id")
    # A message's `id` is its own, even where the record's is the dialogue's.
    names_itself = dialogue_id or plain(maker.settings.column.get("dialogue_id", "")) == "id"
    fields = _OF_MESSAGE if names_itself else turn_rows.FIELDS
    made = []
    for position, message in enumerate(messages):
        values, extra = _values(message, fields, maker)
        values = shared | {field: value for field, value in values.items() if value is not None}
        named = dialogue_id or as_label(values.get("dialogue_id"), "dialogue_id")
        index = as_turn_index(values.get("turn_index"))
        index = unnumbered(position) if index == UNNUMBERED else index
        inherited = short if position else about
        extra |= {f"dialogue.{k}" if k in extra else k: v for k, v in inherited.items()}
        made.append(maker.turn(named or maker.id_at(line), index, line, values, extra))
    if any(turn.turn_index >= 0 for turn in made):
        # Beside messages that have an index, one without keeps its place in the list.
        return [replace(t, turn_index=i) if t.turn_index < 0 else t for i, t in enumerate(made)]
    return made


def _dialogue_columns(keys: list[str], settings: ReadSettings) -> dict[FieldName, str]:
    found = find_columns(keys, settings.column, ["messages"])
    others = [key for key in keys if key not in found.values()]
    # On a row of one turn `id` is the message's, but here it is the dialogue's.
    named: dict[FieldName, str] = {"dialogue_id": "id"}
    by_id = find_columns(others, named | settings.column, named)
    return found | by_id | find_columns(others, settings.column, _OF_DIALOGUE[1:])


def _short_fields(about: Record) -> Record:
    """Those of a dialogue's fields that go on every turn. Long ones go on the first alone."""
    short, room = {}, _REPEATED_CHARACTERS
    for key, value in about.items():
        if (size := len(key) + len(as_json(value))) <= room:
            short[key], room = value, room - size
    return short


def _message_list(messages: Any) -> list[Any]:
    if isinstance(messages, str):  # As a table's cell holds it.
        messages = parse_json(messages)
    if not isinstance(messages, list) or not messages:
        raise BadRecord("no messages")
    if len(messages) > limits.MAX_DIALOGUE_TURNS:
        raise BadRecord(limits.TOO_MANY_TURNS)
    return messages


def _values(message: Any, fields: tuple[FieldName, ...], maker: TurnMaker) -> tuple[Values, Record]:
    if not isinstance(message, dict):
        raise BadRecord("a message is not an object")
    values, extra = maker.take(message, fields)
    if "text" not in values and not any(call in extra for call in _CALLS):
        raise BadRecord("a message has no text field")
    return values, extra
