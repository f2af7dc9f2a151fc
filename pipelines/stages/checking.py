"""Before a run goes on: whatever of its earlier work is damaged or missing is to be redone.

It is a stage so that the workers read the parts, and not the launcher.
"""

import logging
from collections.abc import Iterable
from functools import partial
from itertools import chain

import apache_beam as beam

from pipelines import files
from pipelines.run.code import code_version
from pipelines.run.folder import INGEST, MANIFEST, REWRITES, TABLES, RunFolder
from pipelines.run.lifecycle import other_code
from pipelines.run.stored import PartFile
from pipelines.runners.base import Stage
from pipelines.stages.merge_all import MergeAll
from schemas.errors import DamagedPart

_logger = logging.getLogger(__name__)


def check_stage(folder: RunFolder) -> Stage:
    return Stage("check", partial(_written_parts, folder), CheckParts(folder))


class CheckParts(beam.PTransform):
    """Each part in, with whether it is there."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self.folder = folder

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        return (
            parts
            | "Read" >> beam.MapTuple(_if_damaged)
            | MergeAll(_together)
            | "Undo" >> beam.Map(_undo, self.folder)
        )


def _written_parts(folder: RunFolder) -> list[tuple[PartFile, bool]]:
    for name, read in (INGEST, folder.read_counts), (MANIFEST, folder.read_manifest):
        try:
            if folder.has(name):
                read()
        except DamagedPart:
            return [(PartFile(folder.root, ".", name), False)]
    if not (recorded := folder.recorded()):
        return []
    there = {(table, name) for table in TABLES for name in folder.names(table)}
    is_finished = folder.has(MANIFEST)
    parts = ((part, (part.table, part.name) in there) for part in recorded)
    return [
        (p, is_there) for p, is_there in parts if is_there or is_finished or p.table != REWRITES
    ]


def _if_damaged(part: PartFile, is_there: bool) -> tuple[str, list[PartFile]]:
    if not is_there:
        return part.key, [part]
    try:
        part.read()
    except DamagedPart:
        return part.key, [part]
    return part.key, []


def _together(lists: Iterable[list[PartFile]]) -> list[PartFile]:
    return list(chain.from_iterable(lists))


def _undo(damaged: list[PartFile], folder: RunFolder) -> int:
    """The inputs are known to be the same, so ingest makes the same parts again."""
    if not damaged:
        return 0
    first = min(damaged).path
    if folder.read_run()["code"] != code_version():
        raise DamagedPart(f"{first} is damaged or missing; {other_code(folder)}")
    _logger.warning("redoing %d damaged or missing file(s), such as %s", len(damaged), first)
    files.delete([folder.path(MANIFEST)])
    files.delete([part.path for part in damaged if part.table == REWRITES])
    if any(part.table != REWRITES for part in damaged):
        files.delete([folder.path(INGEST)])
    return len(damaged)
