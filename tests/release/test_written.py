"""What release 0.1.0 wrote opens whole. `make_written.py` says how it was made."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from cgm_core import Rewriter
from pipelines import evaluate, export, ingest, rewrite, train
from pipelines.readers import read_dialogues
from pipelines.run.folder import REWRITES, RunFolder
from schemas.errors import DamagedPart
from tests.pipelines.support import stamps

WRITTEN = Path(__file__).with_name("written")
REWRITE = "--input log.jsonl --model cgm --output cgm-run --part-size 10"
OUTCOME = ("dialogue_id", "turn_index", "text", "rewrite", "status", "edits")


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    """A run knows its log by the absolute path, so that one value is changed to the copy's."""
    copy = shutil.copytree(WRITTEN, tmp_path / "written").resolve()
    for path in copy.glob("*/run.json"):
        described = json.loads(path.read_text())
        described["inputs"][0]["path"] = str(copy / "log.jsonl")
        path.write_text(json.dumps(described))
    monkeypatch.chdir(copy)


def run(command, flags):
    assert command.main(flags.split()) == 0


def rows(table, columns=None):
    """As any Parquet reader has them."""
    found = pq.read_table(table).sort_by(
        [("dialogue_id", "ascending"), ("turn_index", "ascending")]
    )
    return found.select(columns or found.column_names).to_pylist()


def scores(folder):
    found = json.loads(Path(folder, "metrics.json").read_text())
    return {(r["system"], r["group_by"], r["group"], r["metric"]): r["value"] for r in found}


def test_every_value_of_a_run_is_read():
    folder = RunFolder("cgm-run")
    read = [asdict(row) for part in folder.parts(REWRITES) for row in folder.read_rewrites(part)]
    for stored, row in zip(rows("cgm-run/rewrites"), read, strict=True):
        row |= {"history": list(row["history"]), "edits": list(row["edits"])}
        assert {column: row[column] for column in stored} == stored


@pytest.mark.parametrize("kind", ["cgm", "tptr"])
def test_a_checkpoint_rewrites_the_ingested_turns_as_it_did(kind):
    run(rewrite, f"--input ingested --model {kind} --output new --precision fp32")
    then = f"{kind}-run/rewrites"
    assert rows("new/rewrites", OUTCOME) == rows(then, OUTCOME)
    assert rows("new/turns") == [row | {"source_place": None} for row in rows("ingested/turns")]
    confidences = ([row["confidence"] for row in rows(table)] for table in ("new/rewrites", then))
    assert next(confidences) == pytest.approx(next(confidences), abs=1e-4)


@pytest.mark.parametrize(
    ("command", "flags"),
    [(rewrite, REWRITE), (ingest, "--input log.jsonl --output ingested")],
    ids=["rewrite", "ingest"],
)
def test_repeating_a_finished_command_changes_nothing(command, flags, capsys):
    before = stamps(Path())
    run(command, flags)
    assert "30 turns in 6 dialogues" in capsys.readouterr().out
    assert stamps(Path()) == before


def test_a_run_that_lacks_only_its_summary_is_finished():
    for name in "manifest.json", "statistics.json":
        Path("cgm-run", name).unlink()
    run(rewrite, REWRITE)
    assert rows("cgm-run/rewrites") == rows(WRITTEN / "cgm-run/rewrites")
    assert RunFolder("cgm-run").read_manifest()["statuses"]["rewritten"] == 6


def test_a_half_rewritten_run_is_kept_from_newer_rules(capsys):
    for name in "manifest.json", "rewrites/part-00000-00001.parquet":
        Path("cgm-run", name).unlink()
    before = stamps(Path())
    assert rewrite.main(REWRITE.split()) == 2
    assert "other code (cgm 0.1.0)" in capsys.readouterr().err
    assert stamps(Path()) == before


@pytest.mark.parametrize("table", ["turns", "rewrites", "rejected"])
def test_a_missing_part_is_noticed_without_checksums(table):
    Path("cgm-run", table, "part-00000-00001.parquet").unlink()
    with pytest.raises(DamagedPart, match=f"cgm-run/{table}"):
        RunFolder("cgm-run").parts(table)


def test_a_run_is_scored_as_it_was():
    run(evaluate, "--input cgm-run --output scored")
    assert scores("cgm-run").items() <= scores("scored").items()


def test_runs_are_compared():
    run(evaluate, "--input cgm-run --input tptr-run --output compared --resamples 100")
    compared = json.loads(Path("compared/comparison.json").read_text())
    [exact] = [row for row in compared if row["metric"] == "exact_match"]
    assert (exact["value"], exact["difference"], exact["n"]) == (100, 0, 18)


def test_a_run_gives_the_turns_to_review_that_it_gave():
    def to_review(sheet):
        dialogues, rejected = read_dialogues([sheet])
        assert len(dialogues) == 12 and not rejected
        return sorted([(turn.text, turn.reference or "") for turn in turns] for turns in dialogues)

    run(evaluate, "--input cgm-run --review new.csv")
    pd.read_csv("new.csv", dtype=str).assign(checked="x").to_csv("new.csv", index=False)
    # The sheet has more history now.
    assert sorted(turns[-3:] for turns in to_review("new.csv")) == to_review("review.csv")
    asked = [("I met Ada today.", ""), ("Good.", ""), ("Who is that?", "Who is Ada?")]
    assert asked in to_review("review.csv")


@pytest.mark.parametrize("lessons", ["review.csv", "cgm-run"])
def test_training_goes_on_from_a_checkpoint(lessons):
    run(train, f"--input {lessons} --from cgm --output adapted --max-steps 1")
    result = Rewriter.load("adapted").rewrite(["I met Bo today.", "Good."], "Who is that?")
    assert result.rewrite == "Who is Bo?"


def test_a_run_is_exported():
    run(export, "--input cgm-run --as turns --output turns.parquet")
    columns = ["dialogue_id", "turn_index", "rewrite", "status"]
    asked = [row for row in rows("cgm-run/rewrites", columns) if row["status"] != "skipped"]
    assert rows("turns.parquet", columns) == asked
