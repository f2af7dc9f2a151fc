"""The first stage: logs to parts of whole dialogues in `turns`, and the rest to `rejected`."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics

from pipelines import files
from pipelines.readers.dialogues import assemble, count_duplicates, reject_if_too_long
from pipelines.readers.linking.link import link
from pipelines.readers.reading import ReadCounts, read_split, worded
from pipelines.readers.split import Split
from pipelines.run import progress
from pipelines.run.fingerprints import InputFile
from pipelines.run.folder import INGEST, REJECTED, TURNS, RunFolder
from pipelines.run.parts import FIRST_PART, part_name
from pipelines.run.stored import PartFile
from pipelines.run.tally import Tally
from pipelines.runners.base import Stage
from pipelines.stages import chunks
from pipelines.stages.merge_all import MergeAll
from schemas import Rejected, Turn, arrow

# A reader holds this many characters before it passes them on; a row weighs some more.
_HELD_CHARACTERS = 16 * 2**20
_ROW_WEIGHT = 400
_logger = logging.getLogger(__name__)

Source = tuple[int, Split, InputFile]


def ingest_stage(
    folder: RunFolder, splits: Sequence[Split], logs: Sequence[InputFile], part_size: int
) -> Stage:
    by_path = {log.path: log for log in logs}
    sources = [(number, split, by_path[split.path]) for number, split in enumerate(splits)]
    transform = Ingest(folder, chunks.count_groups(splits), part_size)
    return Stage("ingest", partial(_pending_sources, folder, sources), transform)


class Ingest(beam.PTransform):
    """Numbered splits in. Counts travel beside the turns, as ordinary records."""

    def __init__(self, folder: RunFolder, groups: int, part_size: int) -> None:
        super().__init__()
        self.folder, self.groups, self.part_size = folder, groups, part_size

    def expand(self, splits: beam.PCollection) -> beam.PCollection:
        return (
            splits
            | "Read" >> beam.FlatMap(_read, self.folder, self.groups)
            | "GroupDialogues" >> beam.GroupByKey()
            | "WriteParts" >> beam.Map(_write_group, self.folder, self.part_size)
            | MergeAll(Tally.merge)
            | "SaveTally" >> beam.Map(_save, self.folder)
        )


def _pending_sources(folder: RunFolder, sources: list[Source]) -> list[Source]:
    if folder.has(INGEST):
        return []
    # They are said again at the end, which may be hours away.
    for warning in worded(*(split.warnings for _, split, _ in sources)):
        _logger.warning("%s", warning)
    return sources


def _read(source: Source, folder: RunFolder, groups: int) -> Iterator[tuple[int, Any]]:
    number, split, log = source
    counts, tally = ReadCounts(), Tally()
    with log.unchanged():
        for serial, (turns, rejected) in enumerate(_batches(read_split(split, counts)), 1):
            if rejected:
                _write_rejected(rejected, folder, part_name(number, serial), tally)
            yield from chunks.pack(turns, groups)
            progress.advance(len(turns))
    Metrics.counter("cgm", "records_read").inc(counts.records)
    tally.read, tally.accepted, tally.turns = counts.records, counts.accepted, counts.turns
    tally.warnings = counts.warnings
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


def _write_group(
    grouped: tuple[int, Iterable[Any]], folder: RunFolder, part_size: int
) -> tuple[str, Tally]:
    group, records = grouped
    turns, tallies = [], []
    for record in records:
        if isinstance(record, Tally):
            tallies.append(record)
        else:
            turns += chunks.unpack(record)
    tally, kept = Tally.merge(tallies), []
    linked, rejected = link(turns)
    tally.turns += len(linked) - len(turns)
    for dialogue in assemble(linked):
        if rejections := reject_if_too_long(dialogue):
            rejected += rejections
            tally.turns -= len(dialogue)
        else:
            kept.append(dialogue)
            tally.dialogues += 1
            tally.duplicates += count_duplicates(dialogue)
    if rejected:
        tally.accepted -= len(rejected)
        # A split numbers its files from 1, which leaves 0 to the group.
        _write_rejected(rejected, folder, part_name(group, 0), tally)
    for number, part in enumerate(_parts(kept, part_size)):
        name = part_name(group, number)
        tally.files |= PartFile(folder.root, TURNS, name).write(arrow.turns_to_table(part))
        tally.parts[name] = len(part)
    return str(group), tally


def _parts(dialogues: Iterable[list[Turn]], size: int) -> Iterator[list[Turn]]:
    """At most `size` turns each, unless one dialogue has more."""
    part: list[Turn] = []
    for dialogue in dialogues:
        if part and len(part) + len(dialogue) > size:
            yield part
            part = []
        part += dialogue
    if part:
        yield part


def _write_rejected(
    rejected: Sequence[Rejected], folder: RunFolder, name: str, tally: Tally
) -> None:
    tally.files |= PartFile(folder.root, REJECTED, name).write(arrow.rejected_to_table(rejected))
    tally.rejected += len(rejected)
    Metrics.counter("cgm", "records_rejected").inc(len(rejected))


def _save(merged: Tally, folder: RunFolder) -> int:
    tally = Tally.merge([merged])  # Beam forbids changing an element
    # A folder with no file in it would have no columns, and on an object store would not exist.
    if not tally.rejected:
        _write_rejected([], folder, FIRST_PART, tally)
    # The empty part that the run began with, and what an attempt on a changing log left.
    written = (f"{table}/{name}" for table in (TURNS, REJECTED) for name in folder.names(table))
    if tally.parts:
        files.delete([folder.path(key) for key in written if key not in tally.files])
    tally.save(folder)
    return tally.turns
