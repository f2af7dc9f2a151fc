"""Open WebUI's exported chats."""

import re
from collections.abc import Iterator
from typing import Any

from cgm_core.messages.content import Place
from pipelines.readers.fields.paths import decoded
from pipelines.readers.product import Product
from pipelines.readers.records import Record
from schemas.records import Role

_STEPS = re.compile(
    r'<details type="(?:reasoning|tool_calls|code_interpreter)"[^<>]*>.*?(?:</details>\s*|\Z)',
    re.DOTALL,
)


def _output(message: Record) -> Iterator[tuple[Place, Any]]:
    """Later versions keep a reply as the Responses API's items, and leave `content` empty."""
    items = decoded(message.get("output"))
    for index, item in enumerate(items if isinstance(items, list) else ()):
        if isinstance(item, dict) and item.get("type") == "message":
            yield ("output", index, "content"), item.get("content")


def _plain_text(text: str, role: Role | None) -> str:
    has_steps = role == "assistant" and _STEPS.search(text)
    return _STEPS.sub("", text).strip() if has_steps else text


OPEN_WEBUI = Product(
    "Open WebUI",
    marks=(
        "chat.history.messages",
        "history.messages history.currentId",
        "chat_id role content output status_history",
    ),
    other_content=_output,
    plain_text=_plain_text,
)
