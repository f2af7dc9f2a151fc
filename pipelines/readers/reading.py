"""Reading a split: every record ends as turns or as one rejection."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.filetypes import FILE_TYPES
from pipelines.readers.records import BadRecord, Entry, as_json, rejection
from pipelines.readers.shapes import SHAPES
from pipelines.readers.split import Split
from schemas import Rejected, Turn


@dataclass(slots=True)
class ReadCounts:
    """`records` is counted as the file yields them, before anything is made of them.

    So `records == accepted + rejections received` and `turns == turns received` are real checks.
    """

    records: int = 0
    accepted: int = 0
    turns: int = 0


def read_split(split: Split, counts: ReadCounts | None = None) -> Iterator[Turn | Rejected]:
    """Stream the split, adding to `counts`. A fault in the file as a whole is an `InputError`."""
    counts = counts or ReadCounts()
    make_turns, maker = SHAPES[split.shape].turns, TurnMaker(split)
    for line, record, raw in _counted(FILE_TYPES[split.file_type].entries(split), counts):
        if isinstance(record, BadRecord):
            yield rejection(split.path, line, str(record), raw or "")
            continue
        try:
            turns = make_turns(record, line, maker)
        except BadRecord as fault:
            yield rejection(split.path, line, str(fault), raw or as_json(record))
            continue
        counts.accepted += 1
        counts.turns += len(turns)
        yield from turns


def _counted(entries: Iterable[Entry], counts: ReadCounts) -> Iterator[Entry]:
    for entry in entries:
        counts.records += 1
        yield entry
