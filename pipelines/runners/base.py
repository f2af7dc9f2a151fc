"""A job is a list of stages, which hand their work on through the output folder."""

import gc
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.runner import PipelineResult, PipelineRunner

from pipelines.run import progress
from schemas import errors
from schemas.errors import AccountingError, InputError, ModelError

_STEP = re.compile(r" \[while running '.*")
_TOLD_BY_A_WORKER = re.compile(r"^schemas\.errors\.(\w+): (.*)", re.MULTILINE)
# These log a fault with its traceback, and then raise it.
_REPEATERS = ("apache_beam.runners.common", "apache_beam.runners.worker.sdk_worker")


@dataclass(frozen=True)
class Stage:
    """`pending` lists the inputs that `transform` has yet to see, once the stages before are done.

    Every transform is one line without branches or tagged outputs, which Dask gets wrong.
    """

    name: str
    pending: Callable[[], Sequence[Any]]
    transform: beam.PTransform
    measure: progress.Measure | None = None


class Runner:
    """Runs each stage as a pipeline of its own. The subclasses know one Beam runner each."""

    is_in_process = False
    is_one_machine = False
    is_dry_run = False

    def __init__(self, engine: PipelineRunner, options: PipelineOptions) -> None:
        self.engine, self.options = engine, options

    def has_gpu(self) -> bool:
        """Whether the workers are known to have one."""
        return False

    def device_for(self, asked: str) -> str:
        """Where a GPU is counted on, a worker that finds none must fail, and not use its CPU."""
        return "cuda" if asked == "auto" and self.has_gpu() else asked

    def check_paths(self, paths: Sequence[str]) -> None:
        """Refuse the paths that the workers are known not to reach."""

    def check_llm_key(self, url: str) -> None:
        """Refuse a job whose LLM needs a key that the workers are known to lack."""

    def inference_hints(self) -> Mapping[str, str]:
        return {}

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Reach the workers, so that a job that cannot run is refused before it writes."""
        yield

    def run(self, stages: Sequence[Stage]) -> None:
        for stage in stages:
            if pending := stage.pending():
                with progress.showing(stage.name, stage.measure, poll=not self.is_in_process):
                    pipeline = self.new_pipeline()
                    _ = pipeline | beam.Create(pending) | stage.name >> stage.transform
                    with original_faults(), _frozen_heap():
                        self.wait(pipeline.run())

    def new_pipeline(self) -> beam.Pipeline:
        try:
            return beam.Pipeline(self.engine, self.options)
        except ValueError as error:
            raise InputError(" ".join(str(error).split())) from error

    def wait(self, result: PipelineResult) -> None:
        result.wait_until_finish()


@contextmanager
def _frozen_heap() -> Iterator[None]:
    """Or the collector walks all of Beam's and torch's objects, again and again, for our rows."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def original_faults() -> Iterator[None]:
    """Beam wraps what a step raises. Our own faults and Ctrl-C are raised again as themselves."""
    loggers = {logging.getLogger(name): logging.getLogger(name).level for name in _REPEATERS}
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, KeyboardInterrupt):
                raise KeyboardInterrupt from error
            if isinstance(cause, InputError | AccountingError | ModelError):
                raise type(cause)(_STEP.sub("", str(cause))) from error
            cause = cause.__cause__ or cause.__context__
        if told := _TOLD_BY_A_WORKER.search(str(error)):
            raise getattr(errors, told[1])(_STEP.sub("", told[2])) from error
        raise
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)
