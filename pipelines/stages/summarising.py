"""The summarise stage: a run's folder to its metrics and report.

It reads the parts again rather than follow the model, so that a GPU never waits for it.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import apache_beam as beam

from pipelines import files, summary
from pipelines.run import lifecycle, progress
from pipelines.run.folder import MANIFEST, REJECTED, REWRITES, STATISTICS, SUMMARY, RunFolder
from pipelines.run.series import Series
from pipelines.run.stored import PartFile
from pipelines.run.tally import Tally
from pipelines.runners.base import Stage
from pipelines.stages import chunks
from pipelines.stages.merge_all import MergeAll
from pipelines.summary import SummarySettings
from pipelines.summary.days import day_statistics
from pipelines.summary.llm_usage import llm_statistics
from pipelines.summary.merging import Statistics, without_text
from schemas import Rewrite, arrow
from schemas.errors import AccountingError

_GROUP_TURNS = 20_000


class _Found(NamedTuple):
    """What some of a run's files hold."""

    statistics: Statistics
    statuses: Counter[str]
    rejected: int


def summarise_stage(
    folders: Sequence[RunFolder],
    settings: SummarySettings,
    output: str | None = None,
    statistics_name: str = STATISTICS,
) -> Stage:
    """Finish the one run; or, with `output`, only write there the summary of the runs as one.

    The statistics that `print_summary` takes are left beside the summary, in `statistics_name`.
    """
    pending = partial(_files if output else _pending_files, folders)
    return Stage("summarise", pending, Summarise(folders, settings, output, statistics_name))


class Summarise(beam.PTransform):
    """The files of `rewrites` and `rejected` in."""

    def __init__(
        self,
        folders: Sequence[RunFolder],
        settings: SummarySettings,
        output: str | None,
        statistics_name: str,
    ) -> None:
        super().__init__()
        self.folders, self.settings, self.output = folders, settings, output
        self.statistics_name = statistics_name

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        if len(self.folders) == 1:
            found = parts | "Count" >> beam.Map(_count_part, self.settings)
        else:
            # Statistics are of whole dialogues, and one may lie in several runs.
            groups = sum(Tally.load(folder).turns for folder in self.folders) // _GROUP_TURNS + 1
            found = (
                parts
                | "Read" >> beam.FlatMap(_spread, groups)
                | "JoinDialogues" >> beam.GroupByKey()
                | "Count" >> beam.Map(_count_group, self.settings)
            )
        return (
            found
            | MergeAll(_merge)
            | "Write"
            >> beam.Map(_write, self.folders, self.settings, self.output, self.statistics_name)
        )


def _files(folders: Sequence[RunFolder]) -> list[PartFile]:
    return [part for run in folders for table in (REWRITES, REJECTED) for part in run.parts(table)]


def _pending_files(folders: Sequence[RunFolder]) -> list[PartFile]:
    return [] if all(map(folders[0].has, (MANIFEST, *SUMMARY))) else _files(folders)


def _count_part(part: PartFile, settings: SummarySettings) -> tuple[str, _Found]:
    rewrites, found = _read(part)
    return part.name, _merge([found, _count(rewrites, settings)]) if rewrites else found


def _spread(part: PartFile, groups: int) -> Iterator[tuple[int, Any]]:
    """Chunks and a `_Found`. Told of that union, Beam may seek a schema for it and fail."""
    rewrites, found = _read(part)
    found.statistics.update(day_statistics(part.root, rewrites))
    yield zlib.crc32(part.path.encode()) % groups, found
    yield from chunks.pack(rewrites, groups)


def _count_group(
    grouped: tuple[int, Iterable[Any]], settings: SummarySettings
) -> tuple[str, _Found]:
    group, records = grouped
    rewrites: list[Any] = []
    found = []
    for record in records:
        if isinstance(record, _Found):
            found.append(record)
        else:
            rewrites += chunks.unpack(record)
    return str(group), _merge([*found, _count(rewrites, settings)])


def _read(part: PartFile) -> tuple[list[Rewrite], _Found]:
    """A file's rewrites, and what is counted by the file and not by the dialogue."""
    if part.table == REJECTED:
        rejected = arrow.table_to_rejected(part.read())
        return [], _Found(summary.rejected_statistics(rejected), Counter(), len(rejected))
    rewrites = arrow.table_to_rewrites(part.read())
    return rewrites, _Found(llm_statistics(part, rewrites), Counter(), 0)


def _count(rewrites: list[Rewrite], settings: SummarySettings) -> _Found:
    counted = summary.part_statistics(rewrites, settings)
    statistics = summary.merge_statistics([counted, summary.encoder_statistics(rewrites, settings)])
    progress.advance(len(rewrites))
    return _Found(statistics, Counter(rewrite.status for rewrite in rewrites), 0)


def _merge(many: Iterable[_Found]) -> _Found:
    found = list(many)
    return _Found(
        summary.merge_statistics(each.statistics for each in found),
        sum((each.statuses for each in found), Counter[str]()),
        sum(each.rejected for each in found),
    )


def _write(
    found: _Found,
    folders: Sequence[RunFolder],
    settings: SummarySettings,
    output: str | None,
    statistics_name: str,
) -> int:
    tally, folder = Tally.merge(map(Tally.load, folders)), folders[-1]
    tally.check_rows(found.statuses.total(), folder.path(REWRITES))
    if found.rejected != tally.rejected:
        raise AccountingError(
            f"{tally.rejected} records were rejected, "
            f"but {folder.path(REJECTED)} has {found.rejected} rows"
        )
    series = Series(tuple(folders), tuple(each.read_run() for each in folders))
    runs = {each.root: run for each, run in zip(folders, series.runs, strict=True)}
    run = series.description | {"warnings": tally.warnings, "runs": runs}
    summary.write_summary(found.statistics, output or folder.root, run, settings)
    kept = found.statistics if settings.report_samples else without_text(found.statistics)
    files.write_json(files.join(output or folder.root, statistics_name), kept)
    if output is None:
        statuses = dict(sorted(found.statuses.items()))
        sent = {"llm": found.statistics["llm"]} if "llm" in found.statistics else {}
        lifecycle.finish(tally.manifest() | {"statuses": statuses} | sent, folder)
    return tally.turns
