"""A JSON array of records, or records spread over lines, streamed one record at a time."""

import re
from collections.abc import Iterator
from typing import IO

from pipelines.readers import limits
from pipelines.readers.filetypes.text_files import BYTE_ORDER_MARK, open_text
from pipelines.readers.records import Entry, json_record
from pipelines.readers.split import Split
from schemas.errors import InputError

_BLOCK_CHARACTERS = 2**18
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_UP_TO_BRACKET = re.compile(rf'(?:[^"\[\]{{}}]++|{_STRING})*+([\[\]{{}}])', re.DOTALL)
_SCALAR = re.compile(rf'(?:[^",\s{BYTE_ORDER_MARK}\x1a]++|{_STRING})++', re.DOTALL)


def entries(split: Split) -> Iterator[Entry]:
    """Records are numbered from 1, since a whole array is often one line."""
    number = 0
    with open_text(split, newline="\n") as stream:
        try:
            for number, text in enumerate(_elements(stream), 1):
                yield number, json_record(text), text
        except _Unclosed as fault:
            raise InputError(f"{split.path}, record {number + 1}: {fault}") from None


class _Unclosed(Exception):
    """A record's end cannot be found, and so neither can the records after it."""


def _elements(stream: IO[str]) -> Iterator[str]:
    """The text of each value, found by its brackets alone, so that a broken one fails alone."""
    buffer, start, position = "", 0, 0
    depth, in_array = 0, False
    while True:
        while match := _UP_TO_BRACKET.match(buffer, position):
            bracket, position = match[1], match.end()
            if depth:
                depth += 1 if bracket in "[{" else -1
                if not depth:
                    yield buffer[start:position]
                    start = position
                continue
            yield from _SCALAR.findall(buffer, start, position - 1)
            start = position
            if bracket == ("]" if in_array else "["):
                in_array = not in_array
            elif bracket in "[{":
                depth, start = 1, position - 1
            else:
                yield bracket
        buffer, start, position = buffer[start:], 0, position - start
        if len(buffer) > limits.MAX_RECORD_BYTES:
            raise _Unclosed(f"{limits.TOO_LARGE}, or has an unclosed quote or bracket")
        # Doubling keeps the cost of a long record linear.
        if not (block := stream.read(max(_BLOCK_CHARACTERS, len(buffer)))):
            break
        buffer += block
    if depth or in_array or '"' in buffer:
        raise _Unclosed("the file is truncated, or has an unclosed quote or bracket")
    yield from _SCALAR.findall(buffer)
