"""The rewrite stage: each part of `turns` becomes the part of `rewrites` with its name."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import apache_beam as beam

from pipelines import files
from pipelines.readers.order import by_id
from pipelines.run.code import code_version
from pipelines.run.folder import EARLIER, REWRITES, TURNS, RunFolder
from pipelines.run.llm_replies import PartLedger, shares_of, usage_of
from pipelines.run.parts import Part
from pipelines.run.stored import PartFile
from pipelines.run.tally import Tally
from pipelines.runners.base import Stage
from pipelines.stages.settings import JobSettings
from pipelines.transforms.inference import RunRewriter
from schemas import Rewrite, arrow
from schemas.errors import InputError, ModelError
from schemas.settings import RewriteSettings


class Task(NamedTuple):
    turns: PartFile
    rewrites: PartFile
    earlier: PartFile | None
    ledger: Callable[[], PartLedger] | None


def rewrite_stage(
    folder: RunFolder, rewriter: RunRewriter, job: JobSettings, hints: Mapping[str, str]
) -> Stage:
    # The hints cover the read and the write too: a runner would shuffle between unlike steps.
    transform = RewriteParts(rewriter, job.max_failed).with_resource_hints(**hints)
    pending = partial(_pending_parts, folder, job.max_rejected, rewriter.settings)
    return Stage("rewrite", pending, transform, partial(_turns_done, folder))


class RewriteParts(beam.PTransform):
    """Tasks in, and names of parts out. A part is on disk before the next one is begun."""

    def __init__(self, rewriter: RunRewriter, max_failed: float) -> None:
        super().__init__()
        self.rewriter, self.max_failed = rewriter, max_failed

    def expand(self, tasks: beam.PCollection) -> beam.PCollection:
        return (
            tasks
            | "ReadPart" >> beam.FlatMap(_read_part, code_version())
            | self.rewriter
            | "WritePart" >> beam.Map(_write_part, self.max_failed)
        )


def _read_part(task: Task, code: str) -> Iterator[list[Part]]:
    if code != code_version():
        raise InputError(f"a worker has cgm {code_version()}, and the launcher has cgm {code}")
    # A retried bundle may have written some of its parts already.
    if not files.exists(task.rewrites.path):
        by_dialogue = groupby(arrow.table_to_turns(task.turns.read()), attrgetter("dialogue_id"))
        earlier = by_id(arrow.table_to_rewrites(task.earlier.read())) if task.earlier else None
        yield [Part(task.rewrites, [list(turns) for _, turns in by_dialogue], earlier, task.ledger)]


def _write_part(done: tuple[PartFile, list[Rewrite]], max_failed: float) -> str:
    part, rewrites = done
    _check_failures(part, rewrites, max_failed)
    part.write(arrow.rewrites_to_table(rewrites))
    return part.name


def _check_failures(part: PartFile, rewrites: list[Rewrite], max_failed: float) -> None:
    """One failure is its turn's. Turns that the gate settled say nothing of the generator."""
    reasons = Counter(turn.reason for turn in rewrites if turn.status == "failed")
    if (failed := reasons.total()) <= 1:
        return
    generated = sum(turn.confidence is not None for turn in rewrites)
    tried = failed + generated + usage_of(part).get("replaced", 0)
    if failed / tried > max_failed:
        reason = " ".join(str(reasons.most_common(1)[0][0]).split())
        raise ModelError(
            f"the model failed on {failed:,} of the {tried:,} turns that it tried in {part.name}, "
            f"more than --max-failed {max_failed:g} allows: {reason}"
        )


def _pending_parts(folder: RunFolder, max_rejected: float, settings: RewriteSettings) -> list[Task]:
    tally = Tally.load(folder)
    tally.check_usable(folder, max_rejected)
    parts = {(part.table, part.name): part for part in folder.recorded()}
    names = sorted(tally.parts.keys() - folder.names(REWRITES))
    caps = shares_of(settings.llm_max_turns, tally.parts) if settings.llm else {}
    ledgers = {name: partial(PartLedger, parts[REWRITES, name], caps[name]) for name in caps}
    return [
        Task(
            parts[TURNS, name], parts[REWRITES, name], parts.get((EARLIER, name)), ledgers.get(name)
        )
        for name in names
    ]


def _turns_done(folder: RunFolder) -> tuple[int, int]:
    tally = Tally.load(folder)
    return sum(tally.parts.get(name, 0) for name in folder.names(REWRITES)), tally.turns
