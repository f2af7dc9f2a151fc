"""Which turns become pairs, and the cause that is counted for each of the others."""

import json
from dataclasses import replace

import pytest

from pipelines.writers.pairs.pairing import Pairs
from schemas import Rewrite

QUESTION, ANSWER = "When was Frank Herbert born?", "On 8 October 1920, in Tacoma."
SUMMARY = "Dune follows a young heir whose family takes over a desert planet and is betrayed there."


def said(role, text, **more):
    outcome = {"status": "unchanged", "need": 0.0} if role == "user" else {"status": "skipped"}
    fields = {"rewrite": text, **outcome, **more}
    return Rewrite(dialogue_id="d", turn_index=0, role=role, text=text, **fields)


def after_an_opening(*turns, opening="What is Dune about? My book club read it with Priya."):
    """The follow-ups' pairs, and the causes counted."""
    first = [said("user", opening), said("assistant", SUMMARY)]
    pairs = Pairs(0.8, 0.3, is_bare=True)
    records = [item.record["messages"] for item in pairs.items([[*first, *turns]])]
    assert records[0][1] == {"role": "assistant", "content": SUMMARY}
    return [tuple(m["content"] for m in each) for each in records[1:]], dict(pairs.left_out)


def test_the_answer_is_what_is_said_after_the_tools():
    call = json.dumps({"tool_calls": [{"type": "function"}]})
    asked = said("user", "When was he born?", rewrite=QUESTION, status="rewritten", confidence=0.9)
    looking = [said("assistant", "Let me look.", extra=call), said("tool", "1920-10-08")]
    answers = [said("assistant", ANSWER), said("assistant", "He died in 1986.")]
    assert after_an_opening(asked, *looking, *answers) == (
        [(QUESTION, f"{ANSWER}\n\nHe died in 1986.")],
        {},
    )
    assert after_an_opening(asked, *looking) == ([], {"no answer": 1})


def test_an_answer_belongs_to_the_last_question_before_it():
    turns = said("user", "Who wrote Emma?"), said("user", QUESTION), said("assistant", ANSWER)
    assert after_an_opening(*turns) == ([(QUESTION, ANSWER)], {"no answer": 1})


@pytest.mark.parametrize(
    ("outcome", "cause"),
    [
        ({"need": 0.3}, None),
        ({"need": 0.31}, "doubtfully complete"),
        ({"need": None}, "doubtfully complete"),
        ({"need": None, "confidence": 0.9}, None),
        ({"need": 0.8, "reason": "llm_complete"}, "doubtfully complete"),
        ({"need": None, "reason": "llm_complete"}, None),
        ({"need": 0.9, "reason": "unresolved"}, "unresolved"),
        ({"status": "abstained"}, "withheld"),
        ({"status": "failed"}, "not judged"),
        ({"status": "rewritten", "confidence": 0.79}, "doubtful rewrite"),
        ({"status": "rewritten", "rewrite": "I like Herbert"}, "question leans on the history"),
        ({"status": "rewritten", "rewritten_by": "llm"}, None),
        ({"extra": '{"content": [{"type": "image_url"}]}'}, "attachment"),
    ],
)
def test_a_turn_that_the_run_doubts_is_left_out(outcome, cause):
    found = after_an_opening(said("user", QUESTION, **outcome), said("assistant", ANSWER))
    assert found == (([], {cause: 1}) if cause else ([(QUESTION, ANSWER)], {}))


