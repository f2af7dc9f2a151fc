"""What an export may replace, and what it says that it left out. The runs are stored ones."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from pipelines import export
from pipelines.readers import read_dialogues
from tests.pipelines.support import error_line
from tests.release.test_written_2 import in_a_copy  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_a_copy")


def status(run, output, *flags):
    return export.main(["--input", run, "--output", output, *flags])


def change(path, **values):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | values))


@pytest.mark.parametrize(
    ("run", "output"),
    [
        ("tuesday", "monday.jsonl"),
        ("monday", "tuesday.jsonl"),
        ("tuesday", "monday/manifest.json"),
        ("tuesday", "link.jsonl"),
    ],
)
def test_a_file_of_a_linked_run_is_not_replaced(run, output, capsys):
    Path("link.jsonl").hardlink_to("monday.jsonl")
    before = Path(output).read_bytes()
    assert status(run, output, "--as", "turns") == 2
    assert "give another --output" in error_line(capsys)
    assert Path(output).read_bytes() == before


def test_a_log_is_known_after_rotation_and_a_copy_may_be_replaced():
    shutil.copy("monday.jsonl", "old.jsonl")
    assert status("tuesday", "old.jsonl") == 0
    Path("monday.jsonl").replace("old.jsonl")
    assert status("tuesday", "old.jsonl") == 2


def test_the_log_of_a_deleted_run_is_not_replaced(capsys):
    shutil.rmtree("monday")
    assert status("tuesday", "monday.jsonl") == 2
    assert "which may have read it, is gone" in error_line(capsys)
    assert status("tuesday", "exports/a.jsonl") == status("tuesday", "exports/a.jsonl") == 0


def test_one_day_of_several_says_what_it_does_not_cover(capsys):
    assert status("tuesday", "out.jsonl", "--replace") == 0
    assert "does not cover 1 earlier run, the last in" in capsys.readouterr().err
    assert status("tuesday", "out.jsonl", "--replace", "--input", "monday") == 0
    assert "cover" not in capsys.readouterr().err


def test_a_sampled_run_says_what_it_does_not_cover(capsys):
    """As if the sample had left out a dialogue at the end of Tuesday's log."""
    with Path("tuesday.jsonl").open("a") as log:
        log.write('{"dialogue_id": "Zed", "role": "user", "text": "And that?"}\n')
    run = json.loads(Path("tuesday/run.json").read_text())
    grown = {"bytes": Path("tuesday.jsonl").stat().st_size, "fingerprint": "modified:0"}
    sampled = run["settings"] | {"sample": 0.5}
    change("tuesday/run.json", inputs=[run["inputs"][0] | grown], settings=sampled)
    change("tuesday/manifest.json", unsampled_turns=1)
    assert status("tuesday", "out.jsonl", "--replace") == 0
    warnings = capsys.readouterr().err
    assert "not covered: 1 user turn of the logs" in warnings
    assert "took --sample 0.5, and did not cover 1 turn" in warnings


def test_pairs_are_written_and_the_rest_counted(capsys):
    assert status("monday", "pairs.jsonl", "--as", "pairs", "--input", "tuesday") == 0
    records = list(map(json.loads, Path("pairs.jsonl").read_text().splitlines()))
    pairs = [[message["content"] for message in record["messages"]] for record in records]
    assert len(pairs) == 12 and ["Who is Ada?", "A friend."] in pairs
    assert "6 user turns left out:\n        6  no answer\n" in capsys.readouterr().out


@pytest.mark.parametrize("output", ["turns.parquet", "turns.csv"])
def test_turns_have_the_runs_columns_and_then_the_logs(output):
    assert status("tuesday", output, "--as", "turns") == 0
    table = pd.read_parquet(output) if output.endswith("parquet") else pd.read_csv(output)
    assert list(table)[-5:] == ["need", "reason", "context", "reference", "channel"]
    assert list(table.channel) == ["café"] * 2 and table.need.min() > 0.5
    [turns], _ = read_dialogues(output)
    assert [turn.text for turn in turns] == ["Who is that?", "Thanks."]


def test_in_a_bucket_an_export_is_replaced_and_a_later_runs_file_is_not(bucket):
    monday = bucket.upload(Path("monday"), "runs/monday")
    bucket.upload(Path("tuesday"), "runs/tuesday")
    flags = "--as", "turns", *bucket.beam_flags
    assert [status(monday, bucket.url("out.csv"), *flags) for _ in range(2)] == [0, 0]
    assert status(monday, bucket.url("runs/tuesday/metrics.json"), *flags) == 2
