"""A piece of a file that one worker reads, with all that was learnt from the file's start."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import IO

from pipelines.files import open_bytes
from pipelines.readers.product import Product
from pipelines.readers.settings import FieldName, ReadSettings

# Each warning, and the file and line that first gave cause for it.
Warnings = dict[str, str]


@dataclass(frozen=True, slots=True)
class Inferred:
    """How a file's first records are written. What the user chose is in the settings."""

    columns: dict[FieldName, str] = field(default_factory=dict)
    role_paths: tuple[str, ...] = ()  # columns that their values show to be roles
    role_advice: str = "name the column with --column role=NAME"
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Split:
    """The records that begin in bytes `start` to `start + size` of the file."""

    path: str
    file_size: int
    start: int = 0
    size: int
    file_type: str
    shape: str = "turns"
    settings: ReadSettings
    product: Product = field(default_factory=Product)
    inferred: Inferred = field(default_factory=Inferred)
    envelope: str | None = None  # the path of a list of records in each record, or "" to seek it
    in_pieces: bool = False  # a JSON object is read by the elements of its long array
    sessions_apart: bool = False  # the session of a call to a model is on another span
    description: str = ""  # the shape and the column mapping, in words
    warnings: Warnings = field(default_factory=dict)  # about the first records
    opened: IO[bytes] | None = None  # while it is recognised, so that it is opened only once

    @property
    def end(self) -> int:
        return self.start + self.size

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(self.opened) if self.opened else open_bytes(self.path)
