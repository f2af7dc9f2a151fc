"""What is wrong before the work starts is one line, and leaves no output."""

import shutil

import pytest

from pipelines import __main__ as cgm
from pipelines import rewrite
from pipelines.transforms.pinned_checkpoint import PinnedCheckpoint
from schemas.errors import CheckpointError
from schemas.settings import RewriteSettings
from tests.pipelines.support import error_line, run, write_log


@pytest.mark.parametrize(
    ("more", "told"),
    [
        (["--overwite"], "unknown flag --overwite: did you mean --overwrite?"),
        (["--num_workerz=3"], "did you mean --num_workers?"),
        (["other.jsonl"], "unexpected argument other.jsonl"),
        (["--num_workers=many"], "--num_workers"),
        (["--runner", "SprintRunner"], "no runner is called SprintRunner"),
        (["--dry_run=true"], "need --runner DataflowRunner"),
        (["--beams", "0"], "--beams 0"),
        (["--history", "best"], "'resolved', 'gold' or 'raw'"),
        (["--column", "Body"], "--column takes KEY=VALUE"),
        (["--column", "text=Body"], "Body"),
        (["--input", "/nowhere/*.jsonl"], "matches no file"),
        (["--model", "/nowhere/model"], "/nowhere/model"),
        (["--output", "nosuch://bucket/out"], "nosuch://bucket/out"),
        (["--policy", "minimal"], "was not taught the minimal policy"),
        (["--preview", "0"], "at least 1"),
    ],
)
def test_bad_arguments(log, tiny_checkpoint, tmp_path, capsys, more, told):
    assert run(log, tmp_path / "out", tiny_checkpoint, *more) == 2
    assert told in error_line(capsys)
    assert not (tmp_path / "out").exists()


def test_no_output(capsys):
    assert rewrite.main([]) == 2
    assert "--output" in error_line(capsys)


def test_no_such_command(capsys):
    assert cgm.main(["rewrote"]) == 2
    assert "rewrote" in error_line(capsys)


def test_an_output_that_is_a_file(log, tiny_checkpoint, capsys):
    assert run(log, log, tiny_checkpoint) == 2
    assert f"cannot write {log}" in error_line(capsys)


def test_a_log_without_text(tiny_checkpoint, tmp_path, capsys):
    log = write_log(tmp_path / "log.jsonl", [{"dialogue_id": "a", "\x1b[2Jzzz": "Hi"}])
    assert run(log, tmp_path / "out", tiny_checkpoint) == 2
    line = error_line(capsys)
    assert "--column text=" in line and "\x1b" not in line


def test_damaged_weights(log, tiny_checkpoint, tmp_path, capsys):
    weights = shutil.copytree(tiny_checkpoint, tmp_path / "model") / "generator.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    assert run(log, tmp_path / "out", tmp_path / "model") == 2
    assert "generator.safetensors is damaged" in error_line(capsys)
    assert not (tmp_path / "out").exists()


def test_a_damaged_backbone_is_found_by_the_worker(log, tiny_checkpoint, tmp_path, capsys):
    model = shutil.copytree(tiny_checkpoint, tmp_path / "model")
    (model / "generator-backbone/model.safetensors").write_bytes(b"")
    assert run(log, tmp_path / "out", model) == 2
    assert "generator-backbone" in error_line(capsys)


def test_a_worker_refuses_another_checkpoint_than_the_launcher_saw(tiny_checkpoint):
    with pytest.raises(CheckpointError, match="not the same on this worker"):
        PinnedCheckpoint(str(tiny_checkpoint), "another fingerprint").load(RewriteSettings())
