"""OpenTelemetry's spans, flat or as OTLP, with the attributes of GenAI or of Phoenix."""

from collections.abc import Iterator
from typing import Any

from cgm_core.messages.content import Place, are_parts
from pipelines.readers.fields.located import located, opened
from pipelines.readers.fields.paths import decoded, first_at, follow
from pipelines.readers.fields.values import as_link
from pipelines.readers.product import Product, Span
from pipelines.readers.records import Record

# OTLP's lists of spans, and those of Tempo's and Jaeger's downloads.
_LISTS = (
    "resourceSpans.scopeSpans.spans",
    "resourceLogs.scopeLogs.logRecords",
    "batches.scopeSpans.spans",
    "data.spans",
)
_MESSAGE_EVENTS = {
    f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")
}
_SESSION = "gen_ai.conversation.id session.id traceloop.association.properties.session_id"
_START = "start_time startTimeUnixNano timeUnixNano timestamp"
# Phoenix wraps each message and each part in an object of one key.
_WRAPPERS = ("message", "message_content")


def _spans(record: Record) -> Iterator[Span]:
    lists = [found for path in _LISTS for found in follow(record, path)]
    if not lists:
        yield _span(record, ())
    for place, spans in lists:
        for index, span in enumerate(spans if isinstance(spans, list) else ()):
            if isinstance(span, dict):
                yield _span(span, (*place, index))


def _span(span: Record, place: Place) -> Span:
    attributes = _attributes(span, place)
    asked = _first(attributes, "gen_ai.input.messages gen_ai.prompt ai.prompt.messages")
    answered = _first(attributes, "gen_ai.output.messages gen_ai.completion ai.response.text")
    if asked is None:
        asked, answered = _in_events(span, place)
    if asked is None:
        asked = _unwrapped(opened(_first(attributes, "llm.input_messages")))
        answered = _unwrapped(opened(_first(attributes, "llm.output_messages")))
    operation = _first(attributes, "gen_ai.operation.name llm.request.type")
    if operation in ("embeddings", "embedding", "execute_tool"):
        asked = None
    is_agent = operation in ("invoke_agent", "invoke_workflow")
    kind = _first(span, "span_kind") or _first(attributes, "openinference.span.kind")
    return Span(
        as_link(_first(span, "context.trace_id trace_id")),
        as_link(_first(span, "context.span_id span_id")),
        as_link(_first(attributes, _SESSION)),
        _first(span, _START),
        not as_link(_first(span, "parent_id parent_span_id references.span_id")),
        kind == "LLM" or (asked is not None and not is_agent),
        asked or _first(attributes, "input.value"),
        answered or _first(attributes, "output.value"),
    )


def _in_events(span: Record, place: Place) -> tuple[Any, Any]:
    """Up to version 1.36 of the conventions, each message is an event."""
    asked, answered = [], None
    for at, events in follow(span, "events"):
        for index, event in enumerate(events if isinstance(events, list) else ()):
            name = str(first_at(event, "name"))
            said = _named(first_at(event, "attributes"), (*place, *at, index, "attributes"))
            if isinstance(whole := opened(said.get("gen_ai.event.content")), dict):
                said = whole
            content = said.get("content") or said.get("message")
            content = opened(content) if are_parts(decoded(content)) else content
            if name in _MESSAGE_EVENTS:
                asked.append({"role": _MESSAGE_EVENTS[name], "content": content})
            elif name == "gen_ai.choice":
                answered = answered or content
    return asked or None, answered


def _attributes(span: Record, place: Place) -> Record:
    """As a tree, however they were written: `a.0.b` is item 0 of the list `a`."""
    flat: Record = {}
    for path in "events.attributes", "attributes", "span_attributes", "tags":
        for at, value in follow(span, path):
            flat |= _named(decoded(value), (*place, *at))
    for key, value in span.items():
        if key.startswith(("attributes.", "gen_ai.")):
            flat[key.removeprefix("attributes.")] = located(value, (*place, key))
    return dict(_nested(flat))


def _named(attributes: Any, place: Place) -> Record:
    """OTLP lists them as pairs."""
    if not isinstance(attributes, list):
        return located(attributes, place) if isinstance(attributes, dict) else {}
    return {
        str(pair.get("key")): _otlp_value(pair.get("value"), (*place, index, "value"))
        for index, pair in enumerate(attributes)
        if isinstance(pair, dict)
    }


def _otlp_value(typed: Any, place: Place) -> Any:
    """It lies under the name of its type, such as `stringValue`."""
    if not (typed and isinstance(typed, dict)):
        return located(typed, place)
    kind, value = next(iter(typed.items()))
    if not (isinstance(value, dict) and isinstance(items := value.get("values"), list)):
        return located(value, (*place, kind))
    place = (*place, kind, "values")
    if kind.startswith("kvlist"):
        return _named(items, place)
    return [_otlp_value(item, (*place, index)) for index, item in enumerate(items)]


def _nested(flat: Record) -> Record:
    tree: Record = {}
    for name, value in flat.items():
        if value is None or value == "" or value != value:  # A table has every span's columns.
            continue
        *parents, last = name.split(".", 8)
        node = tree
        for step in parents:
            if not isinstance(node.get(step), dict):
                node[step] = {}
            node = node[step]
        node.setdefault(last, value)
    return {key: _with_lists(value) for key, value in tree.items()}


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(key.isdecimal() and len(key) < 9 for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=int)]
    return {key: _with_lists(value) for key, value in node.items()}


def _unwrapped(value: Any) -> Any:
    """Phoenix's messages as OpenAI's."""
    if isinstance(value, list):
        return list(map(_unwrapped, value))
    if not isinstance(value, dict):
        return value
    item = _nested(value)
    item = next((item[key] for key in _WRAPPERS if isinstance(item.get(key), dict)), item)
    if "contents" in item:
        item["content"] = _unwrapped(item.pop("contents"))
    return item


def _first(holder: Record, paths: str) -> Any:
    values = (first_at(holder, path) for path in paths.split())
    return next((value for value in values if value and value == value), None)


def _marks(*names: str) -> tuple[str, ...]:
    flat = (f"{around}{name}" for around in ("attributes.", "span_attributes.") for name in names)
    lists = ("attributes", "data.spans.tags", *(f"{path}.attributes" for path in _LISTS))
    return (*flat, *(f"{path}.key={'|'.join(names)}" for path in lists))


PHOENIX = Product(
    "Phoenix",
    marks=(*_marks("openinference.span.kind", "llm.input_messages"), "span_kind context.span_id"),
    spans=_spans,
)
OPENTELEMETRY = Product(
    "OpenTelemetry",
    marks=(
        *_marks("gen_ai.input.messages", "gen_ai.operation.name", "gen_ai.system"),
        *("gen_ai.input.messages", "attributes.gen_ai.prompt.0.content"),
        *("resourceSpans", "context.span_id attributes"),
    ),
    spans=_spans,
)
