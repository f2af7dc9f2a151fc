"""What a file is, judged by its name and its start."""

import io
import re
from collections import Counter
from dataclasses import replace
from typing import IO

from cgm_core.messages.roles import names_a_speaker
from pipelines.files import extension, open_bytes
from pipelines.readers.discovery.inference import with_inferred
from pipelines.readers.discovery.products import with_product, with_product_of_messages
from pipelines.readers.envelopes import opened
from pipelines.readers.fields.names import COLUMN_NAMES
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.filetypes import FILE_TYPES
from pipelines.readers.filetypes.text_files import BYTE_ORDER_MARK
from pipelines.readers.filetypes.transcript import is_transcript
from pipelines.readers.product import Span
from pipelines.readers.reading import read_entries
from pipelines.readers.records import (
    BadByte,
    BadRecord,
    BareList,
    Entry,
    Record,
    Unsettled,
    json_record,
)
from pipelines.readers.settings import ReadSettings
from pipelines.readers.shapes import SHAPES
from pipelines.readers.shapes.chats import are_rows
from pipelines.readers.shapes.spans import are_sessions_apart, shape_of
from pipelines.readers.shapes.transcripts import transcript_column
from pipelines.readers.shapes.turn_rows import is_ingested
from pipelines.readers.split import Inferred, Split, Warnings
from schemas.errors import InputError
from schemas.names import keys_named

Faults = list[tuple[int, BadRecord]]

SAMPLE_RECORDS = 200
SAMPLE_CHARACTERS = 2**20
_HEAD_BYTES = 2**16
# Enough for most samples in one request. A store's own block is 16 MiB.
_BLOCK_BYTES = 2**18
_ARRAY_OF_OBJECTS = re.compile(r"\[\s*(\[\s*)?[{\]]")
# An object whose first line opens an array, or is all of the file or of its head.
_OPEN_OBJECT = re.compile(r"\{(\s*\n|.*\[\s*\n|.*\}\s*\Z|.{16000,}\Z)")
# What a file that begins with these bytes is, and what to do about it.
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive; unzip it, or pass --format xlsx if it is a workbook",
    b"\xd0\xcf\x11": "an old or a locked workbook; save it as .xlsx or CSV",
    b"\x1f\x8b": "compressed; add .gz to its name",
    b"BZh91AY": "compressed; add .bz2 to its name",
    b"\xfd7zXZ": "compressed; add .xz to its name",
    b"\x28\xb5\x2f\xfd": "compressed; add .zst to its name",
}


class OnlyBadRecords(InputError):
    """A short file with no record to judge it by, such as a log that was just rotated."""

    def __init__(self, message: str, split: Split) -> None:
        super().__init__(message)
        self.split = split


def recognise(path: str, size: int, settings: ReadSettings) -> Split | None:
    """The whole file as one split, its shape and columns settled. None if it has no records."""
    split = Split(path=path, file_size=size, size=size, file_type="", settings=settings)
    with open_bytes(path, _BLOCK_BYTES) as stream:
        file_type, stream = _file_type(split, stream)
        split = replace(split, file_type=file_type)
        sample = _sample(replace(split, opened=stream))
    if not sample:
        return None
    records = [record for _, record, _ in sample if isinstance(record, dict)]
    if records:
        split, inner = opened(split, records)
        split = _with_shape(split, inner[:SAMPLE_RECORDS])
    faults, warnings = _trial(split, sample)
    if faults and len(sample) == len(records) == 1 and file_type == "json":
        split = replace(split, in_pieces=True)
        faults, warnings = _trial(split, sample := _sample(split))
    _check(split, sample, faults)
    return replace(split, warnings=warnings)


def type_by_extension(path: str) -> str | None:
    suffix = extension(path)
    return next((name for name, kind in FILE_TYPES.items() if suffix in kind.extensions), None)


def _file_type(split: Split, stream: IO[bytes]) -> tuple[str, IO[bytes]]:
    """And the stream, as if nothing had been read from it."""
    stated = split.settings.format if split.settings.format in FILE_TYPES else None
    named = stated or type_by_extension(split.path)
    if named and not FILE_TYPES[named].is_text:
        return named, stream
    # Seeking would fetch the start again, and Zstandard cannot seek.
    stream = io.BufferedReader(stream, _HEAD_BYTES)  # type: ignore[type-var]
    start = stream.peek()
    if start.startswith(b"PAR1") and not stated:
        return "parquet", stream
    for mark, advice in _NOT_TEXT.items():
        if start.startswith(mark):
            raise InputError(f"{split.path} is {advice}")
    head = start.decode(split.settings.encoding, "replace").removeprefix(BYTE_ORDER_MARK).lstrip()
    return _text_type(head, named, stated, split.settings), stream


def _text_type(head: str, named: str | None, stated: str | None, settings: ReadSettings) -> str:
    if named and (stated or named not in ("json", "jsonl")):
        return named
    if named or not head or head.startswith("{") or _ARRAY_OF_OBJECTS.match(head):
        return _json_type(head, named)
    lines = [line for line in head.splitlines() if line.strip()]
    is_corpus = sum(line.count("\t\t") == 3 for line in lines) >= len(lines) / 2
    if is_corpus:
        return "rewrite-corpus"
    return "text" if is_transcript(head, settings) else "csv"


