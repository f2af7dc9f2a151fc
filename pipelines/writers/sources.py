"""The logs that a run read, to be read again in the same way."""

import codecs
import sys
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines import files
from pipelines.readers import ReadSettings
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.product import Product
from pipelines.readers.products import PRODUCTS
from pipelines.readers.split import Split
from pipelines.run.fingerprints import look_at
from pipelines.run.folder import REJECTED, REPEATS, REWRITES, TURNS, RunFolder
from pipelines.run.parts import PART_NAME
from pipelines.run.series import Series
from pipelines.writers.index import Index, Run
from pipelines.writers.items import Style
from pipelines.writers.older_runs import TextIndex
from schemas import Rejected, Rewrite, arrow
from schemas.errors import InputError
from schemas.records import Repeat

_REMEDY = "put it back, or export without it: --as openai or --as turns"
_BLOCK_BYTES = 2**16


def runs_that_read_logs(series: Series) -> list[RunFolder]:
    """The runs themselves, and those whose `turns` they took as input."""
    return _with_sources(list(series.folders))


def _with_sources(folders: list[RunFolder]) -> list[RunFolder]:
    for folder in folders:
        for file in folder.read_run()["inputs"]:
            if (earlier := run_holding(file["path"])) and earlier not in folders:
                folders.append(earlier)
    return folders


def rejected_in(folders: list[RunFolder]) -> Iterator[Rejected]:
    for folder in folders:
        for part in folder.parts(REJECTED):
            yield from folder.read_rejected(part)


def logs_of(folders: list[RunFolder]) -> list[Split]:
    """Whole files. One that grew from day to day is as the last run saw it."""
    readers: dict[str, tuple[dict[str, Any], int]] = {}
    runs = [folder.read_run() for folder in folders]
    for number, run in enumerate(runs):
        for file in run["inputs"]:
            if not run_holding(file["path"]):
                readers[file["path"]] = file, number
    logs: list[Split] = []
    for number, run in enumerate(runs):
        own = [file for file, reader in readers.values() if reader == number]
        for file in own:
            _check_unchanged(file)
        chosen = {k: v for k, v in run["settings"].items() if k in ReadSettings.model_fields}
        if "formats" in run:
            formats = {path: each for each in run["formats"] for path in each["paths"]}
            logs += (_as_read(file, formats[file["path"]], chosen) for file in own)
        elif own:
            logs += plan_reading(
                [file["path"] for file in own], ReadSettings(**chosen), sys.maxsize
            )
    return logs


def _as_read(file: dict[str, Any], found: dict[str, Any], settings: dict[str, Any]) -> Split:
    return Split(
        path=file["path"],
        file_size=file["bytes"],
        size=file["bytes"],
        file_type=found["file_type"],
        shape=found["shape"],
        settings=ReadSettings(**settings | {"column": found["column"]}),
        product=next((each for each in PRODUCTS if each.title == found["product"]), Product()),
    )


def index_of(series: Series, folders: list[RunFolder]) -> Index:
    """`folders` are those that read the logs."""
    if not all("formats" in folder.read_run() for folder in folders):
        return TextIndex(series.rewrites(), rejected_in(folders))
    runs = [Run(_rows_in(folder), _repeats_in(folder)) for folder in series.folders]
    return Index(runs, rejected_in(folders))


def _rows_in(folder: RunFolder) -> Iterator[list[Rewrite]]:
    return map(folder.read_rewrites, folder.parts(REWRITES))


def _repeats_in(folder: RunFolder) -> Iterator[Repeat]:
    """With those of the runs whose `turns` it took as input."""
    for each in _with_sources([folder]):
        for part in each.parts(REPEATS):
            yield from arrow.table_to_repeats(part.read())


def style_of(logs: list[Split]) -> Style:
    types: dict[str, set[pa.DataType]] = {}
    for log in logs:
        if log.file_type == "parquet":
            with files.open_bytes(log.path, _BLOCK_BYTES) as stream:
                for column in pq.read_schema(stream):
                    types.setdefault(column.name, set()).add(column.type)
    first = logs[0]
    with files.open_bytes(first.path, _BLOCK_BYTES) as stream:
        start = stream.read(1024)
    encoding = first.settings.encoding
    # Without the mark, Excel takes UTF-8 for the local code page.
    is_from_excel = first.file_type == "xlsx" or codecs.lookup(encoding).name != "utf-8"
    return Style(
        has_byte_order_mark=is_from_excel or start.startswith(codecs.BOM_UTF8),
        is_one_object=start.decode(encoding, "ignore").lstrip("\ufeff \t\r\n").startswith("{"),
        types={name: kinds.pop() for name, kinds in types.items() if len(kinds) == 1},
    )


def run_holding(path: str) -> RunFolder | None:
    root, _, name = path.rpartition(f"/{TURNS}/")
    folder = RunFolder(root)
    return folder if root and PART_NAME.fullmatch(name) and folder.holds_a_run() else None


def _check_unchanged(file: dict[str, Any]) -> None:
    path, then = file["path"], file["fingerprint"]
    if not files.exists(path):
        raise InputError(f"the run read {path}, which is gone; {_REMEDY}")
    size = files.size(path)
    # A copy of a large file has another time. Its turns are still compared, one by one.
    is_same = size == file["bytes"] and (
        then.startswith("modified:") or look_at({path: size})[0].fingerprint == then
    )
    if not is_same:
        raise InputError(f"{path} has changed since the run read it; {_REMEDY}")
