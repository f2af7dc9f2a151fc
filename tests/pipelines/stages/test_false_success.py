"""A run that exits with 0 has every row, as the model made it."""

import json
import shlex
import shutil

import pytest
import torch

from cgm_core import Rewriter
from cgm_core.generators.cgm.speculative import SpeculativeDecoder
from pipelines import __main__ as cgm
from pipelines import evaluate, ingest
from pipelines.readers import read_dialogues
from pipelines.run.code import code_version
from pipelines.run.folder import REWRITES, RunFolder
from pipelines.stages import ingesting, rewriting
from schemas.errors import DamagedPart, InputError
from tests.pipelines.support import (
    copy_task,
    error_line,
    flags,
    read_json,
    rewrites_in,
    run,
    stamps,
    write_log,
)

PART = "part-00000-00002.parquet"


def flip_a_bit(path, position=200):
    data = bytearray(path.read_bytes())
    data[position] ^= 1
    path.write_bytes(data)


def cut(path):
    path.write_bytes(path.read_bytes()[:-40])


def remove(path):
    path.unlink()


def swap(path):
    shutil.copy(path.with_name("part-00000-00001.parquet"), path)


EVERY_DAMAGE = pytest.mark.parametrize("damage", [flip_a_bit, cut, remove, swap])


@pytest.fixture
def finished(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "out")


def break_the_generator(monkeypatch, fault):
    def broken(*_):
        raise fault

    monkeypatch.setattr(SpeculativeDecoder, "_choose", broken)


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (torch.AcceleratorError("unspecified launch failure\nHints"), "device failed: unspecified"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED"), "device failed: CUDA error"),
        (ValueError("broken"), "2 of the 2 turns that it tried in part-"),
    ],
)
def test_a_broken_model_writes_no_part(
    unbroken, log, tiny_checkpoint, tmp_path, monkeypatch, capsys, fault, told
):
    with monkeypatch.context() as patch:
        break_the_generator(patch, fault)
        assert run(log, tmp_path, tiny_checkpoint) == 1
    assert told in error_line(capsys)
    assert not rewrites_in(tmp_path) and not (tmp_path / "manifest.json").exists()
    assert run(log, tmp_path, tiny_checkpoint) == 0
    assert rewrites_in(tmp_path) == rewrites_in(unbroken)


def test_failures_can_be_accepted(log, tiny_checkpoint, tmp_path, monkeypatch):
    break_the_generator(monkeypatch, ValueError("broken"))
    assert run(log, tmp_path, tiny_checkpoint, "--max-failed", 1) == 0
    assert read_json(tmp_path / "manifest.json")["statuses"]["failed"] == 12


@pytest.mark.parametrize("spelt", [["--overwrite"], ["--overwrite", "true"], ["--overwrite=1"]])
def test_the_command_offered_after_ctrl_c_keeps_the_parts(
    log, tiny_checkpoint, tmp_path, monkeypatch, capsys, spelt
):
    original, output = Rewriter.rewrite_dialogues, tmp_path / "my run"

    def interrupted(self, dialogues, **keywords):
        if rewrites_in(output):
            raise KeyboardInterrupt
        return original(self, dialogues, **keywords)

    secrets = ["--s3_secret_access_key", "hunter2", "--s3_session_token=hunter2"]
    with monkeypatch.context() as patch:
        patch.setattr(Rewriter, "rewrite_dialogues", interrupted)
        assert cgm.main(["rewrite", *spelt, *flags(log, output, tiny_checkpoint), *secrets]) == 1
    offered, kept = shlex.split(capsys.readouterr().err.splitlines()[-1]), stamps(output)
    assert "hunter2" not in str(offered)
    assert offered[:-3] == ["cgm", "rewrite", *flags(log, output, tiny_checkpoint)]
    assert cgm.main(offered[1:]) == 0
    assert stamps(output).items() > kept.items()


def test_no_bit_of_a_part_can_change_unnoticed(finished):
    part = RunFolder(str(finished)).parts(REWRITES)[2]
    path = finished / part.key
    for position in range(0, path.stat().st_size, 23):
        flip_a_bit(path, position)
        with pytest.raises(DamagedPart):
            part.read()
        flip_a_bit(path, position)
    assert part.read().num_rows == 10


