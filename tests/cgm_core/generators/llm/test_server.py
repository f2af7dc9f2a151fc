import json
import logging
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from schemas.errors import InputError, ModelError
from schemas.settings import RewriteSettings
from tests.llm_server import MockLLM, after_the_check, ask, copying, error, server
from tests.stand_in import Response, completion

KEY = "sk-not-a-real-key"


class Clock(threading.Event):
    """Notes each pause between retries, and does not wait."""

    def __init__(self):
        super().__init__()
        self.pauses = []

    def wait(self, timeout):
        self.pauses.append(timeout)


def ok(**body):
    return Response(200, json.dumps(body).encode())


def test_a_request_has_the_key_and_the_reply_has_the_servers_counts(llm, monkeypatch):
    monkeypatch.setenv("CGM_LLM_KEY", KEY)
    assert ask(server(llm))[:6] == (llm.url, "Who is that Bo?", True, 100, 7, False)
    assert {call.headers["authorization"] for call in llm.calls} == {f"Bearer {KEY}"}


def test_openais_key_is_not_sent_to_another_server_and_a_401_says_so(llm, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    llm.respond = lambda call: error(401)
    with pytest.raises(InputError, match="401.*set CGM_LLM_KEY.*OPENAI_API_KEY goes only to Open"):
        server(llm).check()
    assert len(llm.calls) == 1 and KEY not in str(llm.calls)


def test_tokens_that_the_server_does_not_count_are_estimated(llm):
    llm.respond = lambda call: "Who is Bo?"
    reply = ask(server(llm))
    assert reply.is_estimate and reply.answer_tokens == 3 and 400 < reply.prompt_tokens < 800


@pytest.mark.parametrize(
    ("response", "told"),
    [
        (error(401, f"bad key\n{KEY}"), r"401: bad key \[key\] .*CGM_LLM_KEY"),
        (error(404, "no such model"), "404: no such model .*--llm-model"),
        (error(400, "no credit"), "400: no credit"),
        (Response(400, b'[{"error": {"message": "in a list"}}]'), "400: in a list"),
        (Response(200, b"<html>Sign in</html>"), "did not answer with a chat completion"),
        (ok(error=KEY), r"answered with an error: \[key\]"),
        (Response(307, b"", (("Location", "/elsewhere"),)), "answered 307"),
        (completion(None, "length"), "ran out of tokens.*--llm-options"),
        (completion("<think>The user", "length"), "ran out of tokens"),
        (completion("<think>The user"), "ran out of tokens"),
        (completion(" "), "gave an empty answer"),
    ],
)
def test_the_check_tells_a_fault_in_a_line_without_the_key(
    llm, monkeypatch, caplog, response, told
):
    monkeypatch.setenv("CGM_LLM_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    llm.respond = lambda call: response
    with pytest.raises(InputError, match=told) as raised:
        server(llm).check()
    assert len(llm.calls) <= 4 and "\n" not in str(raised.value)
    assert KEY not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_a_server_that_is_gone_is_named(llm):
    with MockLLM() as gone:
        pass
    with pytest.raises(InputError, match=f"{gone.url} cannot be reached"):
        server(gone).check()


@pytest.mark.parametrize(
    ("content", "rewrite"),
    [
        (
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": "It is Bo."}]},
                {"type": "text", "text": "Who is "},
                {"type": "text", "text": "Bo?"},
            ],
            "Who is Bo?",
        ),
        ("Who is Bo \ud83d?", "Who is Bo \ufffd?"),
    ],
    ids=["in parts", "half of an emoji"],
)
def test_an_answers_content_is_read(llm, content, rewrite):
    llm.respond = after_the_check(lambda call: completion(content))
    assert ask(server(llm)).text == rewrite


@pytest.mark.parametrize(
    "response",
    [
        error(429),
        ok(error={"code": 502, "message": "the provider is down"}),
        ok(error="overloaded"),
        ok(choices=[{"message": {"content": "Who"}, "finish_reason": "error"}]),
    ],
)
def test_the_default_retries_outlast_a_quota_for_the_minute(llm, response):
    clock = Clock()
    llm.respond = after_the_check(
        lambda call: copying(call) if sum(clock.pauses) > 90 else response
    )
    retries = RewriteSettings().llm_retries
    assert ask(server(llm, llm_retries=retries), clock).text == "Who is that Bo?"


def test_a_server_that_stays_down_is_a_fault_after_the_pauses_that_it_asked_for(llm):
    clock = Clock()
    llm.respond = after_the_check(lambda call: error(503, Retry_After="7"))
    with pytest.raises(ModelError, match="answered 503"):
        ask(server(llm, llm_retries=3), clock)
    assert clock.pauses == [7, 7, 7] and len(llm.asked) == 4


def test_a_wait_too_long_to_sit_out_is_named(llm):
    llm.respond = lambda call: error(429, Retry_After="3600")
    with pytest.raises(ModelError, match=r"answered 429.*\(Retry-After: 3600\)"):
        ask(server(llm, llm_retries=8))


@pytest.mark.parametrize("trickles", [False, True])
def test_the_timeout_bounds_a_silent_reply_and_one_that_trickles(llm, trickles):
    over = threading.Event()

    def spaces():
        while not over.wait(0.01):
            yield b" " * trickles

    llm.respond = lambda call: Response(200, spaces())
    with pytest.raises(ModelError, match="no answer in 0.1 seconds"):
        ask(server(llm, llm_timeout=0.1))
    over.set()


def test_a_server_that_is_slower_than_the_timeout_is_given_longer_from_then_on(llm, monkeypatch):
    """As llama.cpp is on a busy CPU, where the instructions alone can take minutes to read."""
    monkeypatch.setattr("cgm_core.generators.llm.transport.FIRST_PAUSE", 0)
    llm.respond = lambda call: time.sleep(0.25) or copying(call)
    client = server(llm, llm_timeout=0.2, llm_retries=2)
    client.check()
    assert ask(client).text == "Who is that Bo?" and len(llm.asked) == 1


def test_the_longer_wait_has_a_bound(llm):
    over = threading.Event()
    llm.respond = lambda call: over.wait(20) and copying(call)
    with pytest.raises(ModelError, match="no answer in 0.08 seconds"):
        ask(server(llm, llm_timeout=0.02, llm_retries=4), Clock())
    over.set()


def test_fewer_requests_go_at_once_to_a_server_that_they_swamp(llm):
    client, over = server(llm, llm_timeout=0.5, llm_retries=1, llm_concurrency=4), threading.Event()
    client.check()
    at_once, under_way = [], []

    def swamped_at_first(call):
        if len(llm.asked) <= 4:
            over.wait(20)
        under_way.append(call)
        at_once.append(len(under_way))
        time.sleep(0.2)
        under_way.pop()
        return copying(call)

    llm.respond = swamped_at_first
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(ask, [client] * 4, [Clock()] * 4))
    assert [reply.text for reply in replies] == ["Who is that Bo?"] * 4 and at_once == [1] * 4
    over.set()


