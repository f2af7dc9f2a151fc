"""From `--input` to splits that workers can read apart."""

import codecs
from collections.abc import Iterable
from dataclasses import replace

from pipelines.files import is_compressed
from pipelines.readers.discovery.finding import find_files
from pipelines.readers.discovery.recognition import OnlyBadRecords, recognise, type_by_extension
from pipelines.readers.filetypes import FILE_TYPES
from pipelines.readers.settings import ReadSettings
from pipelines.readers.shapes import SHAPES
from pipelines.readers.split import Split
from schemas.errors import InputError

SPLIT_BYTES = 32 * 2**20
# A JSON Lines split counts the newlines before it, which must stay the lesser share of its work.
MAX_JSON_LINES_SPLITS = 32


def plan_reading(
    patterns: Iterable[str], settings: ReadSettings, split_bytes: int = SPLIT_BYTES
) -> list[Split]:
    """The splits of every file, in order of path. Only the start of each file is read."""
    if settings.format not in (None, *FILE_TYPES, *SHAPES):
        known = ", ".join([*FILE_TYPES, *SHAPES])
        raise InputError(f"unknown --format {settings.format}; choose from {known}")
    files = find_files(patterns, lambda name: bool(settings.format or type_by_extension(name)))
    logs, unreadable = [], []
    for path, size in files.items():
        try:
            if whole := recognise(path, size, settings):
                logs.append(whole)
        except OnlyBadRecords as error:
            # Beside files that do read, its lines are rejected like any others.
            logs.append(error.split)
            unreadable.append(str(error))
    if unreadable and len(unreadable) == len(logs):
        raise InputError(unreadable[0])
    if not logs:
        raise InputError(f"there are no records in {', '.join(list(files)[:3]) or 'the input'}")
    return [piece for whole in logs for piece in _divide(whole, split_bytes)]


def _divide(whole: Split, split_bytes: int) -> list[Split]:
    if whole.size <= split_bytes or is_compressed(whole.path):
        return [whole]
    if whole.file_type == "jsonl" and codecs.lookup(whole.settings.encoding).name == "utf-8":
        split_bytes = max(split_bytes, -(-whole.size // MAX_JSON_LINES_SPLITS))
    elif whole.file_type != "parquet":
        return [whole]
    return [
        replace(whole, start=start, size=min(split_bytes, whole.size - start))
        for start in range(0, whole.size, split_bytes)
    ]
