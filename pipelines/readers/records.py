"""What a file type hands to a record shape, and what becomes of a record that neither can read."""

import json
import re
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from pydantic_core import from_json, to_json

from cgm_core.messages.content import Place
from pipelines.exact_json import Number, exact_float
from pipelines.readers import limits
from schemas import Rejected, Turn

UNNUMBERED = -1
# The records in an envelope share its line, so their turns' indices lie this far apart.
ELEMENT_STRIDE = 10**8
# A record over the size limit is shown by its start; the file and line lead to the rest.
OVERSIZE_EXCERPT = 1000

_DECIMAL = re.compile(r"\d[.eE][-+]?\d++\s*+[,}\]]")
_with_exact_decimals = json.JSONDecoder(parse_float=exact_float).decode
# pydantic cannot write a number's own digits, so they pass through it as a marked string.
_MARK = uuid.uuid4().hex
_MARKED = re.compile(f'"{_MARK}([^"]*)"')

Record = dict[str, Any]


class BareList(Record):
    """A record that is only a list of messages, which it holds as `messages`."""


class Piece(Record):
    """An object that could not be read whole, with some of the elements of its long array."""

    __slots__ = ("elements", "is_first", "first_line")
    elements: int  # each counts as a record
    is_first: bool
    first_line: int  # of the object's first piece, which names a chat that has no id


@dataclass(frozen=True, slots=True)
class Header:
    """A table's header as it was written, and a distinct name for each of its cells."""

    cells: tuple[str, ...]
    names: tuple[str, ...]
    delimiter: str = ","
    line_end: str = "\r\n"
    sheet: str | None = None


class Row(Record):
    """A table's record, which remembers how it was written so that it can be exported."""

    __slots__ = ("header", "cells", "warning")
    header: Header
    cells: Sequence[Any]
    warning: str | None


class BadRecord(Exception):
    """One record cannot be read. The message is the reason."""

    row: Row | None = None  # where its cells could be told apart


class Unsettled(BadRecord):
    """A record that a flag would make readable. The message names the flag."""


class BadByte(Unsettled):
    """Damage, or a sign of another encoding."""


# Where a record starts, the record or why there is none, and its text if the file has any.
Entry = tuple[int, Record | BadRecord, str | None]


def unnumbered(position: int) -> int:
    """The index that a record's turn has until `assemble` numbers it. It keeps their order."""
    return UNNUMBERED - position


def element_of(index: int) -> int:
    """Which of an envelope's records has the unnumbered turn."""
    return max(UNNUMBERED - index, 0) // ELEMENT_STRIDE


def fault_in(text: str) -> BadRecord | None:
    """Why the text of a record cannot be used, whatever its format."""
    if limits.is_too_large(text):
        return BadRecord(limits.TOO_LARGE)
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return BadByte("a byte is not valid in the encoding; name another with --encoding")
    return None


def parse_json(text: str) -> Any:
    try:
        value = from_json(text)
    except ValueError as error:
        # Without its position, a reason can be counted.
        cause = str(error).partition(" at line ")[0]
        if "recursion" in cause:
            raise BadRecord(limits.TOO_DEEP) from None
        if "surrogate" in cause or "hex escape" in cause:
            raise BadRecord("a lone surrogate, which is half of a character") from None
        raise BadRecord(f"broken JSON: {cause}") from None
    if text.count("{") + text.count("[") > limits.MAX_NESTING and limits.is_too_deep(value):
        raise BadRecord(limits.TOO_DEEP)
    return _with_exact_decimals(text) if _DECIMAL.search(text) else value


def json_record(text: str) -> Record | BadRecord:
    if fault := fault_in(text):
        return fault
    try:
        value = parse_json(text)
    except BadRecord as broken:
        return broken
    if value and isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return BareList(messages=value)
    return value if isinstance(value, dict) else BadRecord("the record is not a JSON object")


def as_json(value: object) -> str:
    text = to_json(value, bytes_mode="base64", inf_nan_mode="null", fallback=_spelt).decode()
    return _MARKED.sub(r"\1", text) if _MARK in text else text


def _spelt(value: object) -> str:
    return f"{_MARK}{value}" if isinstance(value, Number) else str(value)


@lru_cache(4096)
def spelt_places(places: tuple[Place, ...]) -> str | None:
    """As a turn's `source_place`. Most turns of a log share a few."""
    return as_json(places) if places else None


def places_in(source_place: str | None) -> tuple[Place, ...]:
    return tuple(map(tuple, from_json(source_place or "[]")))


def rejection(path: str, line: int, reason: str, raw: str) -> Rejected:
    if reason == limits.TOO_LARGE:
        raw = raw[:OVERSIZE_EXCERPT]
    # Backslashes are doubled first, so that `\xff` can only mean a byte that did not decode.
    data = raw.replace("\\", "\\\\").encode(errors="surrogateescape")
    escaped = data.decode(errors="backslashreplace").replace("\0", "\\x00")
    return Rejected(source_file=path, source_line=line, reason=reason, raw=escaped)


def rejections(turns: Iterable[Turn], reason: str) -> list[Rejected]:
    """One for each record of turns that were read, and that only together are over a limit."""
    records: dict[tuple[str, int], list[Turn]] = {}
    for turn in turns:
        place = turn.source_file or "", turn.source_line or 0
        records.setdefault(place, []).append(replace(turn, source_place=None))
    return [rejection(*place, reason, as_json(record)) for place, record in records.items()]
