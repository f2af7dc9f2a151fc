import gzip
import json
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from cgm_core.generators.cgm.prompter import Prompter
from pipelines import ingest
from pipelines.readers import limits, read_dialogues
from pipelines.readers.reading import read_split
from pipelines.stages import chunks, ingesting, logs
from pipelines.transforms import pinned_checkpoint
from schemas.errors import DamagedPart
from tests.pipelines.support import (
    copy_task,
    error_line,
    read_json,
    rewrites_in,
    run,
    write_log,
)

BAD_LINES = [
    b'{"dialogue_id": "x", "text": "cut of',
    b'{"dialogue_id": "x"}',
    b'{"dialogue_id": "x", "text": "\\ud83d"}',
    b'{"dialogue_id": "x", "text": "caf\xe9"}',
]


def ingested(log, output, *more):
    return ingest.main(["--input", str(log), "--output", str(output), *more])


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setattr(pinned_checkpoint, "_load", lambda *_: pytest.fail("the model was loaded"))


good_rows = st.fixed_dictionaries({"dialogue_id": st.sampled_from("abcdef"), "text": st.text()})


@settings(
    max_examples=8,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(good_rows | st.sampled_from(BAD_LINES[:3]), min_size=5, max_size=40), st.integers(1, 9)
)
@example(BAD_LINES[:3] * 4, 1)
def test_every_record_ends_as_a_turn_or_a_rejection(monkeypatch, rows, part_size):
    # Small enough that there are several splits, chunks, groups and parts.
    monkeypatch.setattr(logs, "plan_reading", partial(logs.plan_reading, split_bytes=300))
    monkeypatch.setattr(ingesting, "_HELD_CHARACTERS", 1_000)
    monkeypatch.setattr(chunks, "GROUP_BYTES", 400)
    rows = [{"dialogue_id": "a", "text": "Hello"}, *rows]
    with tempfile.TemporaryDirectory() as scratch:
        log, output = write_log(Path(scratch, "log.jsonl"), rows), Path(scratch, "out")
        assert ingested(log, output, "--max-rejected=1", f"--part-size={part_size}") == 0
        turns, rejected = (pd.read_parquet(output / table) for table in ("turns", "rejected"))
        parts = [pd.read_parquet(path) for path in (output / "turns").iterdir()]
        records = read_json(output / "manifest.json")["records"]

    good = [(line, row["text"]) for line, row in enumerate(rows, 1) if isinstance(row, dict)]
    bad = [line for line, row in enumerate(rows, 1) if isinstance(row, bytes)]
    assert sorted(zip(turns.source_line, turns.text, strict=True)) == good
    assert sorted(rejected.source_line) == bad
    assert records == {"read": len(rows), "accepted": len(good), "rejected": len(bad)}
    assert sum(part.dialogue_id.nunique() for part in parts) == turns.dialogue_id.nunique()
    assert all(len(part) <= part_size or part.dialogue_id.nunique() == 1 for part in parts)


def test_too_many_bad_lines_stop_the_run_before_the_model(
    tiny_checkpoint, tmp_path, capsys, no_model
):
    log = write_log(tmp_path / "log.jsonl", copy_task(2) + BAD_LINES)
    assert run(log, tmp_path / "out", tiny_checkpoint) == 2
    line = error_line(capsys)
    assert "4 of 14 records" in line and "--max-rejected" in line and "log.jsonl line 11" in line
    assert not (tmp_path / "out/manifest.json").exists()


def test_a_higher_limit_goes_on_and_warns(tiny_checkpoint, tmp_path, capsys):
    log = write_log(tmp_path / "log.jsonl", copy_task(2) + BAD_LINES)
    assert run(log, tmp_path / "out", tiny_checkpoint) == 2
    assert run(log, tmp_path / "out", tiny_checkpoint, "--max-rejected", "0.3") == 0
    assert "warning: 4 of 14 records could not be read" in capsys.readouterr().err
    assert len(rewrites_in(tmp_path / "out")) == 10
    assert "refused" not in read_json(tmp_path / "out/run.json")


