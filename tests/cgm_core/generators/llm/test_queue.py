"""The LLM's queue, with no local model before it."""

import json
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from cgm_core.candidates import Candidate
from cgm_core.generators.llm.generator import LLMQueue, Unanswered
from cgm_core.generators.llm.ledger import Ledger
from cgm_core.generators.protocol import Request
from schemas.errors import ModelError
from tests.llm_server import WHO, after_the_check, copying, error, server
from tests.stand_in import completion


class Keeping(Ledger):
    def __init__(self):
        super().__init__(None)
        replies = {}
        self.find, self.keep = replies.get, replies.__setitem__


def one_by_one(client, turns, ledger=None):
    with closing(LLMQueue(client, ledger or Ledger(None), 1)) as queue:
        for n in range(turns):
            queue.submit(Request(replace(WHO, text=f"Who is that at {n}?")))
            yield queue.advance()[0][1]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (completion("<think>The user", "length"), "ran out of tokens.*max_tokens"),
        (completion(""), "were empty"),
        (json.dumps({"edits": [{"find": "he", "replace": "Bo"}]}), "were not edits.*plain text"),
        (error(400, "the context is too long"), "were declined: the context is too long"),
    ],
)
def test_useless_replies_stop_the_work_early_with_their_cause(llm, answer, cause):
    llm.respond = after_the_check(lambda call: answer)
    with pytest.raises(ModelError, match=f"10 of the last 10 replies of mock .* 10 {cause}"):
        list(one_by_one(server(llm), 50))
    assert len(llm.asked) == 10


def test_some_useless_replies_do_not(llm):
    llm.respond = after_the_check(lambda call: "" if len(llm.asked) % 4 else copying(call))
    answers = list(one_by_one(server(llm), 16))
    assert answers[2:4] == [
        (Candidate("Who is that at 2?", (), ended=False),),
        (Candidate("Who is that Bo at 3?", ()),),
    ]


def test_a_resume_gets_past_declined_turns_but_hides_no_waste(llm):
    declined, empty = Keeping(), Keeping()
    for ledger, answer in (declined, error(403)), (empty, ""), (empty, ""):
        llm.respond = after_the_check(lambda call, answer=answer: answer)
        with pytest.raises(ModelError):
            list(one_by_one(server(llm), 12, ledger))
    llm.respond = after_the_check(lambda call: error(403))
    assert [type(a) for a in one_by_one(server(llm), 12, declined)] == [Unanswered] * 12


def test_closing_does_not_wait_for_retries(llm):
    asked = threading.Event()
    llm.respond = after_the_check(lambda call: asked.set() or error(429, Retry_After="100"))
    with closing(LLMQueue(server(llm, llm_retries=8), Ledger(None), 1)) as queue:
        queue.submit(Request(WHO))
        assert asked.wait(20)
    assert len(llm.asked) == 1
