"""How items become a file: a file for each type, and their table by extension."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import IO

from pipelines.writers.filetypes import delimited, json_files, parquet, workbook
from pipelines.writers.items import Item, Style

Write = Callable[[Iterable[Item], Style, IO[bytes]], None]

WRITERS: dict[str, Write] = {
    ".jsonl": json_files.write_lines,
    ".ndjson": json_files.write_lines,
    ".json": json_files.write_document,
    ".csv": delimited.write,
    ".tsv": partial(delimited.write, delimiter="\t"),
    ".tab": partial(delimited.write, delimiter="\t"),
    ".xlsx": workbook.write,
    ".parquet": parquet.write,
    ".pq": parquet.write,
}
SPREADSHEETS = (".csv", ".tsv", ".tab", ".xlsx")
