"""The ingest stage: logs to parts of whole dialogues in `turns`, and the rest to `rejected`."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import starmap
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics

from pipelines import files
from pipelines.readers.reading import ReadCounts, read_split, worded
from pipelines.readers.split import Split
from pipelines.run import progress
from pipelines.run.fingerprints import InputFile
from pipelines.run.folder import (
    EARLIER,
    INGEST,
    LINKS,
    REJECTED,
    REPEATS,
    REWRITES,
    TURNS,
    RunFolder,
)
from pipelines.run.parts import FIRST_PART, part_name
from pipelines.run.stored import PartFile
from pipelines.run.tally import Tally
from pipelines.runners.base import Stage
from pipelines.stages import chunks
from pipelines.stages.continuing import LogKinds
from pipelines.stages.grouping import EarlierPart, Grouper, write_rejected
from pipelines.stages.logs import Logs
from pipelines.stages.merge_all import MergeAll
from schemas import Rejected, Turn, arrow

# A reader holds this many characters before it passes them on; a row weighs some more.
_HELD_CHARACTERS = 16 * 2**20
_ROW_WEIGHT = 400
_TABLES = (TURNS, REJECTED, EARLIER, LINKS, REPEATS)
_logger = logging.getLogger(__name__)

Source = tuple[int, Split, InputFile]


def ingest_stage(
    folder: RunFolder, logs: Logs, part_size: int, sample: float | None = None
) -> Stage:
    by_path = {file.path: file for file in logs.files}
    sources = [(number, split, by_path[split.path]) for number, split in enumerate(logs.splits)]
    groups = chunks.count_groups(logs.splits)
    grouper = Grouper(folder, groups, part_size, LogKinds.of(logs.splits), sample, logs.is_redacted)
    earlier = logs.earlier.folders if logs.earlier else ()
    pending = partial(_pending_sources, folder, sources, earlier)
    return Stage("ingest", pending, Ingest(grouper, goes_on=bool(earlier)))


class Ingest(beam.PTransform):
    """Numbered splits and earlier runs' parts in. Counts travel beside the turns, as records."""

    def __init__(self, grouper: Grouper, *, goes_on: bool) -> None:
        super().__init__()
        self.grouper, self.goes_on = grouper, goes_on

    def expand(self, sources: beam.PCollection) -> beam.PCollection:
        grouper = self.grouper
        groups = (
            sources
            | "Read" >> beam.FlatMap(_read, grouper.folder, grouper.groups)
            | "GroupDialogues" >> beam.GroupByKey()
        )
        if self.goes_on:
            groups = (
                groups
                | "Link" >> beam.FlatMap(grouper.regroup)
                | "JoinEarlier" >> beam.GroupByKey()
            )
        return (
            groups
            | "WriteParts" >> beam.Map(grouper.write if self.goes_on else grouper.link_and_write)
            | MergeAll(Tally.merge)
            | "SaveTally" >> beam.Map(_save, grouper.folder, self.goes_on)
        )


def _pending_sources(
    folder: RunFolder, sources: list[Source], earlier: Sequence[RunFolder]
) -> list[Source | EarlierPart | Tally]:
    if folder.has(INGEST):
        return []
    if not sources:
        return [Tally()]  # No file is new, and the run is written all the same.
    # They are said again at the end, which may be hours away.
    for warning in worded(*(split.warnings for _, split, _ in sources)):
        _logger.warning("%s", warning)
    parts = (part for run in earlier for table in (LINKS, REWRITES) for part in run.parts(table))
    return [*sources, *starmap(EarlierPart, enumerate(parts))]


def _read(
    source: Source | EarlierPart | Tally, folder: RunFolder, groups: int
) -> Iterator[tuple[int, Any]]:
    if isinstance(source, Tally):
        yield 0, source
    elif not isinstance(source, EarlierPart):
        yield from _read_log(source, folder, groups)
    elif source.file.table == LINKS:
        yield from source.spread(groups)
    else:
        yield source.number % groups, source  # its rows join in at the second shuffle


def _read_log(source: Source, folder: RunFolder, groups: int) -> Iterator[tuple[int, Any]]:
    number, split, log = source
    counts, tally = ReadCounts(), Tally()
    with log.unchanged():
        for serial, (turns, rejected) in enumerate(_batches(read_split(split, counts)), 1):
            if rejected:
                write_rejected(rejected, folder, part_name(number, serial), tally)
            yield from chunks.pack(turns, groups)
            progress.advance(len(turns))
    Metrics.counter("cgm", "records_read").inc(counts.records)
    tally.read, tally.accepted, tally.empty = counts.records, counts.accepted, counts.empty
    tally.turns_read, tally.warnings = counts.turns, counts.warnings
    yield number % groups, tally


def _batches(items: Iterable[Turn | Rejected]) -> Iterator[tuple[list[Turn], list[Rejected]]]:
    turns: list[Turn] = []
    rejected: list[Rejected] = []
    held = 0
    for item in items:
        if isinstance(item, Turn):
            turns.append(item)
            held += _ROW_WEIGHT + len(item.text) + len(item.extra or "")
        else:
            rejected.append(item)
            held += _ROW_WEIGHT + len(item.raw)
        if held >= _HELD_CHARACTERS:
            yield turns, rejected
            turns, rejected, held = [], [], 0
    yield turns, rejected


def _save(merged: Tally, folder: RunFolder, goes_on: bool) -> int:
    tally = Tally.merge([merged])  # Beam forbids changing an element
    # A folder with no file in it would have no columns, and on an object store would not exist.
    if not tally.rejected:
        write_rejected([], folder, FIRST_PART, tally)
    # A day with nothing new is a run too, so that the next day can go on from it.
    if goes_on and not tally.parts:
        tally.files |= PartFile(folder.root, TURNS, FIRST_PART).write(arrow.turns_to_table([]))
        tally.parts[FIRST_PART] = 0
    # The empty part that the run began with, and what an attempt on a changing log left.
    written = (f"{table}/{name}" for table in _TABLES for name in folder.names(table))
    if tally.parts:
        files.delete([folder.path(key) for key in written if key not in tally.files])
    tally.save(folder)
    return tally.turns