@pytest.mark.parametrize(
    "response",
    [
        error(400, "too long"),
        error(403, "your input was flagged"),
        error(500),
        ok(error={"code": 403, "message": "your input was flagged"}),
        ok(choices=[{"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}]),
        ok(choices=[]),
        completion("Who is", "content_filter"),
        ok(choices=[{"message": {"content": None, "refusal": "I cannot."}}]),
    ],
)
def test_a_turn_that_the_server_will_not_answer_is_declined(llm, response):
    llm.respond = after_the_check(lambda call: response)
    assert ask(server(llm)).text is None


@pytest.mark.parametrize("status", [400, 403, 500])
def test_no_turn_is_declined_by_a_server_that_refuses_everything(llm, status):
    client = server(llm)
    client.check()
    llm.respond = lambda call: error(status, "no credit")
    with pytest.raises(ModelError, match="no credit"):
        ask(client)


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"llm": "http://localhost/v1"}, "needs --llm-model"),
        ({"llm_model": "m"}, "--llm-model needs --llm"),
        ({"llm_max_turns": 5}, "--llm-max-turns needs --llm"),
        ({"llm": "localhost:8000", "llm_model": "m"}, "takes a base URL"),
        ({"llm": "", "llm_model": "m"}, "takes a base URL"),
        ({"llm": f"http://me:{KEY}@localhost/v1", "llm_model": "m"}, "takes no password"),
        ({"llm": f"http://localhost/v1?key={KEY}", "llm_model": "m"}, "takes no password"),
        ({"llm": "http://localhost", "llm_model": "m", "llm_options": "[1]"}, "a JSON object"),
    ],
)
def test_bad_settings_are_refused(settings, told):
    with pytest.raises(ValueError, match=told) as raised:
        RewriteSettings(**settings)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("key", "kept"),
    [(KEY, "Who is Bo? [key]"), ("Bo", "Who is Bo? Bo"), ("", "Who is Bo?")],
    ids=["a secret", "a word of the dialogue", "none"],
)
def test_an_answer_that_quotes_the_key_is_kept_without_it(llm, monkeypatch, key, kept):
    monkeypatch.setenv("CGM_LLM_KEY", key)
    llm.respond = lambda call: f"Who is Bo? {key}"
    assert ask(server(llm)).text == kept
