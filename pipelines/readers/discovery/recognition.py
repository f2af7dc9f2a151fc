"""What a file is, judged by its name and its start."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

from pipelines.files import extension
from pipelines.readers.fields.times import evident_date_order, with_its_date
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.filetypes import FILE_TYPES
from pipelines.readers.filetypes.text_files import BYTE_ORDER_MARK, open_text
from pipelines.readers.records import BadByte, BadRecord, Entry, Record, Unsettled, json_record
from pipelines.readers.settings import FieldName, ReadSettings
from pipelines.readers.shapes import SHAPES
from pipelines.readers.split import Split
from schemas.errors import InputError

SAMPLE_RECORDS = 200
SAMPLE_CHARACTERS = 2**20
_HEAD_CHARACTERS = 2**16
_ARRAY_OF_OBJECTS = re.compile(r"\[\s*[{\]]")


class OnlyBadRecords(InputError):
    """A short file with no record to judge it by, such as a log that was just rotated."""

    def __init__(self, message: str, split: Split) -> None:
        super().__init__(message)
        self.split = split


def recognise(path: str, size: int, settings: ReadSettings) -> Split | None:
    """The whole file as one split, its shape and columns settled. None if it has no records."""
    split = Split(path=path, file_size=size, size=size, file_type="", settings=settings)
    split = replace(split, file_type=_file_type(split))
    sample = _sample(split)
    if not sample:
        return None
    records = [record for _, record, _ in sample if isinstance(record, dict)]
    if records:
        split = _with_shape(split, records)
    _stop_if_unsettled(split, sample)
    return split


def type_by_extension(path: str) -> str | None:
    suffix = extension(path)
    return next((name for name, kind in FILE_TYPES.items() if suffix in kind.extensions), None)


def _file_type(split: Split) -> str:
    stated = split.settings.format if split.settings.format in FILE_TYPES else None
    named = stated or type_by_extension(split.path)
    if named and not FILE_TYPES[named].is_text:
        return named
    with open_text(split, newline="\n") as stream:
        head = stream.read(_HEAD_CHARACTERS).removeprefix(BYTE_ORDER_MARK).lstrip()
    if head.startswith("PAR1") and not stated:
        return "parquet"
    _refuse_binary(split, head)
    if named and (stated or named not in ("json", "jsonl")):
        return named
    if named or not head or head.startswith("{") or _ARRAY_OF_OBJECTS.match(head):
        return _json_type(head, named)
    lines = [line for line in head.splitlines() if line.strip()]
    is_corpus = sum(line.count("\t\t") == 3 for line in lines) >= len(lines) / 2
    return "rewrite-corpus" if is_corpus else "csv"


def _refuse_binary(split: Split, head: str) -> None:
    if head.startswith(("PK\x03\x04", "\udcd0\udccf\x11")):
        raise InputError(f"{split.path} is a workbook or a zip archive; save it as CSV or unzip it")
    if head.startswith("\x1f\udc8b"):
        raise InputError(f"{split.path} is compressed; add .gz to its name")
    if head.startswith(("\udcff\udcfe", "\udcfe\udcff")) or "\0" in head[:2]:
        raise InputError(
            f"{split.path} is not {split.settings.encoding} text; "
            "name its encoding, as in --encoding utf-16"
        )


def _json_type(head: str, named: str | None) -> str:
    """People call both kinds `.json` and `.jsonl`, so the content decides."""
    lines = head.split("\n")
    if _ARRAY_OF_OBJECTS.match(head):
        return "json"
    if any(line.startswith("{") and isinstance(json_record(line), dict) for line in lines):
        return "jsonl"
    is_spread_over_lines = len(lines) > 1 and not lines[1].startswith("{") and lines[1].strip()
    is_objects = head.startswith("{") and (is_spread_over_lines or "}\r{" in head)
    return "json" if is_objects or (head.startswith("[") and named != "jsonl") else "jsonl"


def _sample(split: Split) -> list[Entry]:
    sample, characters = [], 0
    for entry in FILE_TYPES[split.file_type].entries(split):
        sample.append(entry)
        characters += len(entry[2] or "")
        if len(sample) == SAMPLE_RECORDS or (characters > SAMPLE_CHARACTERS and len(sample) > 2):
            break
    return sample


def _with_shape(split: Split, records: list[Record]) -> Split:
    settings = split.settings
    name = settings.format if settings.format in SHAPES else _commonest_shape(split, records)
    if name == "ingested" and not (
        split.file_type == "parquet" and SHAPES[name].fits(records[0], settings)
    ):
        raise InputError(f"{split.path} is not from the turns folder of a run; see --format")
    shape = SHAPES[name]
    try:
        columns = shape.columns(records, settings) if shape.columns else {}
    except InputError as error:
        raise InputError(f"{split.path}: {error}") from None
    time_key = columns.get("timestamp", "")
    times = (with_its_date(row.get(time_key), row) for row in _rows(records, columns))
    learnt = {
        "column": settings.column | columns,
        "date_order": settings.date_order or evident_date_order(times),
    }
    description = f"{FILE_TYPES[split.file_type].title}, {shape.title}"
    if columns:
        description += ": " + ", ".join(f"{field}={key}" for field, key in columns.items())
    return replace(
        split, shape=name, settings=settings.model_copy(update=learnt), description=description
    )


def _rows(records: list[Record], columns: dict[FieldName, str]) -> Iterator[Record]:
    """The records, and the messages inside them."""
    for record in records:
        yield record
        if isinstance(messages := record.get(columns.get("messages", "")), list):
            yield from (message for message in messages if isinstance(message, dict))


def _commonest_shape(split: Split, records: list[Record]) -> str:
    """By vote, so that one stray record at the top does not decide."""
    # Ingested rows are trusted as they are, which takes Parquet's types.
    names = [name for name in SHAPES if name != "ingested" or split.file_type == "parquet"]
    votes = Counter(
        next((name for name in names if SHAPES[name].fits(record, split.settings)), None)
        for record in records[:20]
    )
    return next((name for name, _ in votes.most_common() if name), "turns")


def _stop_if_unsettled(split: Split, sample: list[Entry]) -> None:
    """A stray fault is one rejection, but one that runs through the file wants its flag now."""
    maker = TurnMaker(split)
    faults: list[tuple[int, BadRecord]] = []
    for line, record, _ in sample:
        try:
            if isinstance(record, BadRecord):
                raise record
            SHAPES[split.shape].turns(record, line, maker)
        except BadRecord as fault:
            faults.append((line, fault))
    bad_bytes = [(line, fault) for line, fault in faults if isinstance(fault, BadByte)]
    others = [(line, fault) for line, fault in faults if type(fault) is Unsettled]
    # A bad byte beside an unknown role is two strays, not one fault that runs through the file.
    many = max(2, len(sample) / 5)
    if len(others) >= min(many, len(sample)):
        _stop(split, *others[0])
    if len(bad_bytes) >= many and not _proves_utf8(split, sample):
        _stop(split, *bad_bytes[0])
    if not any(isinstance(record, dict) for _, record, _ in sample):
        line, reason = faults[0]
        title = FILE_TYPES[split.file_type].title
        message = f"{split.path} does not read as {title} (line {line}: {reason})"
        message += "" if isinstance(reason, Unsettled) else "; see --format"
        if len(sample) == SAMPLE_RECORDS:
            raise InputError(message)
        raise OnlyBadRecords(message, replace(split, description=f"{title}, no readable record"))


def _stop(split: Split, line: int, cause: BadRecord) -> NoReturn:
    raise InputError(f"{split.path}, line {line}: {cause}")


def _proves_utf8(split: Split, sample: list[Entry]) -> bool:
    """Text in another encoding is hardly ever valid UTF-8 beyond ASCII."""
    sound = sum(isinstance(record, dict) and not (raw or "").isascii() for _, record, raw in sample)
    damaged = sum(isinstance(record, BadByte) for _, record, _ in sample)
    return codecs.lookup(split.settings.encoding).name == "utf-8" and sound >= damaged
