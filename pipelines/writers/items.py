"""What is handed to a file type to be written."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from pipelines.readers.records import Header, Record

ADDED = {"rewrite": pa.string(), "status": pa.string(), "confidence": pa.float64()}


@dataclass(slots=True)
class Item:
    record: Record
    added: Record = field(default_factory=dict)  # columns that follow the record's own
    header: Header | None = None
    raw: str | None = None  # its JSON as it was written, while nothing in it has changed
    widened: set[str] = field(default_factory=set)  # columns that gained a field within them
    unread: str | None = None  # the text of a record that has no fields to give

    @property
    def is_readable(self) -> bool:
        return self.unread is None


@dataclass(frozen=True)
class Style:
    """How the file is to be saved: like its source, where the records do not show how."""

    has_byte_order_mark: bool = False
    is_one_object: bool = False
    is_exact: bool = False  # no guard before a formula
    types: dict[str, pa.DataType] = field(default_factory=dict)


def free_name(name: str, taken: Container[str]) -> str:
    """A log's own `status` stays, and the run's is then `cgm_status`."""
    while name in taken:
        name = f"cgm_{name}"
    return name


def named(added: Iterable[str], taken: Container[str]) -> dict[str, str]:
    return {name: free_name(name, taken) for name in added}
