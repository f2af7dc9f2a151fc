"""From finished runs to one file."""

import bz2
import gzip
import lzma
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import PurePosixPath
from typing import Literal

import pyarrow as pa
from pydantic import Field

from pipelines import files
from pipelines.run.folder import OWN_FILES, TABLES, RunFolder
from pipelines.run.series import Series, open_runs
from pipelines.writers import originals, sources, views
from pipelines.writers.filetypes import SPREADSHEETS, WRITERS
from pipelines.writers.index import Index
from pipelines.writers.items import Item, Style
from schemas.errors import InputError
from schemas.settings import Settings

View = Literal["original", "openai", "turns"]

_BLOCK_BYTES = 16 * 2**20
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


class ExportSettings(Settings):
    view: View | None = Field(
        None,
        alias="as",
        description="the logs' own records, OpenAI messages, or a row for each user turn; "
        "by default original, but turns from JSON dialogues to a spreadsheet",
    )
    replace: bool = Field(False, description="put each rewrite in its text's place, not beside it")


@dataclass
class Exported:
    path: str
    view: View
    records: int = 0
    unplaced: int = 0  # turns whose text was not found in its record
    rejected: int = 0
    rejected_path: str = ""


def export_runs(inputs: Sequence[str], output: str, settings: ExportSettings) -> Exported:
    if files.extension(output) not in WRITERS:
        raise InputError(f"--output {output} must end in one of {', '.join(WRITERS)}")
    series, path = open_runs(inputs), files.absolute(output)
    folders = sources.runs_that_read_logs(series)
    rejected_path = f"{path}.rejected.jsonl"
    _check_free([path, rejected_path], folders)
    exported = _write_view(series, folders, path, settings)
    rejected = (Item(asdict(record)) for record in sources.rejected_in(folders))
    if first := next(rejected, None):
        exported.rejected = _write(chain([first], rejected), Style(), rejected_path)
        exported.rejected_path = rejected_path
    elif files.exists(rejected_path):
        files.delete([rejected_path])  # An earlier export's.
    return exported


def _write_view(
    series: Series, folders: list[RunFolder], path: str, settings: ExportSettings
) -> Exported:
    view, replace = settings.view or "original", settings.replace
    logs = sources.logs_of(folders) if view == "original" else []
    are_nested = any(originals.holds_dialogues(log) and originals.is_json(log) for log in logs)
    if not settings.view and are_nested and files.extension(path) in SPREADSHEETS:
        view = "turns"
    if view == "turns":
        items = views.user_turns(series.rewrites(), replace)
        return Exported(path, view, _write(items, Style(types=views.TURN_TYPES), path))
    if view == "openai":
        items = views.openai_dialogues(series.rewrites(), replace)
        return Exported(path, view, _write(items, Style(), path))
    if not logs or any(log.shape == "ingested" for log in logs):
        raise InputError("the run's logs are not known; export with --as openai or --as turns")
    with closing(Index(series.rewrites(), sources.rejected_in(folders))) as index:
        items = (item for log in logs for item in originals.items_of(log, index, replace))
        return Exported(path, view, _write(items, sources.style_of(logs), path), index.unplaced)


def _check_free(paths: list[str], folders: list[RunFolder]) -> None:
    for folder in folders:
        read = {file["path"] for file in folder.read_run()["inputs"]}
        read |= {files.absolute(path) for path in read}
        for path in paths:
            name = path.removeprefix(folder.path(""))
            if path in read:
                raise InputError(f"{path} is a log that the run read: give another --output")
            if name in OWN_FILES or name.partition("/")[0] in TABLES:
                raise InputError(f"{path} would spoil the run: give another --output")


def _write(items: Iterable[Item], style: Style, path: str) -> int:
    """Through a temporary file, since some writers seek and a store's stream cannot."""
    count = 0

    def counted() -> Iterator[Item]:
        nonlocal count
        for item in items:
            count += item.is_readable
            yield item

    compress = _COMPRESSORS.get(PurePosixPath(path).suffix.lower(), bytes)
    with tempfile.TemporaryFile() as whole:
        WRITERS[files.extension(path)](counted(), style, whole)
        whole.seek(0)
        with files.create(path) as file:
            while block := whole.read(_BLOCK_BYTES):
                file.write(compress(block))
    return count
