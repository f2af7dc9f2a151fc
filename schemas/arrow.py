"""The records as Arrow tables, which is how they are stored."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from schemas.records import Edit, Rejected, Rewrite, Turn


def _required(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False)


_SAID = [
    _required("dialogue_id", pa.string()),
    _required("turn_index", pa.int64()),
    _required("role", pa.string()),
    _required("text", pa.string()),
    pa.field("timestamp", pa.timestamp("us", tz="UTC")),
]
_EDIT = pa.struct(
    {"start": pa.int64(), "end": pa.int64(), "insert": pa.string(), "source_turn": pa.int64()}
)
_OUTCOME = [
    _required("rewrite", pa.string()),
    _required("status", pa.string()),
    pa.field("reason", pa.string()),
    pa.field("candidate", pa.string()),
    pa.field("confidence", pa.float64()),
    pa.field("same_domain", pa.bool_()),
    _required("history", pa.list_(pa.string())),
    _required("edits", pa.list_(_EDIT)),
    pa.field("predicted_type", pa.string()),
]
_LABELS = [pa.field(name, pa.string()) for name in ("reference", "utterance_type", "domain")]
_SOURCE = [
    pa.field("source_file", pa.string()),
    pa.field("source_line", pa.int64()),
    pa.field("extra", pa.string()),
]

TURN_SCHEMA = pa.schema(_SAID + _LABELS + _SOURCE)
REWRITE_SCHEMA = pa.schema(_SAID + _OUTCOME + _LABELS + _SOURCE)
REJECTED_SCHEMA = pa.schema(
    [
        _required("source_file", pa.string()),
        _required("source_line", pa.int64()),
        _required("reason", pa.string()),
        _required("raw", pa.string()),
    ]
)


def turns_to_table(turns: Sequence[Turn]) -> pa.Table:
    return pa.table(_columns(turns, TURN_SCHEMA), TURN_SCHEMA)


def table_to_turns(table: pa.Table) -> list[Turn]:
    return [Turn(**row) for row in _rows(table, TURN_SCHEMA)]


def rewrites_to_table(rewrites: Sequence[Rewrite]) -> pa.Table:
    columns = _columns(rewrites, REWRITE_SCHEMA)
    columns["edits"] = [[asdict(edit) for edit in edits] for edits in columns["edits"]]
    return pa.table(columns, REWRITE_SCHEMA)


def table_to_rewrites(table: pa.Table) -> list[Rewrite]:
    rewrites = []
    for row in _rows(table, REWRITE_SCHEMA):
        row["history"] = tuple(row["history"])
        row["edits"] = tuple(Edit(**edit) for edit in row["edits"])
        rewrites.append(Rewrite(**row))
    return rewrites


def rejected_to_table(rejected: Sequence[Rejected]) -> pa.Table:
    return pa.table(_columns(rejected, REJECTED_SCHEMA), REJECTED_SCHEMA)


def table_to_rejected(table: pa.Table) -> list[Rejected]:
    return [Rejected(**row) for row in _rows(table, REJECTED_SCHEMA)]


def _columns(records: Sequence[Any], schema: pa.Schema) -> dict[str, list[Any]]:
    return {name: [getattr(record, name) for record in records] for name in schema.names}


def _rows(table: pa.Table, schema: pa.Schema) -> Iterator[dict[str, Any]]:
    names = schema.names
    for values in zip(*(table[name].to_pylist() for name in names), strict=True):
        yield dict(zip(names, values, strict=True))
