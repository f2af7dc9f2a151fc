"""Content that is a list of parts, of which only some are speech."""

import re
from collections.abc import Iterator
from typing import Any

from cgm_core.messages.roles import names_a_speaker
from schemas.names import word

# The keys and indices that lead from a record to a value, also through JSON held in a string.
Place = tuple[str | int, ...]

_NOT_SPEECH = re.compile("reason|think|thought|tool|function|refusal|summary|result|document|file")
_TEXT_KEYS = ("text", "value", "content", "transcript", "guardContent")
_RESULT = re.compile(r"(tool|function|call)(result|output|response|return)$")
_RESULT_KEYS = ("toolResult", "functionResponse", "function_response")
_RESULT_TEXTS = (*_RESULT_KEYS, "content", "output", "result", "response", "text", "value")


def pieces(content: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    """Each string of speech, with its place. A turn's text is these, a line each."""
    if isinstance(content, str):
        yield place, content
    elif isinstance(content, list):
        for index, part in enumerate(content):
            if not _is_message(part):
                yield from pieces(part, (*place, index))
    elif isinstance(content, dict):
        if not is_speech(content):
            return
        is_text = _kind(content) in ("", "text", "userprompt")
        keys = _TEXT_KEYS if is_text else ("text", "transcript")
        if key := next((key for key in keys if content.get(key) is not None), None):
            yield from pieces(content[key], (*place, key))


def text_of_parts(parts: list[Any]) -> tuple[str, bool]:
    """The speech in the parts, and whether they hold nothing else."""
    spoken = list(pieces(parts))
    return "\n".join(text for _, text in spoken), len({at[0] for at, _ in spoken}) == len(parts)


def is_speech(part: dict[str, Any]) -> bool:
    return not (_NOT_SPEECH.search(_kind(part)) or part.get("thought"))


def are_parts(value: Any) -> bool:
    """Typed content, unlike a list that someone pasted into a chat."""
    if not (value and isinstance(value, list) and all(isinstance(part, dict) for part in value)):
        return False
    if any(map(_is_message, value)):
        return False
    kinds = (_kind(part) or "text" * (part.keys() == {"text"}) for part in value)
    return any(kind.endswith("text") or _NOT_SPEECH.search(kind) for kind in kinds)


def is_result(part: Any) -> bool:
    """Anthropic, Bedrock and Gemini send a tool's result in a message from the user."""
    return isinstance(part, dict) and (
        names_a_result(_kind(part)) or any(part.get(key) for key in _RESULT_KEYS)
    )


def names_a_result(kind: str) -> bool:
    return bool(_RESULT.search(kind))


def text_of_result(result: Any) -> str:
    if isinstance(result, list):
        return "\n".join(filter(None, map(text_of_result, result)))
    if isinstance(result, dict):
        return text_of_result(next(filter(None, map(result.get, _RESULT_TEXTS)), None))
    return result if isinstance(result, str) else ""


def _is_message(part: Any) -> bool:
    """A list of these is a chat, and not one speaker's content."""
    return isinstance(part, list) or (isinstance(part, dict) and names_a_speaker(part))


def _kind(part: dict[str, Any]) -> str:
    return word(part.get("type") or part.get("content_type") or part.get("part_kind"))
