"""What `--precision auto` stands for in a run. One worker chooses, and `run.json` binds them all.

It is a stage because the launcher's hardware need not be the workers'.
"""

import logging
from functools import partial

import apache_beam as beam

from pipelines import files
from pipelines.run.folder import REWRITES, RUN, RunFolder
from pipelines.runners.base import Runner, Stage
from schemas.errors import InputError
from schemas.settings import RewriteSettings

_logger = logging.getLogger(__name__)


def precision_stages(folder: RunFolder, settings: RewriteSettings, runner: Runner) -> list[Stage]:
    if settings.precision != "auto":
        return []
    choose = beam.Map(_choose, settings.device, runner.is_one_machine)
    hinted = choose.with_resource_hints(**runner.inference_hints())
    return [Stage("precision", partial(_undecided, folder), hinted)]


def _undecided(folder: RunFolder) -> list[RunFolder]:
    """Until a part is written, nothing depends on an earlier attempt's choice."""
    return [] if folder.names(REWRITES) else [folder]


def _choose(folder: RunFolder, device: str, is_one_machine: bool) -> str:
    # These import torch, which `--help` and `ingest` should not wait for.
    from cgm_core.kernels.precision import choose_device, native_precisions

    where = choose_device(device)
    native = native_precisions(where)
    if where.type == "cpu" and not is_one_machine:
        native = [name for name in native if name != "bf16"]  # the next worker may well lack it
    files.write_json(folder.path(RUN), folder.read_run() | {"precision": native[0]})
    return native[0]


def as_recorded(folder: RunFolder, settings: RewriteSettings) -> RewriteSettings:
    """On a worker that is about to load the model."""
    from cgm_core.kernels.int8 import has_int8
    from cgm_core.kernels.precision import choose_device, native_precisions

    if settings.precision != "auto" or not (chosen := folder.read_run().get("precision")):
        return settings
    where = choose_device(settings.device)
    if chosen == "int8" and not (where.type == "cpu" and has_int8()):
        raise InputError(
            f"the run in {folder.root} chose int8, which this worker's {where.type} cannot run: "
            "go on with CPUs like its first, or start again with --overwrite and a --precision "
            "that every worker has"
        )
    if chosen == "fp16" and where.type != "cuda":
        raise InputError(
            f"the run in {folder.root} chose fp16, which needs a GPU: go on with one, "
            "or start again with --overwrite and a --precision that every worker has"
        )
    if chosen not in native_precisions(where):
        _logger.warning("the run chose %s, and keeps to it, though it is slow here", chosen)
    return settings.model_copy(update={"precision": chosen})
