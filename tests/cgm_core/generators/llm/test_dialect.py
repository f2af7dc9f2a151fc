"""Default settings against mocks that refuse or ignore fields as real servers do."""

import json

import pytest

from schemas.errors import InputError
from tests.llm_server import ask, copying, error, server
from tests.stand_in import Response, completion

NO_MAX_TOKENS = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
SHORT, LONG = 140, 4140


def openai_reasoning(call):
    if "max_tokens" in call.body:
        return error(400, NO_MAX_TOKENS)
    if "temperature" in call.body:
        return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    if call.body.get("reasoning_effort") == "none":
        return error(400, "Unsupported value: 'reasoning_effort' does not support 'none'.")
    usage = {"completion_tokens_details": {"reasoning_tokens": 128}}
    is_roomy = call.body["max_completion_tokens"] > 1000
    return copying(call) if is_roomy else completion("", "length", usage=usage)


def ollama(call):
    """It thinks unless told not to, and the made-up dialogue's thoughts happen to be short."""
    if call.body.get("reasoning_effort") == "none":
        return copying(call)
    message = {"content": '{"edits": []}', "reasoning": "The user asks about a lamp."}
    return Response(200, json.dumps({"choices": [{"message": message}]}).encode())


def always_thinks(call):
    if "reasoning_effort" in call.body:
        return error(400, "This model only works in thinking mode.")
    if call.body["max_tokens"] < 1000:
        return completion("<think>The user", "length")
    answer = json.loads(copying(call).body)["choices"][0]["message"]["content"]
    return f"<think>The user asks.</think>{answer}"


def refusing(field, message, status=400):
    return lambda call: error(status, message) if field in call.body else copying(call)


def ignores_the_schema(call):
    return copying(call._replace(body={"messages": call.body["messages"]}))


PLAIN = {"temperature": 0, "max_tokens": SHORT}
EDITS = PLAIN | {"response_format": "json_schema"}


@pytest.mark.parametrize(
    ("respond", "fields"),
    [
        (copying, EDITS),
        (
            openai_reasoning,
            {
                "max_completion_tokens": LONG,
                "reasoning_effort": "low",
                "response_format": "json_schema",
            },
        ),
        (ollama, EDITS | {"reasoning_effort": "none"}),
        (always_thinks, EDITS | {"max_tokens": LONG}),
        (
            refusing("temperature", "`temperature` is deprecated for this model."),
            {"max_tokens": SHORT, "response_format": "json_schema"},
        ),
        (refusing("response_format", "This response_format type is unavailable now"), PLAIN),
        (refusing("response_format", "Invalid request", 422), PLAIN),
        (refusing("response_format", "1 validation error: response_format", 500), PLAIN),
        (ignores_the_schema, PLAIN),
    ],
)
def test_the_opening_requests_learn_the_fields_and_the_rest_keep_to_them(llm, respond, fields):
    llm.respond, client = respond, server(llm)
    assert ask(client).text == "Who is that Bo?"
    opening = len(llm.calls)
    assert ask(client).text == "Who is that Bo?"
    assert len(llm.asked) == 2 and len(llm.calls) == opening + 1
    body = llm.calls[-1].body
    assert ('"edits"' in body.pop("messages")[0]["content"]) == ("response_format" in fields)
    if "response_format" in body:
        body["response_format"] = body["response_format"]["type"]
    assert body == {"model": "mock", **fields}


def test_the_users_options_are_sent_as_given_and_never_changed(llm):
    options = '{"max_completion_tokens": 9, "response_format": null, "top_k": 1}'
    assert ask(server(llm, llm_options=options)).text == "Who is that Bo?"
    fields = {"temperature": 0, "max_completion_tokens": 9, "top_k": 1}
    assert llm.calls[-1].body | {"messages": 0} == {"messages": 0, "model": "mock", **fields}
    llm.respond = openai_reasoning
    with pytest.raises(InputError, match="Unsupported parameter: 'max_tokens'"):
        server(llm, llm_options='{"max_tokens": 50}').check()
