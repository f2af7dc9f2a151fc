"""One record a turn."""

from dataclasses import fields
from typing import get_args

from pipelines.readers.fields.names import find_columns
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.fields.values import as_label, as_turn_index
from pipelines.readers.records import BadRecord, Record, Unsettled
from pipelines.readers.settings import FieldName, ReadSettings
from schemas import Turn
from schemas.errors import InputError
from schemas.records import Role

FIELDS: tuple[FieldName, ...] = (
    "dialogue_id",
    "turn_index",
    "role",
    "text",
    "timestamp",
    "reference",
    "utterance_type",
    "domain",
)
_ROLES = get_args(Role)
_TURN_FIELDS = {field.name for field in fields(Turn)}


def fits(record: Record, settings: ReadSettings) -> bool:
    return bool(find_columns(record, settings.column, ["text"]))


def columns(sample: list[Record], settings: ReadSettings) -> dict[FieldName, str]:
    """The mapping for the whole file, from the keys of its first records."""
    keys = list(dict.fromkeys(key for record in sample for key in record))
    found = find_columns(keys, settings.column, FIELDS)
    check_chosen(found, keys, settings)
    if "text" not in found:
        raise InputError(f"no text column; name it with --column text=NAME; {_listed(keys)}")
    if "dialogue_id" not in found and not settings.dialogue_per_file:
        raise InputError(
            "no dialogue id column; name it with --column dialogue_id=NAME, "
            f"or pass --dialogue-per-file; {_listed(keys)}"
        )
    return found


def check_chosen(found: dict[FieldName, str], keys: list[str], settings: ReadSettings) -> None:
    for field, name in settings.column.items():
        if name and field not in found:
            raise InputError(f"no column {name!r} for --column {field}={name}; {_listed(keys)}")


def _listed(keys: list[str]) -> str:
    return "the columns are " + ", ".join(repr(key[:40]) for key in keys[:20])


def turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    values, extra = maker.take(record, FIELDS)
    if "text" not in values:
        raise BadRecord("no text field")
    dialogue_id = as_label(values.get("dialogue_id"), "dialogue_id")
    if dialogue_id is None and not maker.settings.dialogue_per_file:
        raise BadRecord("no dialogue id")
    index = as_turn_index(values.get("turn_index"))
    return [maker.turn(dialogue_id or maker.file_id, index, line, values, extra)]


def is_ingested(record: Record, settings: ReadSettings) -> bool:
    return record.keys() == _TURN_FIELDS


def ingested_turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    """A row of a run's `turns/`, which still points to the log that it came from."""
    turn = Turn(**record)
    is_typed = all(map(isinstance, (turn.dialogue_id, turn.turn_index, turn.text), (str, int, str)))
    if not is_typed or turn.role not in _ROLES:
        raise Unsettled("the row is not as a run writes it; pass --format turns")
    return [turn]
