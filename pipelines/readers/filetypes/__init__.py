"""How a file holds records: a file for each type, and their table."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pipelines.readers.filetypes import (
    delimited,
    json_document,
    json_lines,
    parquet,
    rewrite_corpus,
    transcript,
    workbook,
)
from pipelines.readers.records import Entry
from pipelines.readers.split import Split


class FileType(NamedTuple):
    """`entries` yields each record, or a `BadRecord` in its place, with its line and raw text."""

    title: str
    extensions: tuple[str, ...]
    entries: Callable[[Split], Iterator[Entry]]
    is_text: bool = True


FILE_TYPES = {
    "jsonl": FileType("JSON Lines", (".jsonl", ".ndjson"), json_lines.entries),
    "json": FileType("JSON", (".json",), json_document.entries),
    "csv": FileType("CSV", (".csv",), delimited.entries),
    "tsv": FileType("TSV", (".tsv", ".tab"), delimited.entries),
    "parquet": FileType("Parquet", (".parquet", ".pq"), parquet.entries, is_text=False),
    "xlsx": FileType("Excel", (".xlsx", ".xlsm"), workbook.entries, is_text=False),
    "rewrite-corpus": FileType("Text", (), rewrite_corpus.entries),
    "text": FileType("Text", (), transcript.entries),
}
