import shutil
import signal
import subprocess
import sys
from unittest import mock

import pytest

from cgm_core import Rewriter
from pipelines import ingest
from pipelines.stages import rewriting
from tests.pipelines.support import (
    child_environment,
    copy_task,
    error_line,
    flags,
    read_json,
    rewrites_in,
    run,
    stamps,
    write_log,
)

# The real command, killed when its third part is written and not yet renamed.
KILLED_RUN = """
import os, runpy, signal

def rename(source, destination, rename=os.replace, parts=[]):
    if "/rewrites/" in str(destination):
        parts.append(destination)
        if len(parts) == 3:
            os.kill(os.getpid(), signal.SIGKILL)
    rename(source, destination)

os.replace = rename
runpy.run_module("pipelines.rewrite", run_name="__main__")
"""


@pytest.fixture
def finished(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "out")


@pytest.fixture
def model_calls(monkeypatch):
    calls, original = [], Rewriter.rewrite_dialogues

    def counted(self, dialogues, **keywords):
        calls.append(dialogues)
        return original(self, dialogues, **keywords)

    monkeypatch.setattr(Rewriter, "rewrite_dialogues", counted)
    return calls


def test_a_killed_run_resumes(unbroken, log, tiny_checkpoint, tmp_path, model_calls):
    command = [sys.executable, "-c", KILLED_RUN, *flags(log, tmp_path, tiny_checkpoint)]
    assert subprocess.run(command, env=child_environment()).returncode == -signal.SIGKILL
    assert len(rewrites_in(tmp_path)) == 20
    assert len(list(tmp_path.rglob("_*"))) == 1
    whole = {name: stamp for name, stamp in stamps(tmp_path).items() if "/_" not in name}

    assert run(log, tmp_path, tiny_checkpoint) == 0
    assert len(model_calls) == 4
    assert stamps(tmp_path).items() >= whole.items()
    assert stamps(tmp_path).keys() == stamps(unbroken).keys()
    assert rewrites_in(tmp_path) == rewrites_in(unbroken)
    assert read_json(tmp_path / "metrics.json") == read_json(unbroken / "metrics.json")


def test_ctrl_c_loses_only_the_part_in_hand(unbroken, log, tiny_checkpoint, tmp_path, capsys):
    original = Rewriter.rewrite_dialogues

    def interrupted(self, dialogues, **keywords):
        if len(rewrites_in(tmp_path)) == 30:
            raise KeyboardInterrupt
        return original(self, dialogues, **keywords)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Rewriter, "rewrite_dialogues", interrupted)
        assert run(log, tmp_path, tiny_checkpoint) == 1
    assert capsys.readouterr().err.endswith("interrupted: repeat the command to go on\n")
    assert run(log, tmp_path, tiny_checkpoint) == 0
    assert rewrites_in(tmp_path) == rewrites_in(unbroken)


def test_a_run_cut_short_in_ingest_resumes(finished, unbroken, log, tiny_checkpoint):
    shutil.rmtree(finished / "rewrites")
    for name in "manifest.json", "ingest.json", "turns/part-00000-00003.parquet":
        (finished / name).unlink()
    assert run(log, finished, tiny_checkpoint) == 0
    assert rewrites_in(finished) == rewrites_in(unbroken)


def test_a_finished_run_is_left_alone(finished, log, tiny_checkpoint, capsys):
    before = stamps(finished)
    log.touch()
    assert run(log, finished, tiny_checkpoint) == 0
    assert stamps(finished) == before
    assert "60 turns in 12 dialogues" in capsys.readouterr().out


def test_a_retried_bundle_skips_the_parts_that_it_wrote(
    finished, unbroken, log, tiny_checkpoint, monkeypatch, model_calls
):
    (finished / "rewrites/part-00000-00002.parquet").unlink()
    pending = rewriting._pending_parts
    monkeypatch.setattr(rewriting, "_pending_parts", lambda *given: 2 * pending(*given))
    assert run(log, finished, tiny_checkpoint) == 0
    assert len(model_calls) == 1
    assert rewrites_in(finished) == rewrites_in(unbroken)


