"""An object around a long array, read in pieces because it is too large or has a bad element.

Each piece is the same object with only some of the elements, so it has the shape of the whole.
"""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from pipelines.readers import limits
from pipelines.readers.fields.names import find_columns
from pipelines.readers.filetypes import json_scanning as scanning
from pipelines.readers.records import BadRecord, Piece, Record, fault_in, json_record, parse_json

_SHORT_FRAME = 1000

Pieces = Iterator[tuple[Record | BadRecord, str]]


class _Array(NamedTuple):
    """Its elements wait on disk, since the object's id may come after them."""

    size: int
    offset: int
    length: int

    def elements(self, file: IO[bytes]) -> Iterator[str]:
        file.seek(self.offset)
        return (pickle.load(file) for _ in range(self.length))


class _Frame(NamedTuple):
    """The object's text on either side of the long array's elements."""

    before: str
    after: str

    def around(self, elements: Iterable[str]) -> str:
        return f"{self.before}[{','.join(elements)}]{self.after}"


def in_pieces(spans: Iterator[str]) -> Pieces | None:
    """None if no array is most of the object, or if the fault lies outside that array."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    parts = _parts(spans, file)
    array = max((part for part in parts if isinstance(part, _Array)), default=None)
    size = sum(part.size if isinstance(part, _Array) else len(part) for part in parts)
    if array and size - array.size < min(array.size, limits.MAX_RECORD_BYTES // 2):
        at = parts.index(array)
        # The object's other arrays are in the first piece alone, so that they are read once.
        first = _Frame(_text(parts[:at], file), _text(parts[at + 1 :], file))
        later = _Frame(_text(parts[:at]), _text(parts[at + 1 :]))
        if not isinstance(json_record(first.around(())), BadRecord):
            return _pieces(array, file, first, later)
    file.close()
    return None


def _parts(spans: Iterator[str], file: IO[bytes]) -> list[str | _Array]:
    """The object's outermost arrays and the text between them. None of them if that is too long."""
    parts: list[str | _Array] = []
    held = 0
    for span in spans:
        if (held := held + len(span)) > limits.MAX_RECORD_BYTES:
            parts.clear()
        elif span[-1] != "[":
            parts.append(span)
        else:
            offset, length, size = file.tell(), 0, 0
            for element in scanning.elements(spans):
                pickle.dump(element, file)
                length, size = length + 1, size + len(element)
            parts += [span[:-1], _Array(size, offset, length)]
    return parts


def _text(parts: list[str | _Array], file: IO[bytes] | None = None) -> str:
    return "".join(
        part if isinstance(part, str) else f"[{','.join(part.elements(file) if file else ())}]"
        for part in parts
    )


def _pieces(array: _Array, file: IO[bytes], first: _Frame, later: _Frame) -> Pieces:
    """The messages of one chat stay together as far as they fit, since they refer to each other."""
    frame, held, size, was_alone = first, list[str](), 0, False
    room = limits.MAX_RECORD_BYTES - _bytes(first.around(()))
    repeated = len(later.around(()))
    with file:
        for element in array.elements(file):
            try:
                value = _parsed(element)
            except BadRecord as fault:
                yield fault, element
                continue
            # A piece is never much shorter than the text that it repeats, so the cost is linear.
            is_apart = size + _SHORT_FRAME >= repeated and (was_alone or _stands_alone(value))
            if held and (is_apart or size + _bytes(element) > room):
                yield _piece(frame, held, is_first=frame is first)
                frame, held, size = later, [], 0
            held.append(element)
            was_alone = _stands_alone(value)
            size += _bytes(element) + 1
    if held:
        yield _piece(frame, held, is_first=frame is first)


def _parsed(element: str) -> object:
    if fault := fault_in(element):
        raise fault
    return parse_json(element)


def _stands_alone(element: object) -> bool:
    """Whether it is a whole chat or has its own dialogue id, unlike a message of one chat."""
    if not isinstance(element, dict):
        return False
    found = find_columns(element, {}, ["dialogue_id", "role", "text", "messages"])
    return "dialogue_id" in found or found.keys() <= {"messages"}


def _piece(frame: _Frame, elements: list[str], *, is_first: bool) -> tuple[Record | BadRecord, str]:
    record = json_record(text := frame.around(elements))
    if isinstance(record, BadRecord):
        return record, text
    piece = Piece(record)
    piece.elements, piece.is_first = len(elements), is_first
    return piece, text


def _bytes(text: str) -> int:
    return len(text.encode())
