"""Strings that know their place in a record, so that the structure around them can be rebuilt."""

from typing import Any

from cgm_core.messages.content import Place
from pipelines.readers.fields.paths import decoded


class Located(str):
    place: Place


def located(value: Any, place: Place) -> Any:
    """A copy of the value in which each string is `Located`."""
    if isinstance(value, dict):
        return {key: located(inner, (*place, key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [located(inner, (*place, index)) for index, inner in enumerate(value)]
    if isinstance(value, str):
        value = Located(value)
        value.place = place
    return value


def opened(value: Any) -> Any:
    """The list or object that a string spells; else the value."""
    return located(decoded(value), value.place) if isinstance(value, Located) else value
