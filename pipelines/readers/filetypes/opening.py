"""Opening a split's file, which may be open already."""

import io
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any

from pipelines.files import open_bytes
from pipelines.readers.split import Split


def open_split(split: Split) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(split.opened) if split.opened else open_bytes(split.path)


def from_its_start(head: bytes, rest: IO[bytes]) -> IO[bytes]:
    """A stream whose `head` was read. Seeking would fetch it again, and Zstandard cannot seek."""
    return io.BufferedReader(_Rejoined(io.BytesIO(head), rest))


class _Rejoined(io.RawIOBase):
    def __init__(self, head: io.BytesIO, rest: Any) -> None:
        self._head, self._rest = head, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or int(self._rest.readinto(buffer))
