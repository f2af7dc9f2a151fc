"""The `conversations.json` of ChatGPT's data export."""

import re

from pipelines.exact_json import Number
from pipelines.readers.fields.paths import decoded, first_at
from pipelines.readers.product import Product
from pipelines.readers.records import Record
from schemas.records import Role

# A marker is its name and arguments between private-use characters.
_MARKER = re.compile("( *)\ue200([^\ue200\ue201]*)\ue201")
_OLD_MARKS = re.compile(" *【[^【】†]*†[^【】]*】|[\ue203-\ue206]")


def _role(message: Record) -> Role | None:
    author = message.get("author")
    is_assistant = isinstance(author, dict) and author.get("role") == "assistant"
    return "tool" if is_assistant and message.get("recipient") not in (None, "all") else None


def _created(node: Record) -> float:
    time = first_at(node, "message.create_time")
    return float(str(time)) if isinstance(time, int | float | Number) else 0


def _plain_text(text: str, role: Role | None) -> str:
    if role != "assistant":
        return text
    shown = _OLD_MARKS.sub("", _MARKER.sub(_shown, text))
    return text if shown == text else shown.strip()


def _shown(marker: re.Match[str]) -> str:
    """An entity shows its name and a link its title. Citations and widgets show no words."""
    name, first, *_ = f"{marker[2]}\ue202".split("\ue202")
    if name.endswith("entity") or name == "product":
        values = decoded(first)
        return marker[1] + (str(values[1]) if isinstance(values, list) and values[1:] else first)
    return marker[1] + first if name in ("url", "link_title", "video") else ""


CHATGPT = Product(
    "ChatGPT",
    marks=(
        "mapping current_node",
        "message.author.role message.content.content_type",
        "author.role content.content_type",
    ),
    created=_created,
    not_speech=(
        "metadata.is_visually_hidden_from_conversation=true",
        "content_type=thoughts|reasoning_recap|model_editable_context|user_editable_context",
        "channel=analysis",
    ),
    role=_role,
    plain_text=_plain_text,
)
