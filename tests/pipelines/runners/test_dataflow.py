"""The job as Dataflow would receive it. The service and its storage are stand-ins."""

import json
import shutil
import subprocess
import sys
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from apache_beam.io.filesystem import FileMetadata
from apache_beam.io.filesystems import FileSystems
from apache_beam.io.localfilesystem import LocalFileSystem
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability import common_urns, python_urns
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.dataflow.dataflow_runner import DataflowPipelineResult
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from pipelines import ingest, rewrite
from pipelines.run.stored import PartFile
from pipelines.runners import choose_runner
from pipelines.runners.dataflow import DataflowRunner
from schemas.errors import InputError
from tests.pipelines.support import (
    REPOSITORY,
    as_if_on,
    error_line,
    loaded_precisions,
    read_json,
    rewrites_in,
    run,
    split_in_two_days,
    unplaced,
)

# Without --no_auth, Google's client would ask the metadata address for credentials.
DATAFLOW = ["--runner=DataflowRunner", "--no_auth", "--project=a-project", "--region=europe-west4"]
DRY_RUN = [*DATAFLOW, "--dry_run=True", "--temp_location=gs://bucket/temp"]
IMAGE = "--sdk_container_image=example.invalid/cgm:1"
PATHS = ("gs://bucket/log.jsonl", "gs://bucket/out", "gs://bucket/model")
GPU = "type:nvidia-l4;count:1;install-nvidia-driver"


@pytest.fixture(autouse=True)
def gcs(tmp_path, monkeypatch, log, tiny_checkpoint):
    """The folder that stands for gs://bucket."""
    root = tmp_path / "bucket"
    shutil.copytree(tiny_checkpoint, root / "model")
    shutil.copy(log, root)
    local = LocalFileSystem(None)

    def inward(value):
        if isinstance(value, list):
            return [inward(each) for each in value]
        return value.replace("gs://bucket", str(root)) if isinstance(value, str) else value

    class InFolder:
        def __getattr__(self, method):
            return lambda *arguments: getattr(local, method)(*map(inward, arguments))

        def exists(self, path):
            return Path(inward(path)).is_file()

        def _gcsIO(self):
            return self

        def delete_batch(self, paths):
            return [(path, Path(inward(path)).unlink(missing_ok=True)) for path in paths]

        def match(self, patterns, limits=None):
            results = local.match(inward(patterns), limits)
            for result in results:
                result.metadata_list = [
                    FileMetadata(file.path.replace(str(root), "gs://bucket"), file.size_in_bytes)
                    for file in result.metadata_list
                ]
            return results

    def file_system(path):
        return InFolder() if path.startswith("gs://") else local

    monkeypatch.setattr(FileSystems, "get_filesystem", staticmethod(file_system))
    return root


@pytest.fixture
def service(tmp_path):
    """An endpoint that takes jobs, and never runs them."""
    jobs = []

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            jobs.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"id": "job-1", "currentState": "JOB_STATE_QUEUED"}')

    server = HTTPServer(("127.0.0.1", 0), Endpoint)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    staging = tmp_path / "staging"
    staging.mkdir()
    flags = [
        *DATAFLOW,
        f"--dataflow_endpoint=http://localhost:{server.server_port}",
        f"--temp_location={staging}",
        f"--staging_location={staging}",
        "--experiments=disable_logging_submission_environment",
        "--no_wait_until_finish",
    ]
    yield SimpleNamespace(jobs=jobs, staging=staging, flags=flags)
    server.shutdown()
    server.server_close()


def staged_graph(service):
    [path] = service.staging.rglob("pipeline.pb")
    return beam_runner_api_pb2.Pipeline.FromString(path.read_bytes())


def work_on(graph):
    """Do what the service's workers would, in this process."""
    for environment in graph.components.environments.values():
        environment.CopyFrom(beam_runner_api_pb2.Environment(urn=python_urns.EMBEDDED_PYTHON))
    FnApiRunner().run_via_runner_api(graph, PipelineOptions([]))


def hints_by_step(graph):
    environments = graph.components.environments
    return {
        step.unique_name: dict(environments[step.environment_id].resource_hints)
        for step in graph.components.transforms.values()
        if step.spec.urn == common_urns.primitives.PAR_DO.urn
    }


def test_a_dry_run_gives_the_gpu_to_the_rewrite_stage_alone(gcs, monkeypatch):
    results = []
    monkeypatch.setattr(DataflowRunner, "wait", lambda _, result: results.append(result))
    assert run(*PATHS, *DRY_RUN, IMAGE, "--accelerator", GPU, "--min-ram=16GB") == 0
    assert not (gcs / "out").exists()

    hints = hints_by_step(results[0].job.proto_pipeline)
    hinted = {step: found for step, found in hints.items() if found}
    assert list(hinted.values()) == 3 * [
        {
            common_urns.resource_hints.ACCELERATOR.urn: GPU.encode(),
            common_urns.resource_hints.MIN_RAM_BYTES.urn: b"16000000000",
        }
    ]
    steps = {step.rpartition("/")[2] for step in hinted}
    assert steps == {"ReadPart", "BeamML_RunInference", "WritePart"}
    # The shuffle that frees inference from the number of input files.
    assert any(step.startswith("spread rewrite/") for step in hints)


