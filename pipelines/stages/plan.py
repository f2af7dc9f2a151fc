"""The two jobs, from settings to a finished folder. The commands only parse and print."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import apache_beam as beam

from cgm_core.generators.llm.server import check_server
from pipelines import files
from pipelines.readers import ReadSettings
from pipelines.run import lifecycle
from pipelines.run.code import code_version
from pipelines.run.folder import MANIFEST, OUTPUT_FORMAT, RunFolder, run_id
from pipelines.run.parts import CPU_PART_TURNS, GPU_PART_TURNS
from pipelines.run.tally import Tally
from pipelines.runners import Runner
from pipelines.runners.base import Stage
from pipelines.stages.checking import check_stage
from pipelines.stages.ingesting import ingest_stage
from pipelines.stages.logs import Logs
from pipelines.stages.precision import as_recorded, precision_stages
from pipelines.stages.rewriting import rewrite_stage
from pipelines.stages.settings import JobSettings
from pipelines.stages.summarising import summarise_stage
from pipelines.summary import SummarySettings, check_encoders
from pipelines.transforms.inference import RunRewriter
from pipelines.transforms.pinned_checkpoint import PinnedCheckpoint
from schemas.errors import InputError
from schemas.settings import RewriteSettings, Settings


def ingest_logs(
    inputs: Sequence[str], output: str, runner: Runner, *, job: JobSettings, reading: ReadSettings
) -> RunFolder:
    runner.check_paths([*inputs, output])
    folder, logs = RunFolder(files.absolute(output)), Logs.find(inputs, reading)
    part_size = job.part_size or GPU_PART_TURNS
    finish = beam.Map(lifecycle.finish, folder)
    stages = [
        check_stage(folder),
        ingest_stage(folder, logs, part_size, job.sample),
        Stage("finish", partial(_pending_manifest, folder, job.max_rejected), finish),
    ]
    _run(stages, _describe("ingest", logs, part_size, job.sample, [reading]), folder, runner, job)
    return folder


def rewrite_logs(
    inputs: Sequence[str],
    output: str,
    runner: Runner,
    *,
    model_name: str | None,
    after: Sequence[str] = (),
    job: JobSettings,
    reading: ReadSettings,
    rewriting: RewriteSettings,
    summarising: SummarySettings,
) -> RunFolder:
    """Everything that can be checked is checked before the output is touched."""
    runner.check_paths([*inputs, output, *after])
    if rewriting.llm:
        runner.check_llm_key(rewriting.llm)
    folder, logs = RunFolder(files.absolute(output)), Logs.find(inputs, reading, after)
    if folder.root in logs.earlier_paths:
        raise InputError(f"{folder.root} is one of the earlier runs: give another --output")
    logs.check_sample(job.sample)
    model = PinnedCheckpoint.check(model_name, rewriting)
    runner.check_paths([*model.local_paths, *logs.earlier_paths])
    check_encoders(summarising)
    if not runner.is_dry_run and (job.overwrite or not folder.has(MANIFEST)):
        check_server(rewriting)
    device = runner.device_for(rewriting.device)
    part_size = job.part_size or (GPU_PART_TURNS if "cuda" in device else CPU_PART_TURNS)
    on_device = rewriting.model_copy(update={"device": device})
    rewriter = RunRewriter(model, on_device, partial(as_recorded, folder))
    stages = [
        check_stage(folder),
        ingest_stage(folder, logs, part_size, job.sample),
        *precision_stages(folder, on_device, runner),
        rewrite_stage(folder, rewriter, job, runner.inference_hints()),
        summarise_stage([folder], summarising),
    ]
    run = _describe(
        "rewrite", logs, part_size, job.sample, [reading, rewriting, summarising], model
    )
    _run(stages, run, folder, runner, job)
    return folder


def _describe(
    command: str,
    logs: Logs,
    part_size: int,
    sample: float | None,
    settings: Sequence[Settings],
    model: PinnedCheckpoint | None = None,
) -> dict[str, Any]:
    """`run.json`: all that decides what is written."""
    run = {
        "format_version": OUTPUT_FORMAT,
        "code": code_version(),
        "command": command,
        "settings": _fields(settings) | {"part_size": part_size, "sample": sample},
        "model": model and model.described(),
        **logs.described(),
    }
    return {"id": run_id(run)} | run


def _fields(settings: Sequence[Settings]) -> dict[str, Any]:
    return {name: v for each in settings for name, v in each.model_dump(mode="json").items()}


def _run(
    stages: list[Stage], run: dict[str, Any], folder: RunFolder, runner: Runner, job: JobSettings
) -> None:
    if runner.is_dry_run:
        runner.run(stages)
        return
    defaults = _fields([ReadSettings(), RewriteSettings(), SummarySettings()])
    with runner.connected():
        lifecycle.begin(folder, run, defaults, overwrite=job.overwrite)
        try:
            runner.run(stages)
        except InputError as error:
            with suppress(InputError):
                lifecycle.mark_refused(folder, str(error))
            raise
        except KeyboardInterrupt as interrupt:
            if job.overwrite and not interrupt.args:
                raise lifecycle.Resumable(run["command"]) from interrupt
            raise


def _pending_manifest(folder: RunFolder, max_rejected: float) -> list[dict[str, object]]:
    if folder.has(MANIFEST):
        return []
    tally = Tally.load(folder)
    tally.check_usable(folder, max_rejected)
    return [tally.manifest()]
