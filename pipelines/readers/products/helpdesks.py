"""Help desks. Each keeps its agents' private notes among the messages."""

from dataclasses import replace

from pipelines.readers.product import Product
from pipelines.readers.records import Record
from schemas.records import Role


def _intercom_note(part: Record) -> Role | None:
    """A note may also reopen, unsnooze or assign, as in `note_and_reopen`."""
    words = str(part.get("part_type")).split("_")
    return "system" if "note" in words or "summary" in words else None


def _is_another_webhook(record: Record) -> bool:
    """Other events repeat messages that `message_created` has already given."""
    return str(record.get("event")).startswith(
        ("message_updated", "conversation_", "contact_", "webwidget_")
    )


INTERCOM_PARTS = Product(
    "Intercom",
    marks=("part_type body",),
    first_message=("source", "conversation_message"),
    role=_intercom_note,
    text_format="html",
)
INTERCOM = replace(
    INTERCOM_PARTS,
    marks=("conversation_parts", "type=conversation source.body source.author"),
    shape="openai",
    columns={"dialogue_id": "id"},
)
ZENDESK = Product("Zendesk", marks=("author_id public",), not_speech=("public=false",))
FRESHDESK = Product(
    "Freshdesk",
    marks=("incoming private body", "incoming private body_text"),
    columns={"text": "body_text", "role": "incoming"},
    not_speech=("private=true",),
)
HELP_SCOUT = Product(
    "Help Scout",
    marks=("createdBy.type=user|customer type=customer|message|note|lineitem body",),
    columns={"role": "createdBy.type"},
    roles={"user": "assistant"},
    not_speech=("type=note|lineitem", "state=draft"),
    text_format="html",
)
CHATWOOT = Product(
    "Chatwoot",
    marks=("message_type=incoming|outgoing|0|1 private content",),
    columns={"role": "message_type"},
    # Its API and its database number the types.
    roles={"0": "user", "1": "assistant", "3": "assistant", "template": "assistant"},
    not_speech=("private=true message_type=outgoing|1", "message_type=activity|2"),
    skips=_is_another_webhook,
)
