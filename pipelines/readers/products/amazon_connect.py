"""Amazon Connect's chat transcripts."""

from pipelines.readers.fields.paths import first_at
from pipelines.readers.product import Product
from pipelines.readers.records import Record
from schemas.records import Role


def _role(item: Record) -> Role | None:
    """Events, such as a join or a read receipt, carry the role of whoever caused them."""
    if "ParticipantRole" in item and item.get("Type") not in (None, "MESSAGE", "ATTACHMENT"):
        return "system"
    is_lex_bot = item.get("ParticipantRole") == "SYSTEM" and item.get("DisplayName") == "BOT"
    return "assistant" if is_lex_bot else None


def _plain_text(text: str, role: Role | None) -> str:
    """An interactive message, such as a list to pick from, is JSON around its question."""
    is_interactive = role == "assistant" and first_at(text, "templateType")
    title = is_interactive and first_at(text, "data.content.title")
    return title if isinstance(title, str) else text


AMAZON_CONNECT = Product(
    "Amazon Connect",
    marks=("ParticipantRole Type=MESSAGE|EVENT", "ParticipantRole DisplayName"),
    columns={"timestamp": "AbsoluteTime"},
    role=_role,
    plain_text=_plain_text,
)
