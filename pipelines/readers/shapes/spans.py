"""Traces. Either their root spans are the dialogue, or their calls to a model are requests."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cgm_core.messages.content import pieces
from pipelines.readers.fields.located import Located, opened
from pipelines.readers.fields.message_reader import Message, holds_speaker
from pipelines.readers.fields.names import ANSWERS, PROMPTS, TYPED
from pipelines.readers.fields.speakers import Speaker
from pipelines.readers.fields.times import parse_time
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.product import Span
from pipelines.readers.records import Record, Unsettled, unnumbered
from pipelines.readers.shapes.chat_items import listed
from pipelines.readers.shapes.chats import find_chat
from pipelines.readers.shapes.requests import as_request
from schemas import Turn
from schemas.names import keys_named, names

_ASKED = (*TYPED, *PROMPTS, *names("message text content kwargs args"))
_ANSWERED = (*ANSWERS, "result")
_SILENT_ROOT = "a root span has no question, so its trace is not read; see --format spans"


def shape_of(spans: list[Span]) -> str:
    """Roots hold the user's own words, where a model's prompt may wrap them in a template."""
    called = {span.trace_id for span in spans if span.is_model_call}
    roots = [span for span in spans if span.is_root and span.trace_id in called]
    others = [root for root in roots if not root.is_model_call]
    are_exchanges = all(root.session_id and root.output and _question(root) for root in others)
    if called:
        return "traces" if others and are_exchanges else "spans"
    return "traces" if any(span.is_root and span.input for span in spans) else "spans"


def are_sessions_apart(spans: list[Span]) -> bool:
    named = {span.trace_id for span in spans if span.trace_id and span.session_id}
    return any(s.is_model_call and not s.session_id and s.trace_id in named for s in spans)


def of_roots(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    roots = [span for span in _spans(record, maker) if span.is_root]
    if not all(root.input for root in roots):
        maker.warn(_SILENT_ROOT, line)
    return _turns(roots, line, maker)


def of_calls(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    return _turns([span for span in _spans(record, maker) if span.is_model_call], line, maker)


def _spans(record: Record, maker: TurnMaker) -> list[Span]:
    """In order of time. Often only one span of a trace names the session."""
    if not maker.product.spans:
        raise Unsettled("the record is no span of OpenTelemetry, Langfuse or Phoenix; see --format")
    spans = list(maker.product.spans(record))
    if len(spans) > 1 and all(span.start for span in spans):
        spans.sort(key=lambda span: parse_time(span.start, maker.settings))
    sessions = maker.sessions
    sessions |= {s.trace_id: s.session_id for s in spans if s.trace_id and s.session_id}
    return [s._replace(session_id=s.session_id or sessions.get(s.trace_id)) for s in spans]


def _turns(spans: list[Span], line: int, maker: TurnMaker) -> list[Turn]:
    turns: list[Turn] = []
    for number, span in enumerate(spans):
        sent, replies = list(_sent(span, maker)), _replies(span, maker)
        name = span.session_id or span.trace_id or maker.id_at(line)
        made = []
        for position, message in enumerate(sent + replies if sent else (), len(turns)):
            ids = {"trace_id": span.trace_id, "span_id": span.span_id}
            whole = replace(message, values={"timestamp": span.start}, extra=message.extra | ids)
            made.append(maker.made(name, unnumbered(position), line, whole))
        if span.is_model_call or len(sent) > 1:
            own = span.span_id or f"{maker.id_at(line)}.{number}"
            made = as_request(made, span.session_id, own, len(replies))
        turns += made
    return turns


def _question(span: Span) -> Any:
    """The one thing that a span was asked, if that is all of its input."""
    value = opened(span.input)
    if (messages := _messages_in(value)) is not None:
        return messages if len(messages) == 1 else None
    return _string_in(value, _ASKED)


def _messages_in(value: Any) -> list[Any] | None:
    if isinstance(value, dict):
        chat = find_chat(value)
        value = chat.messages if chat else [value]
    is_chat = isinstance(value, list) and any(
        holds_speaker(item) or (isinstance(item, list) and len(item) == 2) for item in value
    )
    return value if is_chat else None


def _string_in(value: Any, keys: tuple[str, ...]) -> str | None:
    """A function's argument or its result, as a decorator records them."""
    if isinstance(value, list) and len(value) == 1:
        return _string_in(value[0], keys)
    if isinstance(value, dict):
        return next(
            filter(None, (_string_in(value[k], keys) for k in keys_named(value, keys))), None
        )
    return value if isinstance(value, str) else None


def _sent(span: Span, maker: TurnMaker) -> Iterator[Message]:
    value = opened(span.input)
    if (messages := _messages_in(value)) is not None:
        for message in listed([((i,), each) for i, each in enumerate(messages)], (), maker):
            yield _placed(message, messages)
    elif text := _string_in(value, _ASKED) or _string_in(span.input, ()):
        yield _placed(Message({}, {}, Speaker("user"), text, ((),)), text)


def _replies(span: Span, maker: TurnMaker) -> list[Message]:
    value = opened(span.output)
    if isinstance(value, dict) and isinstance(value.get("messages"), list):
        value = value["messages"][-1:]  # A graph returns its whole state.
    elif not isinstance(value, str) and not _messages_in(value):
        value = _string_in(value, _ANSWERED) or value
    if isinstance(value, list) and holds_speaker(value[0] if value else None):
        found = [maker.reply(item, (index,)) for index, item in enumerate(value)]
    else:
        found = maker.replies(value, ())
    return [_placed(message, value) for message in found]


def _placed(message: Message, holder: Any) -> Message:
    """With the places that its strings have in the record, for those that they have in `holder`."""
    places = []
    for place in message.places:
        content = holder
        for step in place:
            content = opened(content)[step]
        places += [text.place for _, text in pieces(content) if isinstance(text, Located)]
    return replace(message, text=str(message.text or ""), places=tuple(places))
