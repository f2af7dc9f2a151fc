"""Reading a split: every record ends as turns or as one rejection."""

from collections import ChainMap, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from pipelines.readers.envelopes import turns_within
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.filetypes import FILE_TYPES
from pipelines.readers.linking.sameness import spoken
from pipelines.readers.records import BadRecord, Entry, Piece, Record, Row, as_json, rejection
from pipelines.readers.redacting import redacted_items
from pipelines.readers.shapes import SHAPES
from pipelines.readers.split import Split, Warnings
from pipelines.run.folder import check_if_part
from schemas import Rejected, Turn

_MOST_WARNINGS = 10
_NO_SPEECH = (
    "nobody speaks in it: it has only events, notes, empty chats or spans without their messages; "
    "if that is wrong, see --format, --column and --role"
)


@dataclass(slots=True)
class ReadCounts:
    """`records` is counted as the file yields them, whatever is made of them.

    So `records == accepted + rejections received` and `turns == turns received` are real checks.
    """

    records: int = 0
    accepted: int = 0
    turns: int = 0
    empty: int = 0  # accepted records that hold no turn, such as a chat with no messages
    warnings: Warnings = field(default_factory=dict, compare=False)


def read_split(split: Split, counts: ReadCounts | None = None) -> Iterator[Turn | Rejected]:
    """Stream the split, adding to `counts`. A fault in the file as a whole is an `InputError`."""
    counts = counts or ReadCounts()
    items = _read(split, counts)
    return redacted_items(items, counts.warnings) if split.settings.redact else items


def _read(split: Split, counts: ReadCounts) -> Iterator[Turn | Rejected]:
    check_if_part(split.path)
    maker, accepted, has_speech = TurnMaker(split, counts.warnings), counts.accepted, False
    entries = FILE_TYPES[split.file_type].entries
    if split.sessions_apart:
        # A root span is written after its calls, so a first pass tells `maker` the sessions.
        deque(read_entries(entries(split), split.shape, maker), maxlen=0)
    for (line, record, raw), turns in read_entries(entries(split), split.shape, maker):
        counts.records += 1
        if isinstance(turns, BadRecord):
            shown = raw or (as_json(record) if isinstance(record, dict) else "")
            yield rejection(split.path, line, str(turns), shown)
            continue
        if isinstance(record, Piece):
            counts.records += record.elements - 1
            counts.accepted += record.elements - 1
            own, whole = maker.id_at(line), maker.id_at(record.first_line)
            turns = [replace(t, dialogue_id=whole) if t.dialogue_id == own else t for t in turns]
        counts.accepted += 1
        counts.empty += not turns
        counts.turns += len(turns)
        has_speech = has_speech or bool(spoken(turns))
        yield from turns
    if counts.accepted > accepted and not has_speech and split.size == split.file_size:
        counts.warnings.setdefault(_NO_SPEECH, split.path)


def read_entries(
    entries: Iterable[Entry], shape: str, maker: TurnMaker
) -> Iterator[tuple[Entry, list[Turn] | BadRecord]]:
    """Each entry with its turns, or with why it has none."""
    for entry in entries:
        line, record, _ = entry
        try:
            made = record if isinstance(record, BadRecord) else turns_of(record, line, shape, maker)
        except BadRecord as fault:
            made = fault
        yield entry, made


def turns_of(record: Record, line: int, shape: str, maker: TurnMaker) -> list[Turn]:
    if isinstance(record, Row) and record.warning:
        maker.warn(record.warning, line)

    def read(item: Record) -> list[Turn]:
        is_skipped = maker.product.skips and maker.product.skips(item)
        return [] if is_skipped else SHAPES[shape].turns(item, line, maker)

    if maker.envelope is None:
        return read(record)
    return list(turns_within(record, maker.envelope, maker.id_at(line), read))


def worded(*warnings: Warnings) -> list[str]:
    """Each warning once, with the first place that gave cause for it."""
    first = ChainMap(*warnings)
    return sorted(f"{place}: {warning}" for warning, place in first.items())[:_MOST_WARNINGS]
