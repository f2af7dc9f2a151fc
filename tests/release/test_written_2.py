"""What was written in format 2 opens whole. `make_written_2.py` says how it was made."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from cgm_core import Rewriter
from pipelines import export
from pipelines.readers import read_dialogues
from pipelines.run.folder import REWRITES, RunFolder
from schemas.errors import DamagedPart

WRITTEN = Path(__file__).with_name("written-2")
HISTORY = ["I met Bo today.", "Good.", "Who is Bo?", "A friend."]


@pytest.fixture
def in_a_copy(tmp_path, monkeypatch):
    """A run knows its log by the absolute path, so that is changed to the copy's."""
    copy = shutil.copytree(WRITTEN, tmp_path / "written").resolve()
    for path in copy.glob("*/run.json"):
        path.write_text(path.read_text().replace("/tmp/cgm-format-2/kept", copy.as_posix()))
    monkeypatch.chdir(copy)


def test_every_value_of_a_run_is_read():
    folder = RunFolder(str(WRITTEN / "monday"))
    assert folder.read_run()["format_version"] == 2
    read = [asdict(row) for part in folder.parts(REWRITES) for row in folder.read_rewrites(part)]
    for stored, row in zip(pq.read_table(folder.path(REWRITES)).to_pylist(), read, strict=True):
        row |= {"history": list(row["history"]), "edits": list(row["edits"])}
        assert row == stored | {"fault": None, "context": (), "source_place": None}


def test_its_checksums_are_still_checked(in_a_copy):
    folder = RunFolder("monday")
    [other] = RunFolder("tuesday").parts(REWRITES)
    part = folder.parts(REWRITES)[0]
    shutil.copy(other.path, part.path)
    with pytest.raises(DamagedPart, match="checksum"):
        part.read()


def test_two_days_are_exported_as_one(in_a_copy):
    flags = "--input monday --input tuesday --as openai --replace --output chats.jsonl"
    assert export.main(flags.split()) == 0
    chats = list(map(json.loads, Path("chats.jsonl").read_text().splitlines()))
    assert sorted(chat["id"] for chat in chats) == ["Ada", "Bo", "Cy", "Di", "Ed", "Flo"]
    for chat in chats:
        assert len(chat["messages"]) == 5
        assert chat["messages"][2]["content"] == f"Who is {chat['id']}?"


def test_a_review_sheet_gives_every_row_as_a_reference():
    dialogues, rejected = read_dialogues([str(WRITTEN / "review.csv")])
    assert len(dialogues) == 10 and not rejected
    assert all(turns[-1].reference for turns in dialogues)
    assert ("Who is that?", "Who is Bo?") in [(t[-1].text, t[-1].reference) for t in dialogues]


@pytest.mark.parametrize("effort", ["fast", "balanced", "best"])
@pytest.mark.parametrize(("policy", "thanks"), [("full", "Thanks for Bo."), ("minimal", "Thanks.")])
def test_a_checkpoint_keeps_its_editor_and_both_policies(effort, policy, thanks):
    rewriter = Rewriter.load(WRITTEN / "cgm", effort=effort, policy=policy, precision="fp32")
    asked = rewriter.rewrite(HISTORY[:2], "Who is that?")
    assert asked.rewrite == "Who is Bo?"
    assert effort != "fast" or asked.rewritten_by == "editor"
    assert rewriter.rewrite(HISTORY, "Thanks.").rewrite == thanks