@pytest.mark.parametrize(
    ("more", "told"),
    [
        (["--beams", "2"], "beams was 1, and is now 2"),
        (["--part-size", "20"], "part_size was 10"),
        (["--role", "guest=user"], "role was"),
    ],
)
def test_other_settings_are_refused(finished, log, tiny_checkpoint, capsys, more, told):
    before = stamps(finished)
    assert run(log, finished, tiny_checkpoint, *more) == 2
    line = error_line(capsys)
    assert told in line and "--overwrite" in line
    assert stamps(finished) == before


def test_another_model_is_refused_and_a_moved_one_is_not(
    finished, log, tiny_checkpoint, tmp_path, capsys
):
    model = shutil.copytree(tiny_checkpoint, tmp_path / "model")
    assert run(log, finished, model) == 0
    config = model / "config.json"
    config.write_text(config.read_text().replace('"window": 2', '"window": 3'))
    assert run(log, finished, model) == 2
    assert "another model" in error_line(capsys)


def test_an_input_edited_to_the_same_size_is_refused(tiny_checkpoint, tmp_path, capsys):
    log = write_log(tmp_path / "log.jsonl", copy_task(1))
    run(log, tmp_path / "out", tiny_checkpoint)
    log.write_text(log.read_text().replace("Ada", "Ida"))
    assert run(log, tmp_path / "out", tiny_checkpoint) == 2
    assert "log.jsonl has changed" in error_line(capsys)


def test_overwrite_removes_only_the_products_files(finished, tiny_checkpoint, tmp_path):
    mine = [finished / "notes.txt", finished / "rewrites/_notes.txt"]
    for path in mine:
        path.write_text("mine")
    log = write_log(tmp_path / "log.jsonl", copy_task(1))
    assert run(log, finished, tiny_checkpoint, "--overwrite") == 0
    assert len(rewrites_in(finished)) == 5
    assert [path.read_text() for path in mine] == ["mine", "mine"]


@pytest.mark.parametrize("name", ["report.html", "run.json", "rewrites/mine.parquet"])
def test_a_strangers_file_is_neither_replaced_nor_mixed_in(
    log, tiny_checkpoint, tmp_path, capsys, name
):
    (tmp_path / "rewrites").mkdir()
    (tmp_path / name).write_text("mine")
    assert run(log, tmp_path, tiny_checkpoint) == 2
    assert "another --output" in error_line(capsys)
    assert list(stamps(tmp_path)) == [name]


def test_overwrite_never_removes_the_input(log, tiny_checkpoint, tmp_path, capsys):
    ingest.main(["--input", str(log), "--output", str(tmp_path)])
    before = stamps(tmp_path)
    assert run(tmp_path, tmp_path, tiny_checkpoint, "--overwrite") == 2
    assert "the input is part of the run" in error_line(capsys)
    assert stamps(tmp_path) == before


def test_an_output_inside_the_input_folder_is_not_more_input(tiny_checkpoint, tmp_path):
    write_log(tmp_path / "log.jsonl", copy_task(1))
    output = tmp_path / "out [1]"
    with mock.patch("pipelines.stages.ingesting.read_split", side_effect=KeyboardInterrupt):
        assert run(tmp_path, output, tiny_checkpoint) == 1
    assert run(tmp_path, output, tiny_checkpoint) == 0
    assert len(rewrites_in(output)) == 5


@pytest.mark.parametrize("more", [[], ["--overwrite"]])
@pytest.mark.parametrize("name", ["manifest.json", "metrics.json", "report.html", "run.json"])
def test_overwrite_is_only_for_a_folder_that_holds_a_run(log, tmp_path, capsys, name, more):
    (tmp_path / name).write_text('{"format_version": 1}')
    before = stamps(tmp_path)
    assert ingest.main(["--input", str(log), "--output", str(tmp_path), *more]) == 2
    line = error_line(capsys)
    assert line.endswith("give another --output") and "--overwrite" not in line
    assert stamps(tmp_path) == before


def test_a_private_runs_statistics_quote_nothing(tiny_checkpoint, tmp_path, capsys):
    log = write_log(tmp_path / "log.jsonl", [*copy_task(1), b"my secret"])
    more = ["--report-samples", 0, "--max-rejected", 1]
    assert run(log, tmp_path / "out", tiny_checkpoint, *more) == 0
    assert "secret" not in (tmp_path / "out/statistics.json").read_text()
    assert "; 1 record rejected." in capsys.readouterr().out