def test_the_submitted_graph_needs_nothing_from_the_launcher(service, gcs, unbroken, capsys):
    assert run(*PATHS, *service.flags, IMAGE) == 0
    assert "Submitted Dataflow job job-1" in capsys.readouterr().err
    assert not rewrites_in(gcs / "out")
    assert [path.name for path in service.staging.iterdir()] == ["pipeline.pb"]

    work_on(staged_graph(service))
    expected = [replace(row, source_file=PATHS[0]) for row in rewrites_in(unbroken)]
    assert rewrites_in(gcs / "out") == expected
    assert read_json(gcs / "out/metrics.json") == read_json(unbroken / "metrics.json")

    # A second job has nothing to ingest, and still reaches the later stages.
    for name in "manifest.json", "rewrites/part-00000-00001.parquet":
        (gcs / "out" / name).unlink()
    assert run(*PATHS, *service.flags, IMAGE) == 0
    work_on(staged_graph(service))
    assert read_json(gcs / "out/manifest.json") == read_json(unbroken / "manifest.json")


def test_the_precision_is_chosen_where_the_model_will_run(service, gcs, monkeypatch):
    assert run(*PATHS, *service.flags, IMAGE, "--precision=auto", "--min-ram=16GB") == 0
    assert "precision" not in read_json(gcs / "out/run.json")
    graph, loaded = staged_graph(service), loaded_precisions(monkeypatch)
    assert hints_by_step(graph)["precision"]

    as_if_on(monkeypatch, "avx2", "amx_bf16")
    work_on(graph)
    assert loaded == [read_json(gcs / "out/run.json")["precision"]] == ["int8"]


def test_only_the_workers_read_an_earlier_runs_rows(service, gcs, unbroken, log, monkeypatch):
    split_in_two_days(log, gcs / "logs")
    assert run("gs://bucket/logs/0.jsonl", "gs://bucket/first", PATHS[2]) == 0
    with monkeypatch.context() as patch:
        patch.setattr(PartFile, "read", lambda part: pytest.fail(f"the launcher read {part.path}"))
        after = ["--after", "gs://bucket/first"]
        assert run("gs://bucket/logs", *PATHS[1:], *after, *service.flags, IMAGE) == 0
    work_on(staged_graph(service))
    both = rewrites_in(gcs / "first") + rewrites_in(gcs / "out")
    assert unplaced(both) == unplaced(rewrites_in(unbroken))


def test_the_one_graph_stops_at_too_many_rejections(service, gcs):
    with (gcs / "log.jsonl").open("a") as file:
        file.write("{\n" * 9)
    assert ingest.main(["--input", PATHS[0], "--output", PATHS[1], *service.flags, IMAGE]) == 0
    with pytest.raises(InputError, match="--max-rejected"):
        work_on(staged_graph(service))


def test_gpu_options_reach_the_service(service, gcs):
    accelerator = f"--dataflow_service_options=worker_accelerator={GPU}"
    paths = ["--input", PATHS[0], "--output", PATHS[1], "--model", PATHS[2]]
    machine = "--machine_type=g2-standard-4"
    assert rewrite.main([*paths, *service.flags, IMAGE, accelerator, machine]) == 0
    environment = service.jobs[0]["environment"]
    assert environment["serviceOptions"] == [f"worker_accelerator={GPU}"]
    assert "no_use_multiple_sdk_containers" in environment["experiments"]
    assert environment["workerPools"][0]["machineType"] == "g2-standard-4"
    assert read_json(gcs / "out/run.json")["settings"]["part_size"] == 20_000


@pytest.mark.parametrize(
    "asked",
    [
        f"--accelerator={GPU}",
        f"--resource_hints=accelerator={GPU}",
        f"--dataflow_service_options=worker_accelerator={GPU}",
        f"--experiments=worker_accelerator={GPU}",
    ],
)
def test_a_worker_without_the_gpu_that_was_asked_for_fails(service, gcs, monkeypatch, asked):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    assert run(*PATHS, *service.flags, IMAGE, asked) == 0
    assert not service.jobs[0]["environment"]["workerPools"][0].get("machineType")
    with pytest.raises(InputError, match="no such GPU"):
        work_on(staged_graph(service))
    assert not rewrites_in(gcs / "out")


