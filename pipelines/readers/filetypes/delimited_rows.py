"""Lines to rows of cells, where a stray quote costs its own line and no other."""

import csv
from collections import deque
from collections.abc import Iterator

from pipelines.readers import limits
from pipelines.readers.records import BadRecord, fault_in

_STRAY_QUOTE = "a quote is unclosed or misplaced"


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
        line = self._given_back.popleft() if self._given_back else next(self._lines)
        self._row.append(line)
        self._row_size += len(line)
        if self._row_size > limits.MAX_RECORD_BYTES:
            raise csv.Error(limits.TOO_LARGE)
        return line

    def end_row(self) -> list[str]:
        row, self._row, self._row_size = self._row, [], 0
        return row

    def give_back(self, lines: list[str]) -> None:
        self._given_back.extendleft(reversed(lines))


def rows(
    lines: Iterator[str], number: int, delimiter: str, is_spaced: bool, width: int
) -> Iterator[tuple[int, list[str] | BadRecord, str]]:
    """Each row's line, cells and text, counting from line `number`."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_BYTES))
    feed = _Feed(lines)
    parser = csv.reader(feed, delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
    retried_up_to = 0
    while True:
        try:
            cells: list[str] | None = next(parser)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        taken = feed.end_row()
        # No line is tried a third time, which keeps the cost linear however the quotes fall.
        if cells is None and number >= retried_up_to:
            retried_up_to = number + len(taken) - 1
            feed.give_back(taken[1:])
            del taken[1:]
        raw = "".join(taken).removesuffix("\n")
        if delimiter == "\t" and len(taken) > 1 and _are_whole_rows(taken, width):
            for offset, line in enumerate(raw.split("\n")):
                yield number + offset, line.split("\t"), line
        else:
            yield number, _without_quoting(raw, delimiter, width) if cells is None else cells, raw
        number += len(taken)


def _are_whole_rows(lines: list[str], width: int) -> bool:
    """Then two quotes in the text of an unquoted TSV only happened to pair up."""
    return width > 1 and all(line.count("\t") == width - 1 for line in lines if line.strip())


def _without_quoting(raw: str, delimiter: str, width: int) -> list[str] | BadRecord:
    """Many programs write TSV without quoting, so there a quote is just a character."""
    if delimiter == "\t" and raw.count("\t") == width - 1 and "\n" not in raw:
        return raw.split("\t")
    return fault_in(raw) or BadRecord(_STRAY_QUOTE)
