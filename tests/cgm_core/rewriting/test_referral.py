"""The local model, with a mock LLM behind it."""

import os
import threading
from dataclasses import replace

import pytest

from cgm_core import Edit, Rewriter, Turn
from cgm_core.generators.llm.ledger import Ledger
from cgm_core.rewriting.cursor import Cursor
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.outcome import Outcome
from cgm_core.rewriting.routing import needs_llm
from schemas.checkpoint import Faithfulness
from schemas.errors import InputError, ModelError
from schemas.settings import RewriteSettings
from tests import tiny
from tests.llm_server import after_the_check, copying, error
from tests.stand_in import completion

MET_BO = ["I met Bo today.", "Good."]
GERMAN = ["Wer hat den Roman Momo geschrieben?", "Das war Michael Ende."]


@pytest.fixture(scope="module")
def checkpoint(tiny_checkpoint):
    import torch

    loaded = Checkpoint.load(tiny_checkpoint)
    loaded.prepare(torch.device("cpu"), "fp32")
    return loaded


@pytest.fixture
def make(checkpoint, llm):
    def make(rule=None, **settings):
        config = checkpoint.config.model_copy(update={"faithfulness": rule} if rule else {})
        chosen = RewriteSettings(**llm.settings | {"llm_retries": 0} | settings)
        return Rewriter(replace(checkpoint, config=config), chosen)

    return make


def dialogues(names=tiny.NAMES):
    return [[Turn(**turn) for turn in tiny.dialogue(name, name)] for name in names]


def told(row):
    return row.status, row.reason, row.rewrite, row.rewritten_by


@pytest.mark.parametrize(
    ("outcome", "least_that_sends"),
    [
        (Outcome("rewritten", need=0.9, confidence=0.75), 0.75),
        (Outcome("unchanged", "unresolved", need=0.75, confidence=0.9), 0.25),
        (Outcome("unchanged", "complete", need=0.25), 0.75),
        (Outcome("abstained", "unfaithful", need=0.75, confidence=0.9), 0.25),
        (Outcome("abstained", "unfaithful", confidence=0.9), 0),
        (Outcome("unchanged", "unresolved", confidence=0.9), 0),
        (Outcome("unchanged", "complete", confidence=0.75), 0.75),
        (Outcome("skipped", "too_long"), 1),
    ],
)
def test_a_result_is_doubtful_by_its_chance_of_being_right(outcome, least_that_sends):
    assert needs_llm(outcome, least_that_sends)
    assert not needs_llm(outcome, least_that_sends - 0.01)


def test_what_the_local_model_is_sure_of_is_not_sent(make, llm, checkpoint):
    alone = Rewriter(checkpoint, RewriteSettings()).rewrite_dialogues(dialogues())
    assert make().rewrite_dialogues(dialogues()) == alone
    assert llm.calls == []


def test_an_answer_becomes_edits_with_sources_and_enters_the_history(make, llm):
    [rows] = make(llm_below=1).rewrite_dialogues(dialogues(["Bo"]))
    assert [told(row) for row in rows[::2]] == [
        ("unchanged", "no_history", "I met Bo today.", None),
        ("rewritten", None, "Who is that Bo?", "llm"),
        ("unchanged", "llm_complete", "Thanks.", None),
    ]
    assert rows[2].edits == (Edit(11, 11, " Bo", source_turn=0),)
    assert rows[2].confidence is None and rows[2].need > 0.5
    assert llm.asked == [
        {"history": [{"same": "I met Bo today."}, {"other": "Good."}], "turn": "Who is that?"},
        {"history": [{"same": "Who is that Bo?"}, {"other": "A friend."}], "turn": "Thanks."},
    ]


def test_the_local_model_reads_the_llms_rewrite(make, llm):
    [rows] = make(min_confidence=1).rewrite_dialogues(dialogues(["Bo"]))
    assert [data["turn"] for data in llm.asked] == ["Who is that?"]
    assert rows[4].history == ("Who is that Bo?", "A friend.")


@pytest.mark.parametrize("rule", [Faithfulness(), Faithfulness(enforce=False)])
@pytest.mark.parametrize(
    "answer",
    [
        "Who is Bo Diddley?",
        "I cannot help with that.",
        "That is Bo.",
        completion("Who is Bo", "length"),
    ],
)
def test_a_bad_answer_is_withheld(make, llm, answer, rule):
    llm.respond = after_the_check(lambda call: answer)
    row = make(rule, min_confidence=1).rewrite(MET_BO, "Who is that?")
    assert told(row) == ("abstained", "unfaithful", "Who is that?", "llm")
    assert row.candidate != row.text and row.confidence is None and row.edits == ()
    assert row.fault