def test_a_worker_has_one_model_and_room_for_it(service):
    assert run(*PATHS, *service.flags) == 0
    environment = service.jobs[0]["environment"]
    [pool], options = environment["workerPools"], environment["sdkPipelineOptions"]["options"]
    assert "use_multiple_sdk_containers" not in environment["experiments"]
    assert (pool["machineType"], pool["diskSizeGb"]) == ("n2-standard-4", 50)
    assert pool["autoscalingSettings"]["maxNumWorkers"] == 20
    assert options["number_of_worker_harness_threads"] == 2


@pytest.mark.parametrize(("more", "is_warned"), [([], True), ([IMAGE], False)])
def test_a_large_fleet_wants_an_image(caplog, more, is_warned):
    choose_runner([*DRY_RUN, "--max_num_workers=200", *more])
    assert ("200 workers would each download" in caplog.text) == is_warned


def test_ctrl_c_does_not_advise_a_second_job(service, monkeypatch, capsys):
    monkeypatch.setattr(
        DataflowPipelineResult, "wait_until_finish", Mock(side_effect=KeyboardInterrupt)
    )
    assert run(*PATHS, *service.flags[:-1], IMAGE, "--overwrite") == 1
    assert "job-1 goes on" in capsys.readouterr().err.splitlines()[-1]


def test_without_an_image_the_package_is_staged_whole(service, tmp_path):
    assert run(*PATHS, *service.flags) == 0
    [sdist] = service.staging.glob("cgm-*.tar.gz")
    packages = service.jobs[0]["environment"]["workerPools"][0]["packages"]
    assert {package["name"] for package in packages} == {sdist.name, "extra_packages.txt"}

    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "wheel", "--no-cache-dir", *offline, str(sdist)]
    subprocess.run(pip, cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("cgm-*.whl"))) as wheel:
        names = set(wheel.namelist())
        requirements = wheel.read(next(name for name in names if name.endswith("/METADATA")))
    assert names >= {
        path.relative_to(REPOSITORY).as_posix()
        for package in ("schemas", "cgm_core", "pipelines")
        for path in (REPOSITORY / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert b"/whl/cpu/torch-" in requirements and b"pytest" not in requirements


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["--runner=DataflowRunner", "--no_auth"], "needs --project, --region, --temp_location"),
        ([*DRY_RUN, "--temp_location=/tmp"], "is not gs://BUCKET/FOLDER"),
        ([*DRY_RUN, "--temp_location=gs://Not A Bucket/temp"], "is not gs://BUCKET/FOLDER"),
        ([*DRY_RUN, "--project=123"], "Project ID"),
        ([*DRY_RUN, "--output=out"], "workers cannot see out"),
        ([*DRY_RUN, "--accelerator", GPU], "needs --sdk_container_image"),
        ([*DRY_RUN, f"--resource_hints=accelerator={GPU}"], "needs --sdk_container_image"),
        ([*DRY_RUN, "--resource_hints=gpu=1"], "Unknown resource hint"),
        *(
            ([*DRY_RUN, IMAGE, f"--experiments=worker_accelerator={GPU}", hint], "not both")
            for hint in ("--min-ram=16GB", "--resource_hints=min_ram=16GB")
        ),
        ([*DRY_RUN, IMAGE, "--accelerator", GPU, "--device=cpu"], "leave idle"),
        (
            [
                *DRY_RUN,
                "--accelerator",
                GPU,
                f"--dataflow_service_options=worker_accelerator={GPU}",
            ],
            "not both",
        ),
    ],
)
def test_bad_options_are_one_line(flags, told, capsys):
    assert run(*PATHS, *flags) == 2
    assert told in error_line(capsys)


def test_a_model_on_the_launchers_disk_is_refused(tiny_checkpoint, capsys):
    assert run(*PATHS[:2], tiny_checkpoint, *DRY_RUN) == 2
    assert f"workers cannot see {tiny_checkpoint}" in error_line(capsys)


def test_an_llm_is_refused_where_workers_would_lack_its_key(llm, capsys, monkeypatch):
    monkeypatch.setenv("CGM_LLM_KEY", "key-of-the-launcher")
    assert run(*PATHS, *DRY_RUN, *llm.flags) == 2
    assert "would lack the LLM's key" in error_line(capsys)


def test_workers_read_the_llms_key_from_their_own_environment(service, llm, monkeypatch):
    monkeypatch.setenv("CGM_LLM_KEY", "key-of-the-launcher")
    assert run(*PATHS, *service.flags, IMAGE, *llm.flags, "--llm-below=1") == 0
    assert "key-of-the-launcher" not in f"{service.jobs}{staged_graph(service)}"
    monkeypatch.setenv("CGM_LLM_KEY", "key-of-a-worker")
    work_on(staged_graph(service))
    check, *asked = (call.headers["authorization"] for call in llm.calls)
    assert (check, set(asked)) == ("Bearer key-of-the-launcher", {"Bearer key-of-a-worker"})
