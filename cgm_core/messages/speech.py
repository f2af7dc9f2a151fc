"""What a message says. Reasoning, tool calls and their results are not speech."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cgm_core.messages.content import is_result, names_a_result, text_of_parts, text_of_result
from cgm_core.messages.roles import role_by_kind
from schemas.names import ROLE_NAMES, names
from schemas.records import Role

_REASONING = re.compile(r"(?:\s*<(think|thinking)\b[^<>]*>.*?</\1>)+\s*", re.DOTALL)
_SPOKEN_KINDS = frozenset(names("message text chat comment utterance text/plain reply constructor"))
_MEDIA = frozenset(names("image photo audio voice video file attachment sticker location"))
# A message may have one of these in place of a text.
INSTEAD_OF_TEXT = (
    *("tool_calls", "toolCalls", "toolInvocations", "function_call", "refusal"),
    *("reasoning", "reasoning_content", "audio", "attachments"),
)


class Speech(NamedTuple):
    role: Role | None
    text: str
    is_whole: bool = False  # whether the text is all of the content


def read_content(content: str | list[Any], role: Role | None) -> Speech:
    """The speech in a string or a list of parts. Some APIs send a tool's result as the user's."""
    if isinstance(content, str):
        text, is_whole = content, True
    else:
        text, is_whole = text_of_parts(content)
        if not text.strip() and role != "assistant" and any(map(is_result, content)):
            return Speech("tool", text_of_result(content))
    if role == "assistant" and (spoken := without_reasoning(text)) != text:
        return Speech(role, spoken)
    return Speech(role, text, is_whole)


def read_event(item: Mapping[str, Any], kinds: Sequence[str]) -> Speech | None:
    """An item whose kind is not speech. Only a tool's result keeps its text."""
    if role := role_by_kind(*kinds):
        return Speech(role, text_of_result(item) if any(map(names_a_result, kinds)) else "")
    return None


def read_textless(
    item: Mapping[str, Any], kinds: Sequence[str], role: Role | None
) -> Speech | None:
    """An item with no content. None where it ought to have had some."""
    if event := read_event(item, kinds):
        return event
    if _MEDIA.intersection(kinds) or any(key in item for key in INSTEAD_OF_TEXT):
        return Speech(role or "system", "")
    if role in ("tool", "system") or set(kinds) - _SPOKEN_KINDS - ROLE_NAMES.keys():
        return Speech("tool" if role == "tool" else "system", "")
    return None


def without_reasoning(text: str) -> str:
    return text[match.end() :] if (match := _REASONING.match(text)) else text
