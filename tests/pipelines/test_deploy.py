import json
import os
import re
import runpy
import shutil
import subprocess
import sysconfig
from unittest.mock import Mock

import pytest

from deploy import bake_models
from deploy.make_metadata import metadata
from pipelines import rewrite
from pipelines.run.folder import RunFolder
from tests.pipelines.support import REPOSITORY

DEPLOY = REPOSITORY / "deploy"
PATTERNS = {each["name"]: each.get("regexes", []) for each in metadata()["parameters"]}
# Each value differs from its setting's default.
GIVEN = {
    "input": "gs://bucket/log.jsonl",
    "output": "gs://bucket/out",
    "sdk_container_image": "example.invalid/cgm:1",
    "model": "gs://bucket/model",
    "after": "gs://bucket/yesterday",
    "format": "csv",
    "encoding": "cp1252",
    "column": "text=Body",
    "role": "guest=user",
    "history": "raw",
    "gate": "false",
    "min_confidence": "0.9",
    "beams": "4",
    "precision": "bf16",
    "metrics": "bertscore,simcse",
    "report_samples": "0",
    "part_size": "5000",
    "max_rejected": "0.01",
    "overwrite": "true",
    "accelerator": "type:nvidia-l4;count:1;install-nvidia-driver",
    "min_ram": "16GB",
}


def test_the_metadata_is_current():
    remedy = "run python -m deploy.make_metadata > deploy/metadata.json"
    assert json.loads((DEPLOY / "metadata.json").read_text()) == metadata(), remedy


def test_every_parameter_is_a_flag():
    _, beams = rewrite.build_parser().parse_known_args([f"--{name}=x" for name in PATTERNS])
    assert beams == ["--sdk_container_image=x"]


def test_the_templates_parameters_reach_the_job(monkeypatch):
    for name, value in GIVEN.items():
        assert all(re.match(pattern, value) for pattern in PATTERNS[name])
    reached = {}

    def rewrite_logs(inputs, output, runner, model_name, after, **settings):
        reached.update(runner.options.get_all_options(drop_default=True), **runner.hints)
        reached.update(input=inputs, output=output, model=model_name, after=after)
        for group in settings.values():
            reached.update(group.model_dump(exclude_defaults=True))
        return RunFolder(output)

    monkeypatch.setattr(rewrite, "rewrite_logs", rewrite_logs)
    launcher = ["--runner=DataflowRunner", "--project=a-project", "--region=europe-west4"]
    offline = ["--no_auth", "--dry_run=True", "--temp_location=gs://bucket/temp"]
    flags = [f"--{name}={value}" for name, value in GIVEN.items()]
    monkeypatch.setattr("sys.argv", ["launch.py", *launcher, *offline, *flags])
    with pytest.raises(SystemExit, match="^0$"):
        runpy.run_path(str(DEPLOY / "launch.py"), run_name="__main__")
    assert reached.keys() >= GIVEN.keys()


@pytest.mark.parametrize(
    "mistake",
    [
        "input=log.csv",
        "history=best",
        "gate=no",
        "beams=0",
        "min_confidence=2",
        "metrics=bleu",
        "role=a=b",
        "column=Body",
        "min_ram=16",
    ],
)
def test_the_template_refuses_a_plain_mistake(mistake):
    name, _, value = mistake.partition("=")
    [pattern] = PATTERNS[name]
    assert not re.match(pattern, value)


def test_the_dockerfile_passes_hadolint():
    hadolint = shutil.which("hadolint", path=sysconfig.get_path("scripts"))
    if not hadolint:
        pytest.skip("hadolint is installed on Linux only")
    done = subprocess.run([hadolint, DEPLOY / "Dockerfile"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_dockerfile_copies_what_is_in_its_context():
    copied = re.findall(r"^COPY (?!--from)(.+) \S+$", (DEPLOY / "Dockerfile").read_text(), re.M)
    allowed = (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    sources = " ".join(copied).split()
    assert "pipelines" in sources
    for source in sources:
        assert (REPOSITORY / source).exists()
        assert "!" + source.partition("/")[0] in allowed


def test_the_image_is_built_for_dataflows_machines_and_driver():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    builds = re.findall(
        "docker build .*", dockerfile + (REPOSITORY / "docs/running.md").read_text()
    )
    assert builds and all("--platform linux/amd64" in build for build in builds)
    assert re.search(r"^ARG TORCH_BUILD=cu12\d$", dockerfile, re.M)


@pytest.mark.parametrize(
    ("fetched", "loaded"), [("model.safetensors", []), ("config.json", ["an/encoder"])]
)
def test_a_model_without_safetensors_is_baked_too(tmp_path, monkeypatch, fetched, loaded):
    (tmp_path / fetched).touch()
    names = []
    monkeypatch.setattr(bake_models, "fetch", lambda name: tmp_path)
    monkeypatch.setattr(bake_models, "Pretrained", lambda name: names.append(name) or Mock())
    bake_models.bake("an/encoder")
    assert names == loaded


@pytest.mark.skipif(os.name != "posix", reason="a shell script")
@pytest.mark.parametrize(
    ("gpu", "torch", "has_it", "asked", "status"),
    [
        (False, "", "default", ["default"], 0),
        (False, "", "pytorch", ["default", "pytorch"], 0),
        (False, "", "neither", ["default", "pytorch"], 0),
        (True, "cpu", "neither", ["default", "pytorch"], 1),
        (True, "", "default", [], 0),
        (False, "cuda", "default", [], 0),
    ],
)
def test_torchs_cpu_build_is_installed_unless_there_is_a_gpu(
    tmp_path, gpu, torch, has_it, asked, status
):
    stand_ins = {
        "uname": "echo Linux",
        "nvidia-smi": f"exit {int(not gpu)}",
        "python": 'case "$*" in *+cpu*/whl/cpu) index=pytorch;; *+cpu) index=default;; esac\n'
        f"echo $index; [ $index = {has_it} ]",
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.defpath}", "TORCH": torch}
    command = [DEPLOY / "install-cpu-torch", "python"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.stdout.split(), done.returncode) == (asked, status)