def test_a_truncated_gzip_is_one_line_and_a_mended_one_runs(tmp_path, capsys, caplog):
    rows = ({"dialogue_id": i // 9, "text": f"Order {i**3} is late"} for i in range(30_000))
    whole = gzip.compress("\n".join(map(json.dumps, rows)).encode())
    log = tmp_path / "log.jsonl.gz"
    log.write_bytes(whole[:-20])
    assert ingested(log, tmp_path / "out") == 2
    line = error_line(capsys)
    assert "log.jsonl.gz is truncated" in line and "while running" not in line
    assert not any(record.exc_info for record in caplog.records)
    log.write_bytes(whole)
    assert ingested(log, tmp_path / "out") == 0


def test_rows_with_one_index_are_both_kept(tiny_checkpoint, tmp_path, capsys):
    rows = copy_task(1)
    run(write_log(tmp_path / "log.jsonl", rows + rows[:2]), tmp_path / "out", tiny_checkpoint)
    assert [row.turn_index for row in rewrites_in(tmp_path / "out")] == [0, 0, 1, 1, 2, 3, 4]
    assert "repeat an index of their dialogue: 2" in capsys.readouterr().err


def test_a_dialogue_over_the_limit_is_rejected_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DIALOGUE_TURNS", 5)
    rows = copy_task(2) + [{"dialogue_id": "long", "text": "Hi"}] * 6 + BAD_LINES[:1]
    log = write_log(tmp_path / "log.jsonl", rows)
    assert ingested(log, tmp_path / "out", "--max-rejected=1") == 0
    assert sorted(pd.read_parquet(tmp_path / "out/rejected").source_line) == [*range(11, 18)]
    assert len(pd.read_parquet(tmp_path / "out/turns")) == 10


def test_a_turn_that_breaks_the_model_fails_alone(tiny_checkpoint, tmp_path, monkeypatch, capsys):
    build = Prompter.build

    def fragile(self, example, *more):
        if example.text == "Boom":
            raise ValueError("broken")
        return build(self, example, *more)

    monkeypatch.setattr(Prompter, "build", fragile)
    rows = copy_task(2)
    rows[4]["text"], rows[9]["text"] = "Boom", "Who is that? " * 500
    assert run(write_log(tmp_path / "log.jsonl", rows), tmp_path / "out", tiny_checkpoint) == 0
    written = rewrites_in(tmp_path / "out")
    assert (written[4].status, written[4].rewrite) == ("failed", "Boom")
    assert (written[9].reason, written[9].rewrite) == ("too_long", rows[9]["text"])
    assert [written[2].rewrite, written[7].rewrite] == ["Who is Ada?", "Who is Bo?"]
    assert "turns that broke the model: 1" in capsys.readouterr().err


def test_the_run_notices_a_turn_lost_in_the_shuffle(log, tmp_path, monkeypatch, capsys):
    unpack = chunks.unpack
    monkeypatch.setattr(chunks, "unpack", lambda chunk: unpack(chunk)[1:])
    assert ingested(log, tmp_path) == 1
    assert "60 turns were accepted, but turns has 59 rows" in error_line(capsys)


def test_repeats_and_empty_chats_are_counted(tmp_path, monkeypatch, capsys):
    said = [{"role": role, "content": role} for role in ("user", "assistant") * 2]
    rows = [{"id": name, "messages": said[:n]} for name, n in [("a", 2), ("a", 4), ("b", 0)]]
    log = write_log(tmp_path / "log.jsonl", rows)
    assert ingested(log, tmp_path / "out") == 0
    manifest = read_json(tmp_path / "out/manifest.json")
    counts = ("turns_read", "repeated_turns", "turns", "empty_records")
    assert [manifest[name] for name in counts] == [6, 2, 4, 1]

    monkeypatch.setattr("pipelines.readers.linking.requests.numbered", lambda _, turns: turns[1:])
    assert ingested(log, tmp_path / "lossy") == 1
    assert "4 turns were accepted, but turns has 3 rows" in error_line(capsys)


def test_a_group_too_large_for_memory_is_written_in_slices(log, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "SLICE_CHARACTERS", 200)
    assert ingested(log, tmp_path) == 0
    parts = [pd.read_parquet(path) for path in (tmp_path / "turns").iterdir()]
    assert len(parts) > 1 and sum(part.dialogue_id.nunique() for part in parts) == 12
    assert sum(map(len, parts)) == 60


def test_damaged_counts_are_named_and_made_again(log, tmp_path):
    assert ingested(log, tmp_path) == 0
    counts = read_json(path := tmp_path / "ingest.json")
    for damaged in [], {}, counts | {"parts": 1}, counts | {"turns": 59}, counts | {"late": ""}:
        path.write_text(json.dumps(damaged))
        with pytest.raises(DamagedPart, match="ingest.json is damaged"):
            read_dialogues(tmp_path)
    assert ingested(log, tmp_path) == 0 and read_json(path) == counts


def test_the_run_notices_a_record_that_a_reader_drops(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        "pipelines.stages.ingesting.read_split", lambda *given: list(read_split(*given))[:-1]
    )
    log = write_log(tmp_path / "log.jsonl", copy_task(1) + BAD_LINES[:1])
    assert ingested(log, tmp_path / "out") == 1
    assert "6 records were read, but 5 accepted and 0 rejected" in error_line(capsys)


def test_the_run_notices_a_doubled_part(log, tiny_checkpoint, tmp_path, capsys):
    run(log, tmp_path, tiny_checkpoint)
    (tmp_path / "manifest.json").unlink()
    part = next((tmp_path / "rewrites").iterdir())
    part.with_name("part-00009-00009.parquet").write_bytes(part.read_bytes())
    assert run(log, tmp_path, tiny_checkpoint) == 1
    assert "has 70 rows" in error_line(capsys)
    assert not (tmp_path / "manifest.json").exists()
