"""The messages in a model's response, however its API wraps them."""

from typing import Any

from cgm_core.messages.content import Place, are_parts
from pipelines.readers.fields.paths import decoded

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


def replies_in(response: Any, place: Place) -> list[tuple[Place, Any]]:
    """Each is a message or a message's content. A request that failed has none."""
    value = decoded(response)
    if isinstance(value, list):
        are_items = any(
            isinstance(item, dict) and (item.get("role") or item.get("type") == "function_call")
            for item in value
        )
        if are_items:
            return [((*place, index), item) for index, item in enumerate(value)]
        if value and (value is response or are_parts(value)):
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
    # A model may answer in JSON, which is then its text.
    is_said = isinstance(response, str) and response.strip() and value not in ({}, [])
    return [(place, response)] if is_said else []
