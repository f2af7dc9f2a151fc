"""Model providers' requests and exports, and LiteLLM's logs of them."""

from pipelines.readers.product import Product
from pipelines.readers.records import Record

_CHAT_CALLS = ("completion", "response", "messages", "generate_content", "pass_through")


def _is_no_chat(record: Record) -> bool:
    """Embeddings, speech and images have an `input` too."""
    kind = record.get("call_type")
    return bool(kind) and not any(name in str(kind) for name in _CHAT_CALLS)


def _created(message: Record) -> str:
    return str(message.get("created_at") or "")


LITELLM = Product(
    "LiteLLM",
    marks=(
        "call_type=completion|acompletion|responses|aresponses|anthropic_messages messages",
        "proxy_server_request response",
    ),
    shape="requests",
    columns={"timestamp": "startTime", "answer": "response"},
    question=("proxy_server_request.input", "proxy_server_request.body.input", "messages"),
    skips=_is_no_chat,
)
RESPONSES = Product(
    "OpenAI Responses",
    marks=(
        *(f"input {mark}" for mark in ("object=response", "previous_response_id", "text.format")),
        *(f"{key} response.object=response" for key in ("input", "request.input")),
        "input_items object=response",
        "request.previous_response_id",
    ),
    shape="requests",
    columns={
        "answer": "output response.output output_text response answer",
        "message_id": "response.id id",
        "parent_id": "previous_response_id request.previous_response_id",
    },
    question=("input", "request.input"),
)
BATCH_OUTPUT = Product(
    "OpenAI Batch",
    marks=("custom_id response.body", "custom_id response error"),
    shape="requests",
    columns={"dialogue_id": "custom_id"},
)
BATCH_INPUT = Product("OpenAI Batch", marks=("custom_id body.messages",))
BATCH_OF_RESPONSES = Product(
    "OpenAI Batch",
    marks=("custom_id url=/v1/responses body.input",),
    shape="requests",
    columns={"dialogue_id": "custom_id"},
    question=("body.input",),
)
ANTHROPIC_BATCH = Product(
    "Anthropic Messages",
    marks=("custom_id result.type=succeeded|errored|canceled|expired",),
    shape="requests",
    columns={"dialogue_id": "custom_id", "answer": "result.message"},
)
ANTHROPIC = Product("Anthropic Messages", marks=("messages max_tokens system",), has_prompt=True)
CLAUDE = Product("Claude", marks=("chat_messages uuid",), created=_created)
