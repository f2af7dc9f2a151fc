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
ZENDESK = Product(
    "Zendesk",
    marks=tuple(
        f"{key} public {text}"
        for key in ("author_id", "ticket_id")
        for text in ("body", "plain_body", "html_body")
    ),
    # A ticket's audits list changed fields, and the mail that triggers sent, among the comments.
    not_speech=(
        "public=false",
        "type=Create|Change field_name",
        "type=Notification|NotificationWithCcs|FollowerNotificationEvent",
    ),
)
FRESHDESK = Product(
    "Freshdesk",
    marks=("incoming private body_text",),
    columns={"text": "body_text", "role": "incoming"},
    first_message=("description_text",),  # A ticket's own text is not among its conversations.
    not_speech=("private=true",),
)
FRESHDESK_HTML = replace(
    FRESHDESK, marks=("incoming private body",), first_message=("description",), text_format="html"
)
HELP_SCOUT = Product(
    "Help Scout",
    marks=(
        "createdBy.type=user|customer type=customer|message|note|lineitem|chat|beaconchat body",
    ),
    columns={"role": "createdBy.type"},
    roles={"user": "assistant", "system_user": "assistant"},
    not_speech=("type=note|lineitem|forwardparent", "state=draft"),
    text_format="html",
)
CHATWOOT = Product(
    "Chatwoot",
    marks=("message_type=incoming|outgoing|0|1 private content",),
    columns={"role": "message_type"},
    # Its API and its database number the types.
    roles={"0": "user", "1": "assistant", "3": "assistant", "template": "assistant"},
    not_speech=("private=true !message_type=incoming|0", "message_type=activity|2"),
    skips=_is_another_webhook,
)
