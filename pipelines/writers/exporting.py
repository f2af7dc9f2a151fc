"""From finished runs to one file."""

import bz2
import gzip
import lzma
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import PurePosixPath
from typing import Literal

import pyarrow as pa
from pydantic import Field

from pipelines import files
from pipelines.readers.redacting import withheld
from pipelines.report.wording import many
from pipelines.run.folder import RunFolder
from pipelines.run.series import Series, open_runs
from pipelines.writers import originals, sources, views
from pipelines.writers.filetypes import SPREADSHEETS, WRITERS
from pipelines.writers.index import Index
from pipelines.writers.items import Item, Style
from pipelines.writers.pairs.pairing import Pairs
from pipelines.writers.pairs.selection import Cause
from pipelines.writers.protection import check_free
from pipelines.writers.records_as_written import is_json
from schemas.errors import InputError
from schemas.settings import Settings

View = Literal["original", "openai", "turns", "pairs"]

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
        description="the logs' own records, OpenAI messages, a row for each user turn, or "
        "stand-alone questions with their answers; by default original, "
        "but turns from JSON dialogues to a spreadsheet and from a run with --redact",
    )
    replace: bool = Field(False, description="put each rewrite in its text's place, not beside it")
    exact: bool = Field(
        False,
        description="CSV for a program: no apostrophe before a cell that a spreadsheet would run",
    )
    min_confidence: float = Field(
        0.8, ge=0, le=1, description="for --as pairs: leave out a rewrite that is less sure"
    )
    max_need: float = Field(
        0.4, ge=0, le=1, description="for --as pairs: leave out an unchanged turn of higher need"
    )


@dataclass
class Exported:
    path: str
    view: View
    records: int = 0
    left_out: dict[Cause, int] = field(default_factory=dict)  # user turns that made no pair
    warnings: list[str] = field(default_factory=list)


def export_runs(inputs: Sequence[str], output: str, settings: ExportSettings) -> Exported:
    if files.extension(output) not in WRITERS:
        raise InputError(f"--output {output} must end in one of {', '.join(WRITERS)}")
    series, path = open_runs(inputs), files.absolute(output)
    folders = sources.runs_that_read_logs(series)
    rejected_path = f"{path}.rejected.jsonl"
    check_free([path, rejected_path], folders)
    unread = sources.rejected_in(folders)
    if any(folder.read_run()["settings"].get("redact") for folder in folders):
        # The run may have read the turns of an ingest that was not redacted.
        settings, unread = _without_logs(settings), map(withheld, unread)
    exported = _write_view(series, folders, path, settings)
    exported.warnings += _not_covered(series, folders)
    rejected = (Item(asdict(record)) for record in unread)
    if first := next(rejected, None):
        records = many(_write(chain([first], rejected), Style(), rejected_path), "record")
        exported.warnings.append(f"the run could not read {records}; see {rejected_path}")
    elif files.exists(rejected_path):
        files.delete([rejected_path])  # An earlier export's.
    return exported


def _without_logs(settings: ExportSettings) -> ExportSettings:
    if settings.view == "original":
        raise InputError(
            "the logs' own records still hold all that --redact took out; "
            "export with --as turns, openai or pairs"
        )
    return settings.model_copy(update={"view": settings.view or "turns"})


def _write_view(
    series: Series, folders: list[RunFolder], path: str, settings: ExportSettings
) -> Exported:
    view, style = settings.view or "original", Style(is_exact=settings.exact)
    logs = sources.logs_of(folders) if view == "original" else []
    are_nested = any(originals.holds_dialogues(log) and is_json(log) for log in logs)
    if not settings.view and are_nested and files.extension(path) in SPREADSHEETS:
        view = "turns"
    if view == "turns":
        items = views.user_turns(series.rewrites(), settings.replace)
        return Exported(path, view, _write(items, replace(style, types=views.TURN_TYPES), path))
    if view == "openai":
        items = views.openai_dialogues(series.rewrites(), settings.replace)
        return Exported(path, view, _write(items, style, path))
    if view == "pairs":
        pairs = Pairs(settings.min_confidence, settings.max_need, is_bare=settings.replace)
        count = _write(pairs.items(series.rewrites()), style, path)
        return Exported(path, view, count, dict(pairs.left_out.most_common()))
    if not logs or any(log.shape == "ingested" for log in logs):
        raise InputError("the run's logs are not known; export with --as openai or --as turns")
    style = replace(sources.style_of(logs), is_exact=settings.exact)
    with closing(sources.index_of(series, folders)) as index:
        items = (item for log in logs for item in originals.items_of(log, index, settings.replace))
        count = _write(items, style, path)
        return Exported(path, view, count, warnings=list(_not_matched(index)))


def _not_matched(index: Index) -> Iterator[str]:
    if index.uncovered:
        yield (
            f"not covered: {many(index.uncovered, 'user turn')} of the logs, "
            "which no named run has, left as typed"
        )
    if unplaced := index.unplaced:
        yield (
            f"the export lacks {many(unplaced, 'turn')}, since a log was replaced or no longer "
            "reads as it did; --as turns has every one"
        )


def _not_covered(series: Series, folders: list[RunFolder]) -> Iterator[str]:
    for folder in folders:
        share = folder.read_run()["settings"].get("sample")
        if share and (left := folder.read_manifest().get("unsampled_turns")):
            yield f"{folder.root} took --sample {share:g}, and did not cover {many(left, 'turn')}"
    named = {run["id"] for run in series.runs}
    earlier = {each["id"]: each["path"] for run in series.runs for each in run["after"]}
    if unnamed := [path for run_id, path in earlier.items() if run_id not in named]:
        yield (
            f"the export does not cover {many(len(unnamed), 'earlier run')}, the last in "
            f"{unnamed[-1]}; for their rewrites, name each with --input"
        )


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