@pytest.mark.parametrize(
    ("question", "answer", "cause"),
    [
        ("OK, thanks so much!", "Enjoy the book.", "greeting"),
        ("You have saved my book club", "You’re very welcome!", "greeting"),
        ("Make the Dune summary shorter", "A boy wins a planet.", "question"),
        ("Are you sure that Dune has a desert?", "It has.", "question"),
        ("No, in which year was Dune written?", "In 1965.", "question"),
        (QUESTION, f"I apologize for the confusion. {ANSWER}", "answer"),
        (QUESTION, f"{ANSWER * 9} As I mentioned, he wrote Dune.", "answer"),
        ("Describe Dune for a child", "Here is a simplified one: a boy wins.", "answer"),
        ("Describe Dune with a joke", f"{SUMMARY} Sand, eh?", "answer"),
        ("Write an invitation to a Dune evening", "Dear Priya, do come.", "answer"),
        ("Who sells Dune cheaply?", "Most shops give a book club a discount.", "answer"),
        ("Who sells Dune cheaply?", f"{'Try a library sale. ' * 20}So may a book club.", None),
        ("Who sells Dune cheaply?", f"{'Try a sale. ' * 30}Ask Priya at your club.", "answer"),
        ("Paul knew what he had to do when the worm came.", "He ran.", "question"),
        ("(Paul wakes. Where is he?)", "I open my eyes.", "question"),
        ("Name other books on deserts", "Try Wind, Sand and Stars.", "question"),
        ("frank herbert birth date", ANSWER, None),
        ("I teach history. Please list novels on deserts.", "Try The Sheltering Sky.", None),
        ("What is spice in the context of Dune?", "In the context of Dune, a drug.", None),
        (f"Correct this sentence: {ANSWER * 3}", "Here is the corrected one: In 1920.", None),
        ("What are the steps to publish a novel?", "Write, edit and submit it.", None),
    ],
)
def test_a_pair_that_leans_on_the_history_is_left_out(question, answer, cause):
    pairs, left_out = after_an_opening(said("user", question), said("assistant", answer))
    assert [name.split()[0] for name in left_out] == [cause] * bool(cause)
    assert pairs == [(question, answer)] * (not cause)


@pytest.mark.parametrize(
    ("opening", "is_standing"),
    [
        ("I want you to act as a pirate. What is Dune about?", True),
        ("From now on, use French. What is Dune about?", True),
        ("I will give you titles, and you sum them up. Dune", True),
        ("Keep all your answers short. What is Dune about?", True),
        ("Does the spice act as a drug in Dune?", False),
    ],
)
def test_nothing_is_kept_after_a_standing_instruction(opening, is_standing):
    found = after_an_opening(said("user", QUESTION), said("assistant", ANSWER), opening=opening)
    assert found == (
        ([], {"earlier instruction": 1}) if is_standing else ([(QUESTION, ANSWER)], {})
    )


@pytest.mark.parametrize(
    ("outcome", "answer", "cause"),
    [
        ({}, ANSWER, None),
        ({}, f"{ANSWER * 12} That ends this essay.", "answer leans on the history"),
        ({"status": "rewritten"}, ANSWER, "question leans on the history"),
    ],
)
def test_a_draft_does_not_come_with_the_pairs_after_it(outcome, answer, cause):
    turns = said("user", QUESTION, **outcome), said("assistant", answer)
    found = after_an_opening(*turns, opening="Write an essay on Dune")
    assert found == (([], {cause: 1}) if cause else ([(QUESTION, answer)], {}))


def test_a_reply_to_the_assistants_question_is_no_question():
    asked = said("assistant", "Which edition do you have?")
    found = after_an_opening(
        said("user", QUESTION), asked, said("user", "I have a paperback"), asked
    )
    assert found[1] == {"question leans on the history": 1}


def test_the_paths_of_a_tree_give_their_shared_pair_once():
    path = [said("user", QUESTION, source_line=1), said("assistant", ANSWER)]
    pairs = Pairs(0.8, 0.3, is_bare=False)
    [item] = pairs.items([path, [replace(turn, dialogue_id="e") for turn in path]])
    assert item.record == {
        "messages": [
            {"role": "user", "content": QUESTION},
            {"role": "assistant", "content": ANSWER},
        ],
        "dialogue_id": "d",
        "turn_index": 0,
        "status": "unchanged",
    }
    assert pairs.left_out == {"duplicate": 1}
