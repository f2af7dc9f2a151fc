"""What is handed to a file type to be written."""

import json
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from pydantic_core import to_jsonable_python

from pipelines.readers.records import Header, Record

ADDED = {"rewrite": pa.string(), "status": pa.string(), "confidence": pa.float64()}


@dataclass(slots=True)
class Item:
    record: Record
    added: Record = field(default_factory=dict)  # columns that follow the record's own
    header: Header | None = None
    raw: str | None = None  # its JSON as it was written, while nothing in it has changed
    widened: set[str] = field(default_factory=set)  # columns that gained a field within them
    is_readable: bool = True  # if not, it only keeps a table's later rows in their places


@dataclass(frozen=True)
class Style:
    """How the source was saved, as far as its records do not show it."""

    has_byte_order_mark: bool = False
    is_one_object: bool = False
    types: dict[str, pa.DataType] = field(default_factory=dict)


def free_name(name: str, taken: Container[str]) -> str:
    """A log's own `status` stays, and the run's is then `cgm_status`."""
    while name in taken:
        name = f"cgm_{name}"
    return name


def named(added: Iterable[str], taken: Container[str]) -> dict[str, str]:
    return {name: free_name(name, taken) for name in added}


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_jsonable)


def _jsonable(value: Any) -> Any:
    return to_jsonable_python(value, bytes_mode="base64", fallback=str)