def _json_type(head: str, named: str | None) -> str:
    """People call both kinds `.json` and `.jsonl`, so the content decides."""
    lines = [line for line in head.split("\n") if line.strip()]
    if _ARRAY_OF_OBJECTS.match(head):
        return "jsonl" if _has_a_chat_a_line(lines, named) else "json"
    if named == "json" and _OPEN_OBJECT.match(head):
        return "json"
    if any(line.startswith("{") and isinstance(json_record(line), dict) for line in lines):
        return "jsonl"
    is_spread_over_lines = len(lines) > 1 and not lines[1].startswith("{")
    is_objects = head.startswith("{") and (is_spread_over_lines or "}\r{" in head)
    return "json" if is_objects or (head.startswith("[") and named != "jsonl") else "jsonl"


def _has_a_chat_a_line(lines: list[str], named: str | None) -> bool:
    first = json_record(lines[0])
    if not isinstance(first, BareList) or not (named == "jsonl" or "".join(lines[1:]).strip()):
        return False
    message = first["messages"][0]
    return names_a_speaker(message) and not keys_named(message, COLUMN_NAMES["dialogue_id"])


def _sample(split: Split) -> list[Entry]:
    sample, characters = [], 0
    for entry in FILE_TYPES[split.file_type].entries(split):
        sample.append(entry)
        characters += len(entry[2] or "")
        if len(sample) == SAMPLE_RECORDS or (characters > SAMPLE_CHARACTERS and len(sample) > 2):
            break
    return sample


def _with_shape(split: Split, records: list[Record]) -> Split:
    split = with_product(split, records)
    if skips := split.product.skips:
        records = [record for record in records if not skips(record)] or records
    spans_of = split.product.spans
    spans = [span for record in records for span in spans_of(record)] if spans_of else []
    name = _shape_name(split, records, spans)
    if name == "ingested" and not (
        split.file_type == "parquet" and is_ingested(records[0], split.settings)
    ):
        raise InputError(f"{split.path} is not from the turns folder of a run; see --format")
    if name in ("openai", "sharegpt", "requests") and not split.product.title:
        split = with_product_of_messages(split, records)
    shape = SHAPES[name]
    try:
        columns = shape.columns(records, split) if shape.columns else {}
    except InputError as error:
        raise InputError(f"{split.path}: {error}") from None
    is_apart = name == "spans" and are_sessions_apart(spans)
    split = replace(split, shape=name, inferred=Inferred(columns), sessions_apart=is_apart)
    titles = split.product.title, FILE_TYPES[split.file_type].title, shape.title
    description = ", ".join(filter(None, titles))
    if shape.columns:
        split = with_inferred(split, records)
        chosen = {f: key for f, key in split.settings.column.items() if f not in columns}
        shown = split.inferred.columns | chosen
        if split.inferred.role_paths:
            shown.setdefault("role", split.inferred.role_paths[0])
        description += ": " + ", ".join(f"{field}={key}" for field, key in shown.items() if key)
    return replace(split, description=description.removesuffix(": "))


def _shape_name(split: Split, records: list[Record], spans: list[Span]) -> str:
    settings, product = split.settings, split.product
    if settings.format in SHAPES:
        return settings.format
    if product.spans:
        return shape_of(spans)
    if split.file_type == "text":
        return "transcript"
    name = product.shape or _commonest_shape(split, records)
    is_guessed = name == "openai" and not product.shape and "messages" not in settings.column
    if is_guessed and are_rows(records):
        return "turns"
    is_flat = name in ("turns", "exchanges") and not product.title
    return "transcript" if is_flat and transcript_column(records, settings) else name


def _commonest_shape(split: Split, records: list[Record]) -> str:
    """By vote, so that one stray record at the top does not decide."""
    tests = {name: shape.fits for name, shape in SHAPES.items() if shape.fits}
    if split.file_type != "parquet":
        del tests["ingested"]  # Its rows are trusted as they are, which takes Parquet's types.
    votes = Counter(
        next((name for name, fits in tests.items() if fits(record, split.settings)), None)
        for record in records[:20]
    )
    return next((name for name, _ in votes.most_common() if name), "turns")


def _trial(split: Split, sample: list[Entry]) -> tuple[Faults, Warnings]:
    read = read_entries(sample, split.shape, maker := TurnMaker(split))
    return [
        (line, made) for (line, _, _), made in read if isinstance(made, BadRecord)
    ], maker.warnings


def _check(split: Split, sample: list[Entry], faults: Faults) -> None:
    """A stray fault is one rejection, but one that runs through the file wants its flag now."""
    many = max(2, len(sample) / 5)
    # Each kind is counted apart: a bad byte beside an unknown role is two strays.
    for kind, least in (Unsettled, min(many, len(sample))), (BadByte, many):
        causes = [f"line {line}: {fault}" for line, fault in faults if type(fault) is kind]
        if len(causes) >= least:
            raise InputError(f"{split.path}, {causes[0]}")
    if not any(isinstance(record, dict) for _, record, _ in sample):
        line, reason = faults[0]
        title = FILE_TYPES[split.file_type].title
        message = f"{split.path} does not read as {title} (line {line}: {reason})"
        message += "" if isinstance(reason, Unsettled) else "; see --format and --encoding"
        if len(sample) == SAMPLE_RECORDS:
            raise InputError(message)
        raise OnlyBadRecords(message, replace(split, description=f"{title}, no readable record"))
