"""A JSON array of records, or records spread over lines, streamed one record at a time."""

from collections.abc import Iterator
from itertools import chain
from typing import IO

from pipelines.readers.filetypes import json_scanning as scanning
from pipelines.readers.filetypes.json_pieces import in_pieces
from pipelines.readers.filetypes.text_files import open_text
from pipelines.readers.records import BadRecord, Entry, Piece, Record, json_record
from pipelines.readers.split import Split
from schemas.errors import InputError


def entries(split: Split) -> Iterator[Entry]:
    """Records are numbered from 1, since a whole array is often one line."""
    number = first_line = 0
    with open_text(split, newline="\n") as stream:
        try:
            for number, (record, text) in enumerate(_records(stream, split), 1):
                if isinstance(record, Piece):
                    record.first_line = first_line = number if record.is_first else first_line
                yield number, record, text
        except scanning.Unclosed as fault:
            raise InputError(f"{split.path}, record {number + 1}: {fault}") from None


def _records(stream: IO[str], split: Split) -> Iterator[tuple[Record | BadRecord, str]]:
    spans = scanning.spans(stream)
    for span in spans:
        yield from ((json_record(text), text) for text in scanning.scalars(span))
        if span[-1] == "[":
            yield from ((json_record(text), text) for text in scanning.elements(spans))
        elif span[-1] == "{":
            value = scanning.enclosed("{", spans)
            text = "".join(start := scanning.bounded(value))
            if isinstance(record := json_record(text), BadRecord) or split.in_pieces:
                yield from in_pieces(chain(start, value)) or [(record, text)]
            else:
                yield record, text
        elif span[-1] != scanning.END:
            yield json_record(span[-1]), span[-1]
