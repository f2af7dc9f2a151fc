"""Paths such as `message.content`, into nested records and into JSON held in a cell."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from cgm_core.messages.content import Place
from pipelines.readers.records import BadRecord, parse_json
from schemas.names import keys_named, plain

_CONTAINER = re.compile(r"""\s*(\{\s*["'}]|\[\s*[\[\](){"'])""")
_INDEX = re.compile(r"-?\d{1,9}")
_LONGEST_LITERAL = 2**20


def decoded(value: Any) -> Any:
    """The list or object that a string spells, as JSON or as pandas saves one; else the value."""
    if not isinstance(value, str) or not _CONTAINER.match(value):
        return value
    with suppress(BadRecord):
        return parse_json(value)
    if len(value) <= _LONGEST_LITERAL:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            # numpy writes no commas between the items of an array.
            return _as_json_has_it(ast.literal_eval(value.strip().replace("}\n {", "}, {")))
    return value


def _as_json_has_it(value: Any) -> Any:
    if isinstance(value, dict):
        return {_as_json_has_it(str(key)): _as_json_has_it(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json_has_it, value))
    if isinstance(value, str):
        value.encode()  # A lone surrogate could not be stored.
    elif not isinstance(value, int | float | None):
        raise TypeError(value)
    return value


def follow(record: Any, path: str) -> list[tuple[Place, Any]]:
    """Every value at the path. At a list, a number picks one item, and a name goes through all."""
    return list(_follow(record, _steps(path), ()))


def first_at(record: Any, path: str) -> Any:
    return next((value for _, value in _follow(record, _steps(path), ())), None)


def leaves(value: Any, path: str = "", depth: int = 8) -> Iterator[tuple[str, Any]]:
    """Each plain value, with a path that `follow` takes to it."""
    value = decoded(value)
    if not isinstance(value, dict | list):
        yield path, value
    elif depth and isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else key, depth - 1)
    elif depth:
        for item in value[:20]:
            yield from leaves(item, path, depth - 1)


@lru_cache(256)
def _steps(path: str) -> tuple[str, ...]:
    return tuple(re.sub(r"\[\*?(-?\d*)\]", r".\1", path).replace("..", ".").strip(".").split("."))


def _follow(value: Any, steps: Sequence[str], place: Place) -> Iterator[tuple[Place, Any]]:
    if not steps:
        yield place, value
        return
    value = decoded(value)
    if isinstance(value, list):
        if not _INDEX.fullmatch(steps[0]):
            for index, item in enumerate(value):
                yield from _follow(item, steps, (*place, index))
        elif -len(value) <= (index := int(steps[0])) < len(value):
            yield from _follow(value[index], steps[1:], (*place, index % len(value)))
    elif isinstance(value, dict):
        # A flattened table has dots in its names.
        for length in range(len(steps), 0, -1):
            name = ".".join(steps[:length])
            for key in [name] if name in value else keys_named(value, [plain(name)]):
                yield from _follow(value[key], steps[length:], (*place, key))
                return
