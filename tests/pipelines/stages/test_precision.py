import shutil

import pytest
import torch

from cgm_core.kernels.precision import choose_precision
from tests.pipelines.support import (
    as_if_on,
    copy_task,
    error_line,
    loaded_precisions,
    read_json,
    rewrites_in,
    run,
    write_log,
)


@pytest.fixture
def attempt(tiny_checkpoint, tmp_path, monkeypatch):
    """Runs two parts on a CPU with the given features."""
    log = write_log(tmp_path / "log.jsonl", copy_task(4))

    def on(*features):
        as_if_on(monkeypatch, *features)
        return run(log, tmp_path / "out", tiny_checkpoint, "--precision=auto", "--device=cpu")

    return on


def cut_short(output):
    for name in "manifest.json", "rewrites/part-00000-00001.parquet":
        (output / name).unlink()


@pytest.mark.parametrize(
    ("features", "chosen"),
    [
        (["avx2", "avx512_bf16", "amx_bf16"], "bf16"),
        (["avx2", "avx512_bf16"], "int8"),
        (["avx2"], "int8"),
        (["neon"], "fp32"),
    ],
)
def test_auto_takes_what_the_cpu_has(monkeypatch, features, chosen):
    as_if_on(monkeypatch, *features)
    assert choose_precision("auto", torch.device("cpu")) == chosen


def test_another_machine_goes_on_in_the_same_type(attempt, tmp_path, monkeypatch, caplog):
    output, loaded = tmp_path / "out", loaded_precisions(monkeypatch)
    assert attempt("avx2", "amx_bf16") == 0
    whole = rewrites_in(output)
    cut_short(output)
    assert attempt("avx2") == 0
    assert loaded == ["bf16", "bf16"] and rewrites_in(output) == whole
    assert "chose bf16, and keeps to it" in caplog.text
    assert "<dt>precision</dt><dd>bf16</dd>" in (output / "report.html").read_text()


def test_a_machine_that_cannot_run_the_type_is_refused_if_there_are_parts_to_match(
    attempt, tmp_path, monkeypatch, capsys
):
    output = tmp_path / "out"
    assert attempt("avx2") == 0
    cut_short(output)
    monkeypatch.setattr("cgm_core.kernels.int8.has_int8", lambda: False)
    assert attempt("neon") == 2
    assert "chose int8, which this worker's cpu cannot run" in error_line(capsys)
    assert len(rewrites_in(output)) == 10

    shutil.rmtree(output / "rewrites")
    assert attempt("neon") == 0
    assert read_json(output / "run.json")["precision"] == "fp32"
