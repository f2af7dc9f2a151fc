"""Google Cloud Dataflow."""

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

from pipelines.files import is_remote
from pipelines.runners.base import Runner, Stage, original_faults
from pipelines.runners.package import write_sdist
from schemas.errors import InputError

_GCS_FOLDER = re.compile(r"gs://[a-z0-9][-_a-z0-9.]+[a-z0-9]/[^\r\n]*")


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
        if self.has_gpu():
            # Or each of a worker's cores would put its own model on the one GPU.
            options.view_as(DebugOptions).add_experiment("no_use_multiple_sdk_containers")

    def has_gpu(self) -> bool:
        return "accelerator" in self.hints or self._has_gpu_everywhere()

    def check_paths(self, paths: Sequence[str]) -> None:
        for path in paths:
            if not is_remote(path):
                raise InputError(f"Dataflow's workers cannot see {path}: give a gs:// path")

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
            with original_faults():
                result.wait_until_finish()

    def _has_gpu_everywhere(self) -> bool:
        service_options = self.cloud.dataflow_service_options or []
        return any(option.startswith("worker_accelerator=") for option in service_options)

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
        if "accelerator" in self.hints and self._has_gpu_everywhere():
            raise InputError("give --accelerator or the worker_accelerator option, and not both")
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
