"""Every format, in two tables: how a file holds records, and how a record holds turns."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pipelines.readers import (
    delimited,
    json_document,
    json_lines,
    messages,
    parquet,
    research,
    review,
    turn_rows,
)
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
    "json": FileType("JSON", (".json",), json_document.entries),
    "csv": FileType("CSV", (".csv",), delimited.entries),
    "tsv": FileType("TSV", (".tsv", ".tab"), delimited.entries),
    "parquet": FileType("Parquet", (".parquet", ".pq"), parquet.entries),
    "rewrite-corpus": FileType("Text", (), research.rewrite_corpus_entries),
}

# The first that fits is taken, so the particular come before the general.
SHAPES = {
    "ingested": Shape("turns from an earlier run", turn_rows.is_ingested, turn_rows.ingested_turns),
    "review": Shape("a review sheet", review.fits, review.turns),
    "camrest": Shape("CamRest676 dialogues", research.has("dial"), research.camrest_turns),
    "cgm": Shape("CGM examples", research.has("source", "target", "tag"), research.cgm_turns),
    "cgm-switch": Shape(
        "CGM domain switches", research.has("sub_input", "gen_label"), research.cgm_switch_turns
    ),
    "canard": Shape("CANARD examples", research.has("History", "Question"), research.canard_turns),
    "rewrite": Shape(
        "REWRITE examples",
        research.is_rewrite_corpus,
        research.rewrite_corpus_turns,
    ),
    "sharegpt": Shape(
        "ShareGPT conversations", messages.fits_sharegpt, messages.turns, messages.columns
    ),
    "openai": Shape("one record a dialogue", messages.fits, messages.turns, messages.columns),
    "turns": Shape("one row a turn", turn_rows.fits, turn_rows.turns, turn_rows.columns),
}
