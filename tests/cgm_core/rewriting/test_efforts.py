"""Which model takes a turn, on a tiny checkpoint whose editor and generator both know the task."""

from dataclasses import replace

import pytest
import torch

from cgm_core import Rewriter, Turn
from cgm_core.rewriting import models, steps
from cgm_core.rewriting.lane import Lane
from cgm_core.rewriting.models import Checkpoint
from cgm_core.training.calibration import calibrate
from cgm_core.training.trials import run_trials
from schemas.checkpoint import Calibration
from schemas.recipe import Thresholds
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
    monkeypatch.setattr(models, "build_generator", lambda config: pytest.fail("it was built"))
    rewritten = Rewriter.load(editor_checkpoint, effort="fast").rewrite_dialogues(DIALOGUES)
    assert [rows[2].rewrite for rows in rewritten] == WANTED
    assert {(rows[2].rewritten_by, rows[2].edits[0].source_turn) for rows in rewritten} == {
        ("editor", 0)
    }
    assert {rows[4].reason for rows in rewritten} == {"complete"}


@pytest.mark.parametrize(
    ("effort", "min_doubt", "candidates"),
    [("fast", 0, 1), ("balanced", 0.9, 1), ("balanced", 0, 2), ("best", 0.9, 2)],
)
def test_the_generator_runs_where_the_effort_and_the_doubt_say(run, effort, min_doubt, candidates):
    rows, seen = run(effort, min_doubt=min_doubt)
    assert [row.rewrite for row in rows] == WANTED and seen == {candidates}


@pytest.mark.parametrize(("case", "maker"), [("changed", "cgm"), ("editor+generator", "editor")])
def test_the_surer_model_counts_and_agreement_makes_it_surer(run, case, maker):
    rows, _ = run("best", with_gate={f"{case}.agreement": 2.0})
    assert {row.rewritten_by for row in rows} == {maker}
    assert [row.confidence for row in rows] == pytest.approx([0.881] * len(rows), abs=1e-3)


def test_balanced_gives_the_generator_an_excerpt_and_the_row_all_of_its_history(run, monkeypatch):
    asked, ask = [], Lane.ask
    monkeypatch.setattr(steps, "excerpt", lambda history, *_: history[-1:])
    monkeypatch.setattr(Lane, "ask", lambda *given: (asked.append(given[1]), ask(*given)))
    rows, _ = run("balanced", min_doubt=0)
    assert {len(request.example.history) for request in asked} == {1}
    assert [row.history for row in rows] == [row.history for row in run("best")[0]]
    assert len(asked[-1].example.history) > 1


def test_a_checkpoint_with_no_editor_ignores_the_effort(tiny_checkpoint):
    fast, best = (
        Rewriter.load(tiny_checkpoint, effort=effort).rewrite_dialogues(DIALOGUES)
        for effort in ("fast", "best")
    )
    assert fast == best and fast[0][2].rewritten_by == "cgm"


def test_fast_cannot_do_without_the_gate(editor_checkpoint):
    with pytest.raises(ValueError, match="needs the gate"):
        Rewriter.load(editor_checkpoint, effort="fast", gate=False)


def test_calibration_leaves_turns_to_an_editor_that_is_right_and_to_no_other(checkpoint):
    trials = run_trials(checkpoint, "full", Calibration(), DIALOGUES)
    wrong = [replace(t, editor=replace(t.editor, right=False, fixed=False)) for t in trials]

    def left_to_the_editor(trials):
        config = checkpoint.config.with_calibration("full", calibrate(trials, Thresholds()))
        seen = []
        Rewriter(
            replace(checkpoint, config=config),
            RewriteSettings(),
            lambda turn, attempts: seen.append((turn.turn_index, len(attempts))),
        ).rewrite_dialogues(DIALOGUES)
        return seen.count((2, 1))

    assert (left_to_the_editor(trials), left_to_the_editor(wrong)) == (len(DIALOGUES), 0)
