"""What the file types that are text share: decoding, and lines of a bounded length."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from pipelines.readers.limits import MAX_RECORD_BYTES
from pipelines.readers.split import Split
from schemas.errors import InputError

BYTE_ORDER_MARK = "\ufeff"


@contextmanager
def open_text(split: Split, newline: str | None = None) -> Iterator[IO[str]]:
    """Bytes that do not decode arrive as surrogates, so that only their own record is rejected."""
    encoding = split.settings.encoding
    try:
        with split.open() as stream:
            yield io.TextIOWrapper(stream, encoding, "surrogateescape", newline)
    except UnicodeError:
        raise InputError(f"{split.path} is not {encoding}; name another with --encoding") from None


def bounded_lines(stream: IO[str]) -> Iterator[str]:
    """Lines, of which no more is held than shows that one is over the limit.

    A line that is cut leaves a quote open if the whole line does, as CSV needs.
    """
    while line := stream.readline(MAX_RECORD_BYTES + 2):
        rest, quotes = line, 0
        while len(rest) > MAX_RECORD_BYTES and not rest.endswith(("\n", "\r")):
            rest = stream.readline(MAX_RECORD_BYTES + 2)
            quotes += rest.count('"')
        if quotes % 2:
            line += '"'
        # On any line, since files are joined with `cat`.
        yield line.removeprefix(BYTE_ORDER_MARK)
