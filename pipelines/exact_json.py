"""JSON that is written back as it was read: numbers keep their digits, and a repeated key stays."""

import json
import math
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

_dump_plain = json.JSONEncoder(ensure_ascii=False).encode


class Number:
    """A number that Python would spell otherwise, such as `1.50` or `1e400`.

    It is no dataclass, which pydantic would write as an object.
    """

    def __init__(self, text: str) -> None:
        self.text = text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Number) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return self.text


class _WithRepeats(dict[str, Any]):
    """An object that has a key twice. Like any reader, the dict takes the last value."""

    pairs: list[tuple[str, Any]]

    def all_items(self) -> list[tuple[str, Any]]:
        last = {key: at for at, (key, _) in enumerate(self.pairs)}
        own = [(k, self[k] if last[k] == at else v) for at, (k, v) in enumerate(self.pairs)]
        return own + [(key, value) for key, value in self.items() if key not in last]


def loads(text: str) -> Any:
    return _DECODER.decode(text)


def dumps(value: Any) -> str:
    """JSON has no word for a table's NaN, which becomes null, or its infinity, which is text."""
    if isinstance(value, dict):
        pairs = value.all_items() if isinstance(value, _WithRepeats) else value.items()
        return "{" + ", ".join(f"{_dump_plain(str(k))}: {dumps(v)}" for k, v in pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(dumps, value)) + "]"
    if isinstance(value, Number | Decimal):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return "null" if math.isnan(value) else f'"{_dump_plain(value)}"'
    if not isinstance(value, str | int | float | None):
        value = to_jsonable_python(value, bytes_mode="base64", fallback=str)
    return _dump_plain(value)


def as_double(number: Number | Decimal) -> float | None:
    """None if a double would not give the same digits back."""
    double = float(str(number))
    try:
        return double if Decimal(repr(double)) == Decimal(str(number)) else None
    except ArithmeticError:  # The exponent is too large even for Decimal.
        return None


def exact_float(text: str) -> float | Number:
    return number if repr(number := float(text)) == text else Number(text)


def _integer(text: str) -> int | Number:
    return Number(text) if text == "-0" else int(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    if len(plain) == len(pairs):
        return plain
    repeating = _WithRepeats(plain)
    repeating.pairs = pairs
    return repeating


_DECODER = json.JSONDecoder(
    parse_float=exact_float, parse_int=_integer, parse_constant=Number, object_pairs_hook=_object
)
