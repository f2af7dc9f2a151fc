"""One JSON object a line."""

from collections.abc import Iterator
from typing import IO

from pipelines.readers.filetypes.text_files import BYTE_ORDER_MARK, bounded_lines, open_text
from pipelines.readers.limits import MAX_RECORD_BYTES
from pipelines.readers.records import Entry, json_record
from pipelines.readers.split import Split

_BLOCK_BYTES = 2**20


def entries(split: Split) -> Iterator[Entry]:
    lines = _all_lines(split) if split.size == split.file_size else _lines_in_range(split)
    for number, line in lines:
        # Ctrl-Z ends a file that DOS tools joined.
        if text := line.strip(" \t\r\n\x1a"):
            yield number, json_record(text.removesuffix(",")), text


def _all_lines(split: Split) -> Iterator[tuple[int, str]]:
    with open_text(split, newline="\n") as stream:
        yield from enumerate(bounded_lines(stream), 1)


def _lines_in_range(split: Split) -> Iterator[tuple[int, str]]:
    """The lines that begin in the split. Only UTF-8 is split, where a newline is one byte."""
    with split.open() as stream:
        number, position = 1, 0
        if split.start:
            number += _count_newlines(stream, split.start - 1) + 1
            position = split.start - 1 + _take_line(stream)[1]
        while position < split.end:
            line, length = _take_line(stream)
            if not length:
                raise EOFError("it is shorter than when the run began")
            yield number, line.decode(errors="surrogateescape").removeprefix(BYTE_ORDER_MARK)
            number, position = number + 1, position + length


def _count_newlines(stream: IO[bytes], size: int) -> int:
    """Each worker counts its own way in, so the launcher never reads the file."""
    blocks = range(0, size, _BLOCK_BYTES)
    return sum(stream.read(min(_BLOCK_BYTES, size - start)).count(b"\n") for start in blocks)


def _take_line(stream: IO[bytes]) -> tuple[bytes, int]:
    """A line, cut just over the limit, and its whole length."""
    line = rest = stream.readline(MAX_RECORD_BYTES + 2)
    length = len(line)
    while rest and not rest.endswith(b"\n"):
        rest = stream.readline(_BLOCK_BYTES)
        length += len(rest)
    return line, length
