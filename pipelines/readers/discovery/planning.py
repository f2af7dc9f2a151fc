"""From `--input` to splits that workers can read apart."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from pipelines.files import is_compressed
from pipelines.readers.discovery.finding import Sizes, find_files
from pipelines.readers.discovery.recognition import OnlyBadRecords, recognise, type_by_extension
from pipelines.readers.filetypes import FILE_TYPES
from pipelines.readers.settings import ReadSettings
from pipelines.readers.shapes import SHAPES
from pipelines.readers.split import Split
from schemas.errors import InputError

SPLIT_BYTES = 32 * 2**20
# A JSON Lines split counts the newlines before it, which must stay the lesser share of its work.
MAX_JSON_LINES_SPLITS = 32
_THREADS = 16


def plan_reading(
    patterns: Iterable[str],
    settings: ReadSettings,
    split_bytes: int = SPLIT_BYTES,
    choose: Callable[[Sizes], Sizes] = dict,
    may_be_empty: bool = False,
) -> list[Split]:
    """The splits of every file, in order of path. Only the start of each file is read."""
    if settings.format not in (None, *FILE_TYPES, *SHAPES):
        known = ", ".join([*FILE_TYPES, *SHAPES])
        raise InputError(f"unknown --format {settings.format}; choose from {known}")
    files = find_files(patterns, lambda name: bool(settings.format or type_by_extension(name)))
    files = choose(files)
    # A remote file's start takes longer to arrive than to read.
    with ThreadPoolExecutor(_THREADS) as threads:
        found = list(threads.map(partial(_recognised, settings), files, files.values()))
    # Beside files that do read, the lines of one that does not are rejected like any others.
    unreadable = [str(each) for each in found if isinstance(each, OnlyBadRecords)]
    logs = [each.split if isinstance(each, OnlyBadRecords) else each for each in found if each]
    if unreadable and len(unreadable) == len(logs):
        raise InputError(unreadable[0])
    if not logs and not may_be_empty:
        raise InputError(f"there are no records in {', '.join(list(files)[:3]) or 'the input'}")
    return [piece for whole in _with_one_session_id(logs) for piece in _divide(whole, split_bytes)]


def _recognised(settings: ReadSettings, path: str, size: int) -> Split | OnlyBadRecords | None:
    try:
        return recognise(path, size, settings)
    except OnlyBadRecords as error:
        return error


def _with_one_session_id(logs: list[Split]) -> Iterator[Split]:
    """A column that names sessions in one log of requests does so in all of them."""
    names = (log.inferred.columns.get("dialogue_id") for log in logs if log.shape == "requests")
    name = next(filter(None, names), None)
    for log in logs:
        if name and log.inferred.columns.get("dialogue_id") == "":
            inferred = replace(log.inferred, columns=log.inferred.columns | {"dialogue_id": name})
            log = replace(log, inferred=inferred)
        yield log


def _divide(whole: Split, split_bytes: int) -> list[Split]:
    if whole.size <= split_bytes or is_compressed(whole.path) or whole.sessions_apart:
        return [whole]
    if whole.file_type == "jsonl" and codecs.lookup(whole.settings.encoding).name == "utf-8":
        split_bytes = max(split_bytes, -(-whole.size // MAX_JSON_LINES_SPLITS))
    elif whole.file_type != "parquet":
        return [whole]
    return [
        replace(whole, start=start, size=min(split_bytes, whole.size - start))
        for start in range(0, whole.size, split_bytes)
    ]
