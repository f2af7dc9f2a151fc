"""What frameworks for bots store: their logs, states and message tables."""

from dataclasses import replace
from functools import partial

from pipelines.readers.fields.paths import first_at, follow
from pipelines.readers.product import Product
from pipelines.readers.records import Record
from schemas.records import Role

_RASA_SPEAKERS: dict[str, Role] = {"user": "user", "bot": "assistant", "agent": "assistant"}


def _rasa_event(item: Record) -> Role | None:
    kind = item.get("event") or item.get("type_name") or first_at(item, "data.event")
    other: Role | None = None if kind is None or item.get("text") else "system"
    return _RASA_SPEAKERS.get(str(kind), other)


# Its table's `message` is the prompt that went to the model.
DIFY = Product(
    "Dify",
    marks=tuple(
        f"conversation_id query answer {key}"
        for key in ("inputs", "app_id", "message_tokens", "from_source")
    ),
    columns={"text": "query", "answer": "answer"},
)
DIALOGFLOW = Product(
    "Dialogflow CX",
    marks=("conversation_name request.queryInput",),
    columns={
        "text": "request.queryInput.text.text response.queryResult.transcript",
        "answer": "response.queryResult.responseMessages.text.text",
        "timestamp": "request_time",
    },
    other_content=partial(follow, path="response.queryResult.transcript"),  # of a spoken turn
)
RASA = Product(
    "Rasa",
    marks=(
        "events.event=action|session_started",
        *(
            f"sender_id {key}=user|bot|action"
            for key in ("events.event", "event", "type_name", "data.event")
        ),
    ),
    columns={"dialogue_id": "conversation_id sender_id"},
    role=_rasa_event,
)
# Each state repeats the messages of the one before it, as a request does.
LANGGRAPH = Product(
    "LangGraph",
    marks=(
        "config.configurable.thread_id values",
        "config.configurable.thread_id messages",
        "checkpoint.thread_id values",
        "checkpoint.channel_values",
        "values.messages thread_id",
        "values.messages next",
    ),
    shape="requests",
    columns={
        "dialogue_id": "thread_id checkpoint.thread_id config.configurable.thread_id",
        "messages": "values.messages checkpoint.channel_values.messages",
        "timestamp": "created_at checkpoint.ts",
    },
)
# The state of a graph of messages is the list itself.
LANGGRAPH_OF_A_LIST = replace(
    LANGGRAPH,
    marks=("checkpoint.thread_id values.0", "config.configurable.thread_id values.0"),
    columns={**LANGGRAPH.columns, "messages": "values"},
)
LANGCHAIN = Product(
    "LangChain",
    marks=(
        "type=human|ai additional_kwargs",
        "type=human|ai data.content",
        "lc kwargs",
        "session_id message.type=human|ai",
        "SessionId History.type=human|ai",
    ),
    columns={"text": "History.data.content", "role": "History.type"},  # as MongoDB stores them
)
VERCEL = Product("Vercel AI SDK", marks=("parts.type=step-start", "chatId role parts.type"))
OASST = Product(
    "OASST", marks=("message_tree_id",), columns={"parent_id": "parent_id", "messages": "prompt"}
)
