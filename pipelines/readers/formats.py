"""Every format, in two tables: how a file holds records, and how a record holds turns."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pipelines.readers import json_lines, turn_rows
from pipelines.readers.records import Entry, Record
from pipelines.readers.settings import FieldName, ReadSettings
from pipelines.readers.split import Split
from pipelines.readers.turn_maker import TurnMaker
from schemas import Turn


class FileType(NamedTuple):
    title: str
    extensions: tuple[str, ...]
    entries: Callable[[Split], Iterator[Entry]]


class Shape(NamedTuple):
    """`turns` raises `BadRecord` to reject a record. `columns` is for shapes whose names vary."""

    title: str
    fits: Callable[[Record, ReadSettings], bool]
    turns: Callable[[Record, int, TurnMaker], list[Turn]]
    columns: Callable[[list[Record], ReadSettings], dict[FieldName, str]] | None = None


FILE_TYPES = {
    "jsonl": FileType("JSON Lines", (".jsonl", ".ndjson"), json_lines.entries),
}

# The first that fits is taken, so the particular come before the general.
SHAPES = {
    "turns": Shape("one row a turn", turn_rows.fits, turn_rows.turns, turn_rows.columns),
}
