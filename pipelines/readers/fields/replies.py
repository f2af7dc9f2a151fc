"""The messages in a model's response, however its API wraps them."""

import re
from typing import Any

from cgm_core.messages.content import Place
from pipelines.readers.fields.paths import decoded, first_at, leaves

_WRAPPERS = (
    "body",
    "outputBodyJson",
    "choices",
    "candidates",
    "generations",
    "output",
    "message",
    "answer",
)
_ALTERNATIVES = ("choices", "candidates", "generations")
# What only an API's response has, as `path=value`.
_OF_AN_API = re.compile(
    r"(choices|candidates|generations)\.(message|text|content)\b"
    r"|\b(role|type)=(assistant|model|ai|text|output_text|function_call)$"
)


def replies_in(response: Any, place: Place) -> list[tuple[Place, Any]]:
    """Each is a message or a message's content. A request that failed has none."""
    value = decoded(response)
    if value and value is not response and not _is_from_an_api(value):
        value = response  # A model may answer in JSON, which is then its text.
    if isinstance(value, list):
        are_items = any(
            isinstance(item, dict) and (item.get("role") or item.get("type") == "function_call")
            for item in value
        )
        if are_items:
            return [((*place, index), item) for index, item in enumerate(value)]
        if value:
            return [(place, value)]
    elif isinstance(value, dict):
        if value.get("role"):
            return [(place, value)]
        for key in _WRAPPERS:
            if inner := value.get(key):
                if key in _ALTERNATIVES and isinstance(inner, list):
                    return replies_in(inner[0], (*place, key, 0))
                return replies_in(inner, (*place, key))
        if value.get("content") or value.get("text"):
            return [(place, value)]
    is_said = isinstance(response, str) and response.strip() and value not in ({}, [])
    return [(place, response)] if is_said and not first_at(response, "error.message") else []


def _is_from_an_api(value: Any) -> bool:
    return any(_OF_AN_API.search(f"{path}={str(leaf)[:20]}") for path, leaf in leaves(value))
