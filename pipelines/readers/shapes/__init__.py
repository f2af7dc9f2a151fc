"""How a record holds turns: a file for each shape, and their table."""

from collections.abc import Callable
from typing import NamedTuple

from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.records import Record
from pipelines.readers.settings import FieldName, ReadSettings
from pipelines.readers.shapes import (
    messages,
    requests,
    research,
    review_sheet,
    spans,
    transcripts,
    turn_rows,
)
from pipelines.readers.split import Split
from schemas import Turn


class Shape(NamedTuple):
    """`turns` raises `BadRecord` to reject a record. `columns` is for shapes whose names vary."""

    title: str
    fits: Callable[[Record, ReadSettings], bool] | None  # None where one record cannot tell
    turns: Callable[[Record, int, TurnMaker], list[Turn]]
    columns: Callable[[list[Record], Split], dict[FieldName, str]] | None = None


# The first that fits is taken, so the particular come before the general.
SHAPES = {
    "ingested": Shape("turns from an earlier run", turn_rows.is_ingested, turn_rows.ingested_turns),
    "review": Shape("a review sheet", review_sheet.fits, review_sheet.turns),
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
    "exchanges": Shape(
        "one row a question and its answer",
        turn_rows.fits_exchange,
        turn_rows.turns,
        turn_rows.columns,
    ),
    "requests": Shape("one record a request", requests.fits, requests.turns, requests.columns),
    "sharegpt": Shape(
        "ShareGPT conversations", messages.fits_sharegpt, messages.turns, messages.columns
    ),
    "openai": Shape("one record a dialogue", messages.fits, messages.turns, messages.columns),
    "turns": Shape("one row a turn", turn_rows.fits, turn_rows.turns, turn_rows.columns),
    "transcript": Shape("one record a transcript", None, transcripts.turns, transcripts.columns),
    "spans": Shape("the calls to a model in traces", None, spans.of_calls),
    "traces": Shape("the root spans of traces", None, spans.of_roots),
}
