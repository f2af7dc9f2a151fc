"""What frameworks for bots store: their logs, states and message tables."""

from pipelines.readers.product import Product
from pipelines.readers.records import Record
from schemas.records import Role


def _rasa_event(item: Record) -> Role | None:
    kind = item.get("event") or item.get("type_name")
    return None if kind in (None, "user", "bot") or item.get("text") else "system"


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
)
RASA = Product(
    "Rasa",
    marks=(
        "events.event=action|session_started",
        *(f"sender_id {key}=user|bot|action" for key in ("events.event", "event", "type_name")),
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
LANGCHAIN = Product(
    "LangChain",
    marks=(
        "type=human|ai additional_kwargs",
        "type=human|ai data.content",
        "lc kwargs",
        "session_id message.type=human|ai",
    ),
)
VERCEL = Product("Vercel AI SDK", marks=("parts.type=step-start", "chatId role parts.type"))
OASST = Product("OASST", marks=("message_tree_id",), columns={"parent_id": "parent_id"})
