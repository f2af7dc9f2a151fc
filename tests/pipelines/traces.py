"""One chat, as each tracing tool writes it."""

import json

from tests.pipelines.products import A1, A2, MESSAGES, Q1, Q2, WRONG, table

# For each trace: its second, the messages sent to the model, the question and the reply.
_TRACES = [(1, MESSAGES[:1], Q1, A1), (2, MESSAGES[:3], Q2, A2)]


def _reply(text):
    return {"role": "assistant", "content": text}


def _gen_ai(sent, answer):
    def spelled(messages):
        parts = [(m["role"], [{"type": "text", "content": m["content"]}]) for m in messages]
        return json.dumps([{"role": role, "parts": each} for role, each in parts])

    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": "c",
        "gen_ai.input.messages": spelled(sent),
        "gen_ai.output.messages": spelled([_reply(answer)]),
    }


def _indexed(sent, answer, asked_as, answered_as):
    return {
        name.format(index, key): value
        for name, messages in [(asked_as, sent), (answered_as, [_reply(answer)])]
        for index, message in enumerate(messages)
        for key, value in message.items()
    }


def _flat(second, attributes, parent=None):
    context = {"trace_id": f"t{second}", "span_id": f"s{second}{parent}"}
    start = f"2025-01-01T00:00:0{second}Z"
    return {"context": context, "parent_id": parent, "start_time": start, "attributes": attributes}


def _otlp(*spans):
    listed = [
        {
            "traceId": f"t{second}",
            "spanId": f"s{second}",
            "startTimeUnixNano": f"173568960{second}000000000",
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
        }
        for second, attributes in spans
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": listed}]}]}


def _phoenix_row(second, sent, answer):
    def parts(message):
        part = {"message_content.type": "text", "message_content.text": message["content"]}
        return {
            "message.role": message["role"],
            "message.content": None,
            "message.contents": [part],
        }

    return {
        "span_kind": "LLM",
        "context.span_id": f"s{second}",
        "start_time": f"2025-01-01T00:00:0{second}Z",
        "attributes.llm.input_messages": list(map(parts, sent)),
        "attributes.llm.output_messages": [parts(_reply(answer))],
    }


def _observations(second, root_input, sent, answer):
    shared = {"trace_id": f"t{second}", "session_id": "c", "start_time": f"2025-01-0{second}"}
    rows = [
        ("SPAN", "", root_input, answer),
        ("SPAN", "root", json.dumps({"query": WRONG}), "[]"),
        ("GENERATION", "root", json.dumps(sent), json.dumps(_reply(answer))),
    ]
    keys = ("type", "parent_observation_id", "input", "output")
    return [shared | dict(zip(keys, row, strict=True)) for row in rows]


def _templated(question):
    return [{"role": "user", "content": f"Context: {WRONG}\nQuestion: {question}"}]


def _events(sent, answer):
    named = [(f"gen_ai.{m['role']}.message", {"content": m["content"]}) for m in sent]
    named.append(("gen_ai.choice", {"message": json.dumps(_reply(answer))}))
    return [{"name": name, "attributes": attributes} for name, attributes in named]


def _jaeger(second, attributes):
    tags = [{"key": key, "type": "string", "value": value} for key, value in attributes.items()]
    return {
        "spans": [{"spanID": f"s{second}", "startTime": 1735689600 * 10**6 + second, "tags": tags}]
    }


_EMBEDDING = {"gen_ai.operation.name": "embeddings", "gen_ai.prompt.0.content": WRONG}
_TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.conversation.id": "c"}
_OPENINFERENCE = ("llm.input_messages.{}.message.{}", "llm.output_messages.{}.message.{}")
# No call has the session or the history, and no root has the question.
SESSION_ON_ROOTS = [
    span
    for n, sent, _, a in _TRACES
    for span in (
        _flat(n, _indexed(sent[-1:], a, *_OPENINFERENCE), "root"),
        _flat(n, {"session.id": "c"}),
    )
]
TRACES = {
    "otel.jsonl": [
        span for n, sent, _, a in _TRACES for span in (_flat(n, _gen_ai(sent, a)), _flat(n, _TOOL))
    ],
    "otel_indexed.jsonl": [
        _flat(n, _indexed(sent, a, "gen_ai.prompt.{}.{}", "gen_ai.completion.{}.{}"))
        for n, sent, _, a in _TRACES
    ],
    "otel_events.jsonl": [
        _flat(3, _EMBEDDING),
        *(
            _flat(n, {"gen_ai.system": "openai"}) | {"events": _events(sent, a)}
            for n, sent, _, a in _TRACES
        ),
    ],
    "otel_vercel.jsonl": [
        _flat(n, {"gen_ai.system": "o", "ai.prompt.messages": json.dumps(s), "ai.response.text": a})
        for n, s, _, a in _TRACES
    ],
    "jaeger.json": json.dumps({"data": [_jaeger(n, _gen_ai(s, a)) for n, s, _, a in _TRACES]}),
    "tempo.json": json.dumps(
        {"batches": _otlp(*((n, _gen_ai(s, a)) for n, s, _, a in _TRACES))["resourceSpans"]}
    ),
    "otlp.json": json.dumps(
        _otlp((3, _TOOL), *((n, _gen_ai(sent, a)) for n, sent, _, a in reversed(_TRACES)))
    ),
    "phoenix_otlp.jsonl": [
        _otlp((n, _indexed(sent, a, *_OPENINFERENCE) | {"openinference.span.kind": "LLM"}))
        for n, sent, _, a in _TRACES
    ],
    "phoenix_rows.jsonl": [_phoenix_row(n, sent, a) for n, sent, _, a in _TRACES],
    "phoenix_roots.jsonl": [
        span
        for n, _, q, a in _TRACES
        for span in (
            _flat(n, _indexed(_templated(q), a, *_OPENINFERENCE), "root") | {"span_kind": "LLM"},
            _flat(n, {"session.id": "c", "input.value": q, "output.value": a}),
        )
    ],
    "langfuse_roots.jsonl": [
        row
        for n, _, q, a in _TRACES
        for row in _observations(n, json.dumps({"args": [q], "kwargs": {}}), _templated(q), a)
    ],
    "langfuse_calls.jsonl": [
        {"data": [row for n, sent, _, a in _TRACES for row in _observations(n, None, sent, a)]}
    ],
    "langfuse_traces.csv": table(
        "id,sessionId,bookmarked,input,output",
        *([n, "c", "false", json.dumps(q), json.dumps(a)] for n, _, q, a in _TRACES),
    ),
}
