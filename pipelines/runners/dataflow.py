"""Google Cloud Dataflow."""

import logging
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import (
    DebugOptions,
    GoogleCloudOptions,
    PipelineOptions,
    SetupOptions,
    StandardOptions,
    TestOptions,
    WorkerOptions,
)
from apache_beam.runners.dataflow import dataflow_runner
from apache_beam.runners.runner import PipelineResult
from apache_beam.transforms.resources import AcceleratorHint, resource_hints_from_options

from cgm_core.generators.llm.key import key_for
from pipelines.files import is_remote
from pipelines.runners.base import Runner, Stage, original_faults
from pipelines.runners.package import write_sdist
from schemas.errors import InputError

_GCS_FOLDER = re.compile(r"gs://[a-z0-9][-_a-z0-9.]+[a-z0-9]/[^\r\n]*")
_MACHINE_TYPE = "n2-standard-4"
_DISK_GB = 50
_WORKERS_WITHOUT_AN_IMAGE = 20
_logger = logging.getLogger(__name__)


class DataflowRunner(Runner):
    """All the stages in one graph, because a Flex Template's launcher may not wait for a job."""

    def __init__(self, options: PipelineOptions, hints: Mapping[str, str]) -> None:
        super().__init__(dataflow_runner.DataflowRunner(), options)
        self.hints = hints
        self.cloud = options.view_as(GoogleCloudOptions)
        self.is_dry_run = options.view_as(TestOptions).dry_run
        self._check_options()
        # Beam's default on Dataflow would carry the launcher's `__main__` to the workers.
        options.view_as(SetupOptions).save_main_session = False
        self._size_workers()

    def has_gpu(self) -> bool:
        return (
            "accelerator" in self.hints
            or AcceleratorHint.urn in self._hints_everywhere()
            or self._has_worker_accelerator()
        )

    def device_for(self, asked: str) -> str:
        if asked == "cpu" and self.has_gpu():
            raise InputError("--device cpu would leave idle the GPUs that the job pays for")
        return super().device_for(asked)

    def check_paths(self, paths: Sequence[str]) -> None:
        for path in paths:
            if not is_remote(path):
                raise InputError(f"Dataflow's workers cannot see {path}: give a gs:// path")

    def check_llm_key(self, url: str) -> None:
        setup = self.options.view_as(SetupOptions)
        image = self.options.view_as(WorkerOptions).sdk_container_image
        if key_for(url).secret and not (image or setup.setup_file or setup.requirements_file):
            raise InputError(
                "Dataflow's workers would lack the LLM's key, which is never put in a job: "
                "give --sdk_container_image, with an entry point that sets it"
            )

    def inference_hints(self) -> Mapping[str, str]:
        return self.hints

    @contextmanager
    def connected(self) -> Iterator[None]:
        self.new_pipeline()  # which is where Beam checks its options
        yield

    def run(self, stages: Sequence[Stage]) -> None:
        with tempfile.TemporaryDirectory(prefix="cgm-") as scratch:
            pipeline = self.new_pipeline()
            _chain(pipeline, stages)
            _stage_package(pipeline.options, Path(scratch))
            result = pipeline.run()
        self.wait(result)

    def wait(self, result: PipelineResult) -> None:
        if self.is_dry_run or not result.has_job:
            print("The job was built, and not submitted.", file=sys.stderr)
            return
        print(f"Submitted Dataflow job {result.job_id()}.", file=sys.stderr)
        if not self.options.view_as(StandardOptions).no_wait_until_finish:
            print("Waiting for it. Ctrl-C ends the wait, and not the job.", file=sys.stderr)
            try:
                with original_faults():
                    result.wait_until_finish()
            except KeyboardInterrupt:
                advice = f"Dataflow job {result.job_id()} goes on; do not start another beside it"
                raise KeyboardInterrupt(advice) from None

    def _has_worker_accelerator(self) -> bool:
        experiments = self.options.view_as(DebugOptions).experiments or []
        options = [*(self.cloud.dataflow_service_options or []), *experiments]
        return any(option.startswith("worker_accelerator=") for option in options)

    def _hints_everywhere(self) -> Mapping[str, bytes]:
        try:
            return dict(resource_hints_from_options(self.options))
        except ValueError as error:
            raise InputError(f"--resource_hints: {error}") from error

    def _size_workers(self) -> None:
        """Defaults that fit the model. A flag that was given stands."""
        debug, workers = self.options.view_as(DebugOptions), self.options.view_as(WorkerOptions)
        # Or each core would have a process, with its own model, whose torch takes every core.
        debug.add_experiment("no_use_multiple_sdk_containers")
        # One thread reads or writes while the other has the model. More would hoard parts.
        debug.number_of_worker_harness_threads = debug.number_of_worker_harness_threads or 2
        workers.disk_size_gb = workers.disk_size_gb or _DISK_GB
        # With hints or a GPU, Dataflow chooses a machine to suit them.
        if not (self.hints or self._hints_everywhere() or self.has_gpu()):
            workers.machine_type = workers.machine_type or _MACHINE_TYPE
        if not workers.sdk_container_image:
            most = max(_WORKERS_WITHOUT_AN_IMAGE, workers.num_workers or 0)
            workers.max_num_workers = workers.max_num_workers or most
            if workers.max_num_workers > _WORKERS_WITHOUT_AN_IMAGE:
                _logger.warning(
                    "%d workers would each download the models, and the hub limits anonymous "
                    "requests: give --sdk_container_image",
                    workers.max_num_workers,
                )

    def _check_options(self) -> None:
        """Left to Beam, a missing region runs gcloud, and a bad temp path creates a bucket."""
        needed = ("project", "region", "temp_location")
        if missing := [f"--{name}" for name in needed if not getattr(self.cloud, name)]:
            raise InputError(f"--runner DataflowRunner needs {', '.join(missing)}")
        is_mock = "//localhost" in (self.cloud.dataflow_endpoint or "")
        if not is_mock and not _GCS_FOLDER.fullmatch(self.cloud.temp_location):
            raise InputError(
                f"--temp_location {self.cloud.temp_location} is not gs://BUCKET/FOLDER"
            )
        if self._has_worker_accelerator() and (self.hints or self._hints_everywhere()):
            raise InputError(
                "Dataflow takes the worker_accelerator option or resource hints (--accelerator, "
                "--min-ram, --resource_hints), and not both"
            )
        if self.has_gpu() and not self.options.view_as(WorkerOptions).sdk_container_image:
            raise InputError("a GPU needs --sdk_container_image: build one from deploy/Dockerfile")


def _chain(pipeline: beam.Pipeline, stages: Sequence[Stage]) -> None:
    first, *rest = stages
    done = pipeline | beam.Create(first.pending()) | first.name >> first.transform
    for stage in rest:
        done = (
            done
            # A count comes only when all before it is done, and comes even if that was nothing.
            | f"before {stage.name}" >> beam.combiners.Count.Globally()
            | f"list {stage.name}" >> beam.FlatMap(_list_pending, stage.pending)
            | f"spread {stage.name}" >> beam.Reshuffle()
            | stage.name >> stage.transform
        )


def _list_pending(_count: int, pending: Callable[[], Sequence[Any]]) -> Any:
    return pending()


def _stage_package(options: PipelineOptions, scratch: Path) -> None:
    """Unless an image or a setup file already brings this package to the workers."""
    setup = options.view_as(SetupOptions)
    if not setup.setup_file and not options.view_as(WorkerOptions).sdk_container_image:
        setup.extra_packages = [*(setup.extra_packages or []), str(write_sdist(scratch))]