@EVERY_DAMAGE
@pytest.mark.parametrize("table", ["rewrites", "turns"])
def test_a_damaged_part_is_redone(finished, unbroken, log, tiny_checkpoint, caplog, damage, table):
    before = stamps(finished / "rewrites")
    damage(finished / table / PART)
    assert run(log, finished, tiny_checkpoint) == 0
    assert f"{table}/{PART}" in caplog.text
    assert rewrites_in(finished) == rewrites_in(unbroken)
    assert (finished / "turns" / PART).read_bytes() == (unbroken / "turns" / PART).read_bytes()
    assert {name for name, _ in before.items() - stamps(finished / "rewrites").items()} <= {PART}


@EVERY_DAMAGE
def test_no_reader_takes_a_damaged_run(finished, tmp_path, capsys, damage):
    damage(finished / "rewrites" / PART)
    for wanted in ["--review", f"{tmp_path}/sheet.csv"], ["--output", f"{tmp_path}/scores"]:
        assert evaluate.main(["--input", str(finished), *wanted]) == 2
        assert f"rewrites/{PART} is " in error_line(capsys)

    damage(finished / "turns" / PART)
    assert ingest.main(["--input", str(finished), "--output", str(tmp_path / "next")]) == 2
    assert f"turns/{PART}" in error_line(capsys)
    with pytest.raises(InputError, match=PART):
        read_dialogues([str(finished)])


@pytest.mark.parametrize("kept", [30, 90], ids=["cut", "extended"])
@pytest.mark.parametrize("moment", ["before", "during"])
def test_a_log_that_changes_under_the_run(tmp_path, monkeypatch, capsys, kept, moment):
    log, rows = write_log(tmp_path / "log.jsonl", copy_task()), copy_task(18)[:kept]
    step = {"before": "_pending_sources", "during": "read_split"}[moment]
    original = getattr(ingesting, step)
    command = ["--input", str(log), "--output", str(tmp_path / "out")]
    with monkeypatch.context() as patch:
        patch.setattr(ingesting, step, lambda *given: write_log(log, rows) and original(*given))
        assert ingest.main(command) == 2
    assert "log.jsonl changed after the run began" in error_line(capsys)
    assert ingest.main(command) == 0
    assert read_json(tmp_path / "out/manifest.json")["turns"] == kept


def as_if_by_other_code(folder):
    described = json.loads((folder / "run.json").read_text())
    assert described["code"] == code_version()
    (folder / "run.json").write_text(json.dumps(described | {"code": "0.0.9+abc"}))


def test_other_code_adds_no_part_to_a_run(finished, unbroken, log, tiny_checkpoint, capsys):
    as_if_by_other_code(finished)
    (finished / "manifest.json").unlink()
    assert run(log, finished, tiny_checkpoint) == 0  # only the summary was left

    for name in f"rewrites/{PART}", "manifest.json":
        (finished / name).unlink()
        before = stamps(finished)
        assert run(log, finished, tiny_checkpoint) == 2
        assert "other code (cgm 0.0.9+abc)" in error_line(capsys)
        assert stamps(finished) == before

    shutil.rmtree(finished / "rewrites")  # with nothing to lose, it starts again
    assert run(log, finished, tiny_checkpoint) == 0
    assert rewrites_in(finished) == rewrites_in(unbroken)


def test_a_worker_with_other_code_refuses_its_part():
    with pytest.raises(InputError, match="the launcher has cgm 0.0.9"):
        next(rewriting._read_part(None, "0.0.9"))


def test_the_version_names_the_code(capsys):
    with pytest.raises(SystemExit, match="^0$"):
        cgm.main(["--version"])
    assert capsys.readouterr().out == f"cgm {code_version()}\n"


def test_an_emptied_run_json_is_named(finished, log, tiny_checkpoint, capsys):
    (finished / "run.json").write_bytes(b"")
    assert run(log, finished, tiny_checkpoint) == 2
    line = error_line(capsys)
    assert "run.json is damaged" in line and "--overwrite" in line
    assert run(log, finished, tiny_checkpoint, "--overwrite") == 0
