"""The second stage: each part of `turns` becomes the part of `rewrites` with its name."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby
from operator import attrgetter

import apache_beam as beam

from pipelines import files
from pipelines.run.folder import REWRITES, RunFolder
from pipelines.run.parts import Part
from pipelines.run.tally import Tally
from pipelines.runners.base import Stage
from pipelines.transforms.inference import RunRewriter
from schemas import Rewrite, arrow


def rewrite_stage(
    folder: RunFolder, rewriter: RunRewriter, max_rejected: float, hints: Mapping[str, str]
) -> Stage:
    # The hints cover the read and the write too: a runner would shuffle between unlike steps.
    transform = RewriteParts(folder, rewriter).with_resource_hints(**hints)
    pending = partial(_pending_parts, folder, max_rejected)
    return Stage("rewrite", pending, transform, partial(_turns_done, folder))


class RewriteParts(beam.PTransform):
    """Names of parts in and out. A part is on disk before the next one is begun."""

    def __init__(self, folder: RunFolder, rewriter: RunRewriter) -> None:
        super().__init__()
        self.folder, self.rewriter = folder, rewriter

    def expand(self, names: beam.PCollection) -> beam.PCollection:
        return (
            names
            | "ReadPart" >> beam.FlatMap(_read_part, self.folder)
            | self.rewriter
            | "WritePart" >> beam.Map(_write_part, self.folder)
        )


def _read_part(name: str, folder: RunFolder) -> Iterator[list[Part]]:
    # A retried bundle may have written some of its parts already.
    if not folder.has(REWRITES, name):
        by_dialogue = groupby(folder.read_turns(name), attrgetter("dialogue_id"))
        yield [(name, [list(turns) for _, turns in by_dialogue])]


def _write_part(part: tuple[str, list[Rewrite]], folder: RunFolder) -> str:
    name, rewrites = part
    files.write_parquet(folder.path(REWRITES, name), arrow.rewrites_to_table(rewrites))
    return name


def _pending_parts(folder: RunFolder, max_rejected: float) -> list[str]:
    tally = Tally.load(folder)
    tally.check_usable(folder, max_rejected)
    return sorted(tally.parts.keys() - folder.parts(REWRITES))


def _turns_done(folder: RunFolder) -> tuple[int, int]:
    tally = Tally.load(folder)
    return sum(tally.parts.get(name, 0) for name in folder.parts(REWRITES)), tally.turns
