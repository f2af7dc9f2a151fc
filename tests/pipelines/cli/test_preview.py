import re
from functools import partial

import pytest

from pipelines import rewrite
from pipelines.cli import preview
from pipelines.stages import logs
from tests.pipelines.support import copy_task, write_log


@pytest.fixture
def shown(tiny_checkpoint, tmp_path, capsys):
    def show(rows, *more):
        log = write_log(tmp_path / "log.jsonl", rows)
        flags = ["--input", log, "--output", tmp_path / "out", "--model", tiny_checkpoint]
        assert rewrite.main([*map(str, [*flags, *more]), "--preview", "2"]) == 0
        assert list(tmp_path.iterdir()) == [log]
        return capsys.readouterr().out

    return show


def test_it_shows_the_mapping_the_edits_and_an_estimate(shown):
    rows = [
        {"session_id": row["dialogue_id"], "speaker": row["role"], "message": row["text"]}
        for row in sorted(copy_task(), key=lambda row: row["turn_index"])
    ]
    text = shown([*rows, b"{"])
    assert "text=message" in text
    assert "Who is [-that-]{+Ada+}?" in text and "{+Bo+}" in text and "Cy" not in text
    assert "line 61" in text
    assert "The input has 60 turns" in text


def test_it_times_each_effort_where_there_is_an_editor(shown, editor_checkpoint):
    by_effort = r"by --effort: fast \d+ s, balanced \d+ s, best \d+ s"
    assert re.search(by_effort, shown(copy_task(), "--model", editor_checkpoint))
    assert "without --effort fast" in shown(
        copy_task(), "--model", editor_checkpoint, "--effort", "fast"
    )


def test_fast_without_an_editor_is_warned_of(shown, caplog):
    assert "by --effort" not in shown(copy_task(), "--effort", "fast")
    assert "has no editor" in caplog.text


def test_the_estimate_is_for_the_sample(shown):
    assert "60 turns, and --sample keeps about 15." in shown(copy_task(), "--sample", "0.25")


def test_a_users_text_stays_text(shown):
    text = shown([{"dialogue_id": "\x1b]0;x", "text": "[bold]a[/] :smile: \x1b[2J\nb"}])
    assert "[bold]a[/] :smile: \\x1b[2J\\nb" in text
    assert "\x1b" not in text


def test_the_size_of_a_long_input_is_estimated_from_its_start(shown, monkeypatch):
    monkeypatch.setattr(preview, "_ENOUGH_ROWS", 100)
    monkeypatch.setattr(logs, "plan_reading", partial(logs.plan_reading, split_bytes=9_000))
    estimate = shown(copy_task(120)).partition("The input has about ")[2].split()[0]
    assert int(estimate) == pytest.approx(600, rel=0.05)
