"""Finding JSON values by their brackets alone, so that a broken one fails alone.

A streaming parser would stop at the first fault, and would not give a value's text.
"""

import re
from collections.abc import Iterator
from typing import IO

from pipelines.readers import limits
from pipelines.readers.filetypes.text_files import BYTE_ORDER_MARK

_BLOCK_CHARACTERS = 2**18
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_UP_TO_BRACKET = re.compile(rf'(?:[^"\[\]{{}}]++|{_STRING})*+[\[\]{{}}]', re.DOTALL)
_SCALAR = re.compile(rf'(?:[^",\s{BYTE_ORDER_MARK}\x1a]++|{_STRING})++', re.DOTALL)
_TRUNCATED = "the file is truncated, or has an unclosed quote or bracket"
# Ends the last span, so that every span ends in one character that is not its content.
END = "\n"


class Unclosed(Exception):
    """A value's end cannot be found, and so neither can the values after it."""


def spans(stream: IO[str]) -> Iterator[str]:
    """The text, cut after each bracket that is not in a string."""
    buffer = ""
    # Doubling keeps the cost of a long span linear.
    while block := stream.read(max(_BLOCK_CHARACTERS, len(buffer))):
        buffer, position = buffer + block, 0
        while match := _UP_TO_BRACKET.match(buffer, position):
            position = match.end()
            yield match[0]
        if len(buffer := buffer[position:]) > limits.MAX_RECORD_BYTES:
            raise Unclosed(f"{limits.TOO_LARGE}, or has an unclosed quote or bracket")
    if '"' in buffer:
        raise Unclosed(_TRUNCATED)
    yield buffer + END


def scalars(span: str) -> list[str]:
    return _SCALAR.findall(span, 0, len(span) - 1)


def enclosed(bracket: str, rest: Iterator[str]) -> Iterator[str]:
    """The spans of the value that `bracket` opens."""
    yield bracket
    depth = 1
    for span in rest:
        if span[-1] == END:
            break
        yield span
        depth += 1 if span[-1] in "[{" else -1
        if not depth:
            return
    raise Unclosed(_TRUNCATED)


def bounded(value: Iterator[str]) -> list[str]:
    """A value's spans, or only as many as show that it is over the limit."""
    taken, size = [], 0
    for span in value:
        taken.append(span)
        if (size := size + len(span)) > limits.MAX_RECORD_BYTES:
            break
    return taken


def elements(rest: Iterator[str]) -> Iterator[str]:
    """The text of each value in an array that has just been opened."""
    for span in rest:
        if span[-1] == END:
            break
        yield from scalars(span)
        if span[-1] == "]":
            return
        if span[-1] == "}":
            yield "}"
            continue
        value = enclosed(span[-1], rest)
        text = "".join(bounded(value))
        for _ in value:
            pass
        yield text
    raise Unclosed(_TRUNCATED)
