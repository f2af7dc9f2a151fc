"""Which model takes a turn, on a tiny checkpoint whose editor and generator both know the task."""

from dataclasses import replace

import pytest
import torch

from cgm_core import Rewriter, Turn
from cgm_core.rewriting import models
from cgm_core.rewriting.models import Checkpoint
from schemas.checkpoint import Calibration
from schemas.settings import RewriteSettings
from tests import tiny

DIALOGUES = [[Turn(**turn) for turn in tiny.dialogue(name, name)] for name in tiny.NAMES]
WANTED = [f"Who is {name}?" for name in tiny.NAMES]


@pytest.fixture(scope="module")
def checkpoint(editor_checkpoint):
    loaded = Checkpoint.load(editor_checkpoint)
    loaded.prepare(torch.device("cpu"), "fp32")
    return loaded


@pytest.fixture
def run(checkpoint):
    """Gives the follow-ups' rows, and how many candidates each had."""

    def run(effort, **calibration):
        config = checkpoint.config.with_calibration(
            "full", Calibration(min_need=0.2, **calibration)
        )
        seen = []
        rewriter = Rewriter(
            replace(checkpoint, config=config),
            RewriteSettings(effort=effort),
            lambda turn, attempts: seen.append(len(attempts)),
        )
        return [rows[2] for rows in rewriter.rewrite_dialogues(DIALOGUES)], set(seen)

    return run


def test_fast_rewrites_without_building_the_generator(editor_checkpoint, monkeypatch):
    monkeypatch.setattr(models, "build_generator", lambda *_: pytest.fail("it was built"))
    rewritten = Rewriter.load(editor_checkpoint, effort="fast").rewrite_dialogues(DIALOGUES)
    assert [rows[2].rewrite for rows in rewritten] == WANTED
    assert {(rows[2].rewritten_by, rows[2].edits[0].source_turn) for rows in rewritten} == {
        ("editor", 0)
    }
    assert {rows[4].reason for rows in rewritten} == {"complete"}


@pytest.mark.parametrize("effort", ["fast", "best"])
def test_a_withheld_rewrite_still_has_its_context(run, effort):
    rows, _ = run(effort, min_confidence=1)
    assert {row.status for row in rows} == {"abstained"}
    assert [row.context[0].term for row in rows] == tiny.NAMES


@pytest.mark.parametrize(("effort", "candidates"), [("fast", 1), ("balanced", 2), ("best", 2)])
def test_the_generator_runs_at_every_effort_but_fast(run, effort, candidates):
    rows, seen = run(effort)
    assert [row.rewrite for row in rows] == WANTED and seen == {candidates}


@pytest.mark.parametrize(("case", "maker"), [("changed", "cgm"), ("editor+generator", "editor")])
def test_the_surer_model_counts_and_agreement_makes_it_surer(run, case, maker):
    rows, _ = run("best", with_gate={f"{case}.agreement": 2.0})
    assert {row.rewritten_by for row in rows} == {maker}
    assert [row.confidence for row in rows] == pytest.approx([0.881] * len(rows), abs=1e-3)


def test_a_checkpoint_with_no_editor_ignores_the_effort(tiny_checkpoint):
    fast, best = (
        Rewriter.load(tiny_checkpoint, effort=effort).rewrite_dialogues(DIALOGUES)
        for effort in ("fast", "best")
    )
    assert fast == best and fast[0][2].rewritten_by == "cgm"


def test_fast_cannot_do_without_the_gate(editor_checkpoint):
    with pytest.raises(ValueError, match="needs the gate"):
        Rewriter.load(editor_checkpoint, effort="fast", gate=False)
