"""Amazon Connect's chat transcripts."""

from pipelines.readers.product import Product
from pipelines.readers.records import Record
from schemas.records import Role


def _role(item: Record) -> Role | None:
    """Events, such as a join or a read receipt, carry the role of whoever caused them."""
    if "ParticipantRole" in item and item.get("Type") not in (None, "MESSAGE", "ATTACHMENT"):
        return "system"
    is_lex_bot = item.get("ParticipantRole") == "SYSTEM" and item.get("DisplayName") == "BOT"
    return "assistant" if is_lex_bot else None


AMAZON_CONNECT = Product(
    "Amazon Connect",
    marks=("ParticipantRole Type=MESSAGE|EVENT", "ParticipantRole DisplayName"),
    role=_role,
)
