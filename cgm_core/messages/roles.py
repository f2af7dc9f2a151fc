"""What a message's `type` says of its speaker."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from schemas.names import ROLE_NAMES, TURN_COLUMNS, keys_named, names, word
from schemas.records import Role

KIND_KEYS = names("type subtype event event_type type_name message_type kind content_type")
_ROLE_KEYS = names(TURN_COLUMNS["role"])
_TYPE_KEYS = names("type event type_name message_type")
# A `type` of `support` or `lead` may be a ticket's. These can only be a speaker's.
_SPEAKER_TYPES = frozenset(
    names(
        "user human assistant ai bot system tool function human_message ai_message "
        "ai_message_chunk system_message tool_message function_message"
    )
)
_TOOL = re.compile(
    r"(.*tool|function|mcp|.*search|computer|.*shell|codeinterpreter|imagegeneration)"
    r"(call|calls|use|result|output|response|return|calloutput)"
)
_EVENT = re.compile(
    r"(system|chat)?event|typing|(participant|user|member)?(join(ed)?|leave|left)"
    r"|reasoning|thinking|thoughts?|(private|internal)?note|activity"
)


def names_a_speaker(message: Mapping[str, Any]) -> bool:
    return bool(keys_named(message, _ROLE_KEYS) or role_by_type(message))


def role_by_type(message: Mapping[str, Any]) -> Role | None:
    """The speaker that a `type` such as `human` or `ai` names."""
    types = [message[key] for key in _type_keys(tuple(message))]
    if "lc" in message and isinstance(message.get("id"), list):
        types += message["id"][-1:]  # LangChain names the class that it serialised.
    return next((ROLE_NAMES[name] for name in map(word, types) if name in _SPEAKER_TYPES), None)


@lru_cache(1024)
def role_by_kind(*kinds: str) -> Role | None:
    """`tool` for a call or its result, and `system` for an event, a note or reasoning."""
    for kind in kinds:
        if _TOOL.fullmatch(kind):
            return "tool"
        if _EVENT.fullmatch(kind):
            return "system"
    return None


@lru_cache(1024)
def _type_keys(keys: tuple[str, ...]) -> list[str]:
    return keys_named(keys, _TYPE_KEYS)
