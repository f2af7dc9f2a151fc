"""Lines to rows of cells, where a stray quote costs its own line and no other."""

import csv
import pickle
import re
import tempfile
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import IO

from pipelines.readers import limits
from pipelines.readers.records import BadRecord, fault_in

_STRAY_QUOTE = "a quote is unclosed or misplaced"
_QUOTED = re.compile(r'(?:[^"]++|"")*+')


class _TooLarge(Exception):
    pass


class _Feed:
    """Lines for the parser, which remembers those of the row in hand and can take them back."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._given_back: deque[str] = deque()
        self._row: list[str] = []
        self._row_size = 0

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        line = self._take()
        self._row.append(line)
        self._row_size += len(line)
        if self._row_size > limits.MAX_RECORD_BYTES:
            raise _TooLarge
        return line

    def end_row(self) -> list[str]:
        row, self._row, self._row_size = self._row, [], 0
        return row

    def give_back(self, lines: list[str]) -> None:
        self._given_back.extendleft(reversed(lines))

    def pass_open_cell(self, delimiter: str) -> int | None:
        """Skip the lines up to the row's end, and count them. None if its quote was a stray one.

        Until that is known, the lines wait on disk.
        """
        waiting = tempfile.TemporaryFile()  # noqa: SIM115
        for count, line in enumerate(iter(self._take, None), 1):
            pickle.dump(line, waiting)
            after = line[_QUOTED.match(line).end() :]  # type: ignore[union-attr]
            if after[1:2] not in ("", delimiter, "\r", "\n"):
                break
            if after.count('"') % 2:
                waiting.close()
                return count
        self._lines = chain(_lines_in(waiting), self._given_back, self._lines)
        self._given_back = deque()
        return None

    def _take(self) -> str:
        return self._given_back.popleft() if self._given_back else next(self._lines)


def _lines_in(file: IO[bytes]) -> Iterator[str]:
    with file:
        end = file.tell()
        file.seek(0)
        while file.tell() < end:
            yield pickle.load(file)


def rows(
    lines: Iterator[str], number: int, delimiter: str, is_spaced: bool, width: int
) -> Iterator[tuple[int, list[str] | BadRecord, str]]:
    """Each row's line, cells and text, counting from line `number`. Cells keep their line ends."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_BYTES))
    feed = _Feed(lines)
    parser = csv.reader(feed, delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
    retried_up_to = 0
    while True:
        is_too_large = False
        try:
            cells: list[str] | None = next(parser)
        except StopIteration:
            return
        except (csv.Error, _TooLarge) as fault:
            cells, is_too_large = None, isinstance(fault, _TooLarge)
        taken = feed.end_row()
        if is_too_large:
            is_open = sum(line.count('"') for line in taken) % 2
            if (rest := feed.pass_open_cell(delimiter) if is_open else 0) is not None:
                yield number, BadRecord(limits.TOO_LARGE), with_plain_ends("".join(taken))
                number += len(taken) + rest
                continue
        # No line is tried a third time, which keeps the cost linear however the quotes fall.
        if cells is None and number >= retried_up_to:
            retried_up_to = number + len(taken) - 1
            feed.give_back(taken[1:])
            del taken[1:]
        raw = with_plain_ends("".join(taken)).removesuffix("\n")
        if delimiter == "\t" and len(taken) > 1 and _are_whole_rows(taken, width):
            for offset, line in enumerate(raw.split("\n")):
                yield number + offset, line.split("\t"), line
        else:
            yield number, _without_quoting(raw, delimiter, width) if cells is None else cells, raw
        number += len(taken)


def with_plain_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def looks_like_rows(raw: str, delimiter: str, width: int) -> bool:
    """Prose has a space after its commas, and rows have none."""
    lines = [line for line in raw.split("\n") if line.strip()]
    counts = (line.count(delimiter) - line.count(f"{delimiter} ") for line in lines)
    return width > 1 and len(lines) > 1 and all(count >= width - 1 for count in counts)


def _are_whole_rows(lines: list[str], width: int) -> bool:
    """Then two quotes in the text of an unquoted TSV only happened to pair up."""
    return width > 1 and all(line.count("\t") == width - 1 for line in lines if line.strip())


def _without_quoting(raw: str, delimiter: str, width: int) -> list[str] | BadRecord:
    """Many programs write TSV without quoting, so there a quote is just a character."""
    if delimiter == "\t" and raw.count("\t") == width - 1 and "\n" not in raw:
        return raw.split("\t")
    return fault_in(raw) or BadRecord(_STRAY_QUOTE)
