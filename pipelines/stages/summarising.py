"""The last stage: a run's folder to its metrics and report.

It reads the parts again rather than follow the model, so that a GPU never waits for it.
"""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import apache_beam as beam

from pipelines import files, summary
from pipelines.run import lifecycle, progress
from pipelines.run.folder import MANIFEST, REJECTED, REWRITES, STATISTICS, SUMMARY, RunFolder
from pipelines.run.stored import PartFile
from pipelines.run.tally import Tally
from pipelines.runners.base import Stage
from pipelines.stages.merge_all import MergeAll
from pipelines.summary import SummarySettings
from pipelines.summary.llm_usage import llm_statistics
from pipelines.summary.merging import Statistics, without_text
from schemas import arrow
from schemas.errors import AccountingError


class _Found(NamedTuple):
    """What some of a run's files hold."""

    statistics: Statistics
    statuses: Counter[str]
    rejected: int


def summarise_stage(
    folder: RunFolder,
    settings: SummarySettings,
    output: str | None = None,
    statistics_name: str = STATISTICS,
) -> Stage:
    """Finish the run in `folder`; or, with `output`, only write its summary there.

    The statistics that `print_summary` takes are left beside the summary, in `statistics_name`.
    """
    pending = partial(_files if output else _pending_files, folder)
    return Stage("summarise", pending, Summarise(folder, settings, output, statistics_name))


class Summarise(beam.PTransform):
    """The files of `rewrites` and `rejected` in."""

    def __init__(
        self, folder: RunFolder, settings: SummarySettings, output: str | None, statistics_name: str
    ) -> None:
        super().__init__()
        self.folder, self.settings, self.output = folder, settings, output
        self.statistics_name = statistics_name

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        return (
            parts
            | "Count" >> beam.Map(_count, self.settings)
            | MergeAll(_merge)
            | "Write"
            >> beam.Map(_write, self.folder, self.settings, self.output, self.statistics_name)
        )


def _files(folder: RunFolder) -> list[PartFile]:
    return folder.parts(REWRITES) + folder.parts(REJECTED)


def _pending_files(folder: RunFolder) -> list[PartFile]:
    return [] if all(map(folder.has, (MANIFEST, *SUMMARY))) else _files(folder)


def _count(part: PartFile, settings: SummarySettings) -> tuple[str, _Found]:
    if part.table == REJECTED:
        rejected = arrow.table_to_rejected(part.read())
        return part.name, _Found(summary.rejected_statistics(rejected), Counter(), len(rejected))
    rewrites = arrow.table_to_rewrites(part.read())
    statistics = summary.merge_statistics(
        [
            summary.part_statistics(rewrites, settings),
            summary.encoder_statistics(rewrites, settings),
            llm_statistics(part, rewrites),
        ]
    )
    progress.advance(len(rewrites))
    return part.name, _Found(statistics, Counter(rewrite.status for rewrite in rewrites), 0)


def _merge(many: Iterable[_Found]) -> _Found:
    found = list(many)
    return _Found(
        summary.merge_statistics(each.statistics for each in found),
        sum((each.statuses for each in found), Counter[str]()),
        sum(each.rejected for each in found),
    )


def _write(
    found: _Found,
    folder: RunFolder,
    settings: SummarySettings,
    output: str | None,
    statistics_name: str,
) -> int:
    tally = Tally.load(folder)
    tally.check_rows(found.statuses.total(), folder.path(REWRITES))
    if found.rejected != tally.rejected:
        raise AccountingError(
            f"{tally.rejected} records were rejected, "
            f"but {folder.path(REJECTED)} has {found.rejected} rows"
        )
    run = folder.read_run() | {"warnings": tally.warnings}
    summary.write_summary(found.statistics, output or folder.root, run, settings)
    kept = found.statistics if settings.report_samples else without_text(found.statistics)
    files.write_json(files.join(output or folder.root, statistics_name), kept)
    if output is None:
        statuses = dict(sorted(found.statuses.items()))
        sent = {"llm": found.statistics["llm"]} if "llm" in found.statistics else {}
        lifecycle.finish(tally.manifest() | {"statuses": statuses} | sent, folder)
    return tally.turns
