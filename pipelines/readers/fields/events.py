"""Items of a log that are not speech: tool calls, reasoning, notes and events."""

import re
from collections.abc import Container, Sequence

from pipelines.readers.records import Record
from schemas.names import names, word
from schemas.records import Role

KIND_KEYS = names(
    "type subtype event event_type type_name part_type message_type kind content_type"
)
# Without a kind, only one of these can mark an item as no speech.
MARKS = frozenset({"recipient", "public", "private"})
_TOOL = re.compile(
    r"(.*tool|function|mcp|.*search|computer|.*shell|codeinterpreter|imagegeneration)"
    r"(call|calls|use|result|output|response|return|calloutput)"
)
_EVENT = re.compile(r"(system|chat)?event|typing|(participant|user|member)?(join(ed)?|leave|left)")
# A user's message may have these as its topic.
_NOT_FROM_USERS = frozenset(
    names(
        "reasoning thinking thought thoughts reasoning_recap note private_note internal_note "
        "activity slot model_editable_context"
    )
)
_SLACK_SPEECH = frozenset(
    names("bot_message me_message thread_broadcast reply_broadcast file_share file_comment")
)


def role_of_aside(
    item: Record, kind_keys: Sequence[str], role: Role | None, mapped: Container[str]
) -> Role | None:
    """`tool` or `system` for what is not speech, text or no text. `mapped` kinds are speakers."""
    for kind in kinds_of(item, kind_keys):
        if kind in mapped:
            return None
        if _TOOL.fullmatch(kind):
            return "tool"
        if _EVENT.fullmatch(kind) or (kind in _NOT_FROM_USERS and role != "user"):
            return "system"
    if role in ("system", "tool"):
        return None
    if is_from_slack(item) and word(item.get("subtype")) not in ("", *_SLACK_SPEECH):
        return "system"
    if "recipient" in item and isinstance(item.get("content"), dict):  # ChatGPT
        if role == "assistant" and item["recipient"] not in (None, "all"):
            return "tool"
        about = item.get("metadata")
        if isinstance(about, dict) and about.get("is_visually_hidden_from_conversation"):
            return "system"
    return "system" if _is_internal_note(item) else None


def _is_internal_note(item: Record) -> bool:
    """As Zendesk marks one, or Freshdesk and Chatwoot. Elsewhere a whole chat may be private."""
    if "author_id" in item and str(item.get("public")).lower() == "false":
        return True
    is_private = str(item.get("private")).lower() == "true"
    return is_private and ("incoming" in item or str(item.get("message_type")) in ("1", "outgoing"))


def is_from_slack(item: Record) -> bool:
    return "ts" in item and word(item.get("type")) == "message"


def kinds_of(item: Record, kind_keys: Sequence[str]) -> list[str]:
    return [kind for key in kind_keys if (kind := word(item[key]))]