@pytest.mark.parametrize("answer", ["Who is Bo Diddley?", error(400)])
def test_a_local_rewrite_outlives_a_bad_answer(make, llm, answer):
    llm.respond = after_the_check(lambda call: answer)
    row = make(llm_below=1).rewrite(MET_BO, "Who is that?")
    assert told(row) == ("rewritten", None, "Who is Bo?", "cgm") and len(llm.asked) == 1


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"llm_below": 1}, ("rewritten", None, "Who is Bo?", "cgm")),
        ({"min_confidence": 1}, ("abstained", "low_confidence", "Who is that?", "cgm")),
    ],
)
def test_an_echo_does_not_make_a_turn_in_sure_need_complete(make, llm, settings, kept):
    llm.respond = after_the_check(lambda call: "Who is that?")
    assert told(make(**settings).rewrite(MET_BO, "Who is that?")) == kept
    assert len(llm.asked) == 1


def test_another_language_goes_to_the_llm_or_is_skipped(make, llm):
    llm.respond = lambda call: "Wann wurde Michael Ende geboren?"
    rewriter = make(Faithfulness(language="en"), llm_below=0, llm_max_turns=1)
    row = rewriter.rewrite(GERMAN, "Wann wurde er geboren?")
    assert told(row) == ("rewritten", None, "Wann wurde Michael Ende geboren?", "llm")
    assert row.need is None
    assert rewriter.rewrite(GERMAN, "Wo wurde er geboren?").reason == "language"


def test_of_a_long_dialogue_a_bounded_part_is_sent(make, llm):
    pasted = "Who is that? " + "The sky was clear all day. " * 500
    row = make(llm_below=1).rewrite([MET_BO[0] + " Yes." * 5000, "Good. " * 5000], pasted)
    assert row.rewrite == pasted.replace("that", "that Bo")
    assert len(llm.calls[-1].body["messages"][-1]["content"]) < 4500


def test_the_cap_counts_distinct_requests_over_a_rewriters_life(make, llm):
    rewriter = make(min_confidence=1, llm_max_turns=3)
    first = rewriter.rewrite_dialogues(dialogues(["Bo", "Bo", "Cy"]))
    second = rewriter.rewrite_dialogues(dialogues(["Di", "Ed"]))
    assert len(llm.asked) == 3
    assert [rows[2].rewritten_by for rows in first] == ["llm"] * 3
    assert sorted(rows[2].status for rows in second) == ["abstained", "rewritten"]


def test_requests_overlap_up_to_the_bound(make, llm):
    together, slots, crowded = threading.Barrier(3, timeout=20), threading.Semaphore(3), []

    def in_threes(call):
        crowded.append(not slots.acquire(blocking=False))
        together.wait()
        threading.Event().wait(0.02)
        slots.release()
        return copying(call)

    llm.respond = after_the_check(in_threes)
    make(min_confidence=1, llm_concurrency=3).rewrite_dialogues(d[:3] for d in dialogues())
    assert crowded == [False] * 12


def test_the_local_model_works_on_while_the_llm_is_waited_for(make, llm, monkeypatch):
    done, others_are_done, finish = [], threading.Event(), Cursor.finish

    def counted(cursor, outcome):
        done.append(finish(cursor, outcome))
        if len(done) == 2 + 5 * len(tiny.NAMES):
            others_are_done.set()

    monkeypatch.setattr(Cursor, "finish", counted)
    llm.respond = lambda call: "Wann?" if others_are_done.wait(20) else error(500)
    german = [
        replace(t, text=text)
        for t, text in zip(dialogues()[0], [*GERMAN, "Wann wurde er geboren?"], strict=False)
    ]
    rewriter = make(Faithfulness(language="en"), llm_below=0)
    rewriter.rewrite_dialogues([german, *dialogues()])
    assert len(llm.asked) == 1 and others_are_done.is_set()


def test_a_server_that_goes_down_ends_the_call_and_is_asked_no_more(make, llm):
    llm.respond = after_the_check(lambda call: error(503))
    with pytest.raises(ModelError, match="answered 503"):
        make(llm_below=1, llm_concurrency=2).rewrite_dialogues(dialogues())
    assert len(llm.asked) <= 2
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("llm")]


def test_load_checks_the_server_before_the_checkpoint(llm, tmp_path):
    llm.respond = lambda call: error(404)
    with pytest.raises(InputError, match="answered 404"):
        Rewriter.load(tmp_path / "absent", **llm.settings)


@pytest.mark.skipif("CGM_LLM" not in os.environ, reason="set CGM_LLM and CGM_LLM_MODEL to a server")
def test_a_real_server_is_understood(tiny_checkpoint):
    server = {"llm": os.environ["CGM_LLM"], "llm_model": os.environ["CGM_LLM_MODEL"]}
    ledger = Ledger(None)
    rewriter = Rewriter.load(tiny_checkpoint, **server, llm_below=1, min_confidence=1)
    results = rewriter.with_ledger(ledger).rewrite_dialogues(dialogues(["Bo", "Cy"]))
    assert ledger.usage["declined"] == ledger.usage["estimated"] == 0 < ledger.usage["sent"]
    assert all(
        rows[2].rewritten_by == "llm" or rows[2].reason == "llm_complete" for rows in results
    )
