import json
import logging
import sys
import threading
import time
import traceback

import pytest

from benchmarks.stand_in import Response, completion
from cgm_core.generators.llm import prompt
from cgm_core.generators.llm.server import Server
from schemas import Example
from schemas.errors import InputError, ModelError
from schemas.settings import RewriteSettings
from tests.llm_server import MockLLM, after_the_check, copying, error

KEY = "sk-not-a-real-key"
WHO = Example(("I met Bo today.",), "Who is that?")


def server(llm, **settings):
    return Server(RewriteSettings(**llm.settings | {"llm_retries": 0} | settings))


def ask(llm, **settings):
    return server(llm, **settings).ask(prompt.messages(WHO, "full"), WHO.text)


def test_a_request_has_the_model_the_key_and_the_options(llm, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    reply = ask(llm, llm_options='{"max_tokens": null, "top_k": 1}')
    assert reply == (llm.url, "Who is that Bo?", True, 100, 7, False)
    [call] = llm.calls
    assert call.headers["authorization"] == f"Bearer {KEY}"
    assert call.body | {"messages": 0} == {
        "messages": 0,
        "model": "mock",
        "temperature": 0,
        "top_k": 1,
    }


def test_tokens_that_the_server_does_not_count_are_estimated(llm):
    llm.respond = lambda call: "Who is Bo?"
    reply = ask(llm)
    assert reply.is_estimate and reply.answer_tokens == 3 and 400 < reply.prompt_tokens < 800


@pytest.mark.parametrize(
    ("response", "told"),
    [
        (error(401, f"bad key\n{KEY}"), r"401: bad key \[key\] .*OPENAI_API_KEY"),
        (error(404, "no such model"), "404: no such model .*--llm-model"),
        (error(400, "no max_tokens here"), "400: no max_tokens here"),
        (Response(200, b"<html>Sign in</html>"), "did not answer with a chat completion"),
        (Response(200, json.dumps({"error": KEY}).encode()), "not answer with a chat completion"),
        (Response(307, b"", (("Location", "/elsewhere"),)), "answered 307"),
        (completion(None, "length"), "ran out of tokens.*--llm-options"),
    ],
)
def test_the_check_tells_a_fault_in_a_line_without_the_key(
    llm, monkeypatch, caplog, response, told
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    llm.respond = lambda call: response
    with pytest.raises(InputError, match=told) as raised:
        server(llm).check()
    assert len(llm.calls) == 1 and "\n" not in str(raised.value)
    assert KEY not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_a_server_that_is_gone_is_named(llm):
    with MockLLM() as gone:
        pass
    with pytest.raises(InputError, match=f"{gone.url} cannot be reached"):
        server(gone).check()


def test_a_key_that_no_header_can_hold_is_refused_unquoted(llm, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n{KEY}")
    with pytest.raises(InputError, match="^OPENAI_API_KEY holds a character that no key has$"):
        server(llm)


def test_the_extra_is_named_where_it_is_missing(llm, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(InputError, match=r"cgm\[llm\]"):
        server(llm)


def test_a_retry_waits_as_long_as_it_was_told(llm):
    times = []

    def busy_once(call):
        times.append(time.monotonic())
        return error(429, Retry_After="1") if len(times) == 1 else copying(call)

    llm.respond = busy_once
    assert ask(llm, llm_retries=1).text == "Who is that Bo?"
    assert times[1] - times[0] >= 1  # of its own accord it waits half a second


def test_a_wait_too_long_to_sit_out_is_named(llm):
    llm.respond = lambda call: error(429, Retry_After="3600")
    with pytest.raises(ModelError, match=r"answered 429.*\(Retry-After: 3600\)"):
        ask(llm)


def test_a_server_that_stays_down_is_a_fault_after_the_retries(llm):
    llm.respond = lambda call: error(503, retry_after_ms="1")
    with pytest.raises(ModelError, match="answered 503"):
        ask(llm, llm_retries=3)
    assert len(llm.calls) == 4


def test_a_silent_server_times_out(llm):
    over = threading.Event()
    llm.respond = lambda call: over.wait(30) and "late"
    with pytest.raises(ModelError, match="no answer in 0.05 seconds"):
        ask(llm, llm_timeout=0.05)
    over.set()


def test_a_declined_request_is_its_own_fault_only_if_others_are_served(llm):
    llm.respond = after_the_check(lambda call: error(400, "too long"))
    assert ask(llm).text is None
    llm.respond = lambda call: error(400, "no credit")
    with pytest.raises(ModelError, match="no credit"):
        ask(llm)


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
    monkeypatch.setenv("OPENAI_API_KEY", key)
    llm.respond = lambda call: f"Who is Bo? {key}"
    assert ask(llm).text == kept
