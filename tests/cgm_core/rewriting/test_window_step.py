"""Utterances that linger in the window are for the generator alone."""

from dataclasses import replace

import pytest
import torch

from cgm_core import Rewriter, Turn
from cgm_core.gate.classifier import Gate
from cgm_core.rewriting.models import Checkpoint
from schemas.checkpoint import Calibration
from schemas.settings import RewriteSettings
from tests import tiny

SAID = [*tiny.NAMES[:6], "Who is that?"]
DIALOGUE = [
    Turn(dialogue_id="d", turn_index=index, role=("user", "assistant")[index % 2], text=text)
    for index, text in enumerate(SAID)
]


@pytest.fixture(scope="module")
def make(tiny_checkpoint):
    """With a window of 2 that moves 5 at a time, and a gate that passes every turn."""
    loaded = Checkpoint.load(tiny_checkpoint)
    loaded.prepare(torch.device("cpu"), "fp32")

    def make(step=5, **settings):
        shape = loaded.config.generator.model_copy(update={"window_step": step})
        changes = {"generator": shape, "calibration": Calibration(min_same_domain=0)}
        checkpoint = replace(loaded, config=loaded.config.model_copy(update=changes))
        return Rewriter(checkpoint, RewriteSettings(history="raw", **settings))

    return make


def last_row(rewriter):
    return rewriter.rewrite_dialogues([DIALOGUE])[0][-1]


@pytest.mark.parametrize(("window", "seen"), [(None, 6), (1, 1), (2, 2)])
def test_a_window_that_the_user_names_is_exact(make, window, seen):
    assert last_row(make(window=window)).history == tuple(SAID[-seen - 1 : -1])


def test_the_gate_and_the_context_keep_to_the_window(make, monkeypatch):
    read, review = [], Gate.review
    monkeypatch.setattr(Gate, "review", lambda g, e, **k: read.extend(e) or review(g, e, **k))
    assert last_row(make()).context == last_row(make(step=1)).context != ()
    assert {len(example.history) for example in read} == {2}


def test_an_llm_is_sent_the_window_alone(make, llm):
    last_row(make(**llm.settings, llm_below=1))
    assert llm.asked[-1]["history"] == [{"same": SAID[4]}, {"other": SAID[5]}]


def test_a_continued_dialogue_has_the_window_of_an_unbroken_one(make):
    rewriter = make(step=3)
    [whole] = rewriter.rewrite_dialogues([DIALOGUE])
    [rest] = rewriter.rewrite_dialogues([DIALOGUE[3:]], earlier={"d": whole[:3]})
    assert [row.history for row in rest] == [row.history for row in whole[3:]]
    assert len(rest[-1].history) == 3
