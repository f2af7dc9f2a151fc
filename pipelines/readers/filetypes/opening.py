"""Opening a split's file, which may be open already."""

from contextlib import AbstractContextManager, nullcontext
from typing import IO

from pipelines.files import open_bytes
from pipelines.readers.split import Split


def open_split(split: Split) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(split.opened) if split.opened else open_bytes(split.path)
