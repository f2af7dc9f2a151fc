"""The two jobs, from settings to a finished folder. The commands only parse and print."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import apache_beam as beam
from pydantic import Field

from pipelines import files
from pipelines.readers import ReadSettings
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.split import Split
from pipelines.run.fingerprints import describe_inputs
from pipelines.run.folder import MANIFEST, RunFolder
from pipelines.run.parts import CPU_PART_TURNS, GPU_PART_TURNS
from pipelines.run.tally import Tally
from pipelines.runners import Runner
from pipelines.runners.base import Stage
from pipelines.stages.ingesting import ingest_stage
from pipelines.stages.rewriting import rewrite_stage
from pipelines.stages.summarising import summarise_stage
from pipelines.summary import SummarySettings, check_encoders
from pipelines.transforms.inference import RunRewriter
from pipelines.transforms.pinned_checkpoint import PinnedCheckpoint
from schemas.errors import InputError
from schemas.settings import RewriteSettings, Settings
from schemas.versions import OUTPUT_FORMAT


class JobSettings(Settings):
    part_size: int | None = Field(
        None,
        ge=1,
        description="turns in a part, the unit of work and of resumption; "
        f"by default {CPU_PART_TURNS:,} for a CPU and {GPU_PART_TURNS:,} for a GPU or for ingest",
    )
    max_rejected: float = Field(
        0.05, ge=0, le=1, description="stop if a larger share of the records cannot be read"
    )
    overwrite: bool = Field(False, description="replace an earlier run's files in the output")


def ingest_logs(
    inputs: Sequence[str], output: str, runner: Runner, *, job: JobSettings, reading: ReadSettings
) -> RunFolder:
    runner.check_paths([*inputs, output])
    folder, splits = RunFolder(files.absolute(output)), plan_reading(inputs, reading)
    part_size = job.part_size or GPU_PART_TURNS
    stages = [
        ingest_stage(folder, splits, part_size),
        Stage(
            "finish", partial(_pending_manifest, folder, job.max_rejected), beam.Map(folder.finish)
        ),
    ]
    _run(stages, _describe("ingest", splits, part_size, [reading]), folder, runner, job)
    return folder


def rewrite_logs(
    inputs: Sequence[str],
    output: str,
    runner: Runner,
    *,
    model_name: str | None,
    job: JobSettings,
    reading: ReadSettings,
    rewriting: RewriteSettings,
    summarising: SummarySettings,
) -> RunFolder:
    """Everything that can be checked is checked before the output is touched."""
    runner.check_paths([*inputs, output])
    folder, splits = RunFolder(files.absolute(output)), plan_reading(inputs, reading)
    model = PinnedCheckpoint.check(model_name)
    runner.check_paths(model.local_paths)
    check_encoders(summarising)
    part_size = job.part_size or _default_part_size(rewriting.device, runner)
    rewriter = RunRewriter(model, rewriting)
    stages = [
        ingest_stage(folder, splits, part_size),
        rewrite_stage(folder, rewriter, job.max_rejected, runner.inference_hints()),
        summarise_stage(folder, summarising),
    ]
    run = _describe("rewrite", splits, part_size, [reading, rewriting, summarising], model)
    _run(stages, run, folder, runner, job)
    return folder


def _default_part_size(device: str, runner: Runner) -> int:
    on_gpu = runner.has_gpu() if device == "auto" else device != "cpu"
    return GPU_PART_TURNS if on_gpu else CPU_PART_TURNS


def _describe(
    command: str,
    splits: Sequence[Split],
    part_size: int,
    settings: Sequence[Settings],
    model: PinnedCheckpoint | None = None,
) -> dict[str, Any]:
    """`run.json`: all that decides what is written."""
    fields = {name: v for each in settings for name, v in each.model_dump(mode="json").items()}
    return {
        "format_version": OUTPUT_FORMAT,
        "command": command,
        "settings": fields | {"part_size": part_size},
        "model": model and model.described(fields["policy"]),
        "inputs": describe_inputs({split.path: split.file_size for split in splits}),
    }


def _run(
    stages: list[Stage], run: dict[str, Any], folder: RunFolder, runner: Runner, job: JobSettings
) -> None:
    if runner.is_dry_run:
        runner.run(stages)
        return
    with runner.connected():
        folder.begin(run, overwrite=job.overwrite)
        try:
            runner.run(stages)
        except InputError as error:
            with suppress(InputError):
                folder.mark_refused(str(error))
            raise


def _pending_manifest(folder: RunFolder, max_rejected: float) -> list[dict[str, object]]:
    if folder.has(MANIFEST):
        return []
    tally = Tally.load(folder)
    tally.check_usable(folder, max_rejected)
    return [tally.manifest()]
