"""The records as Arrow tables, which is how they are stored."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any, TypeVar

import pyarrow as pa

from schemas.records import Edit, Rejected, Repeat, Rewrite, Term, Turn

Columns = dict[str, list[Any]]
Record = TypeVar("Record", Turn, Rewrite, Rejected, Repeat)

_TIME = pa.timestamp("us", tz="UTC")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _required(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False)


_SAID = [
    _required("dialogue_id", pa.string()),
    _required("turn_index", pa.int64()),
    _required("role", pa.string()),
    _required("text", pa.string()),
    pa.field("timestamp", _TIME),
]
_EDIT = pa.struct(
    {"start": pa.int64(), "end": pa.int64(), "insert": pa.string(), "source_turn": pa.int64()}
)
_edit_fields = attrgetter(*(field.name for field in _EDIT))
_TERM = pa.struct({"term": pa.string(), "weight": pa.float64()})
_OUTCOME = [
    _required("rewrite", pa.string()),
    _required("status", pa.string()),
    pa.field("reason", pa.string()),
    pa.field("candidate", pa.string()),
    pa.field("confidence", pa.float64()),
    pa.field("need", pa.float64()),
    pa.field("rewritten_by", pa.string()),
    pa.field("same_domain", pa.bool_()),
    _required("history", pa.list_(pa.string())),
    _required("edits", pa.list_(_EDIT)),
    pa.field("predicted_type", pa.string()),
    pa.field("fault", pa.string()),
    _required("context", pa.list_(_TERM)),
]
# Output format 2 added the first two columns, and format 3 the others.
_ADDED: dict[str, Any] = dict.fromkeys(("need", "rewritten_by", "fault", "source_place"))
_ADDED["context"] = []
_LABELS = [pa.field(name, pa.string()) for name in ("reference", "utterance_type", "domain")]
_SOURCE = [
    pa.field("source_file", pa.string()),
    pa.field("source_line", pa.int64()),
    pa.field("extra", pa.string()),
    pa.field("source_place", pa.string()),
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
REPEAT_SCHEMA = pa.schema(
    {
        "source_file": pa.string(),
        "source_line": pa.int64(),
        "source_place": pa.string(),
        "role": pa.string(),
        "first_file": pa.string(),
        "first_line": pa.int64(),
        "first_place": pa.string(),
        "is_earlier": pa.bool_(),
    }
)


def turns_to_table(turns: Sequence[Turn]) -> pa.Table:
    return pa.table(to_columns(turns, TURN_SCHEMA), TURN_SCHEMA)


def table_to_turns(table: pa.Table) -> list[Turn]:
    return from_columns(Turn, _lists(with_added_columns(table, TURN_SCHEMA), TURN_SCHEMA))


def rewrites_to_table(rewrites: Sequence[Rewrite]) -> pa.Table:
    columns = to_columns(rewrites, REWRITE_SCHEMA)
    columns["edits"] = [list(map(_edit_fields, edits)) for edits in columns["edits"]]
    columns["context"] = [[(t.term, t.weight) for t in terms] for terms in columns["context"]]
    return pa.table(columns, REWRITE_SCHEMA)


def with_added_columns(table: pa.Table, schema: pa.Schema = REWRITE_SCHEMA) -> pa.Table:
    """A table of any output format, with every column of the present one."""
    for name, empty in _ADDED.items():
        if name in schema.names and name not in table.column_names:
            field = schema.field(name)
            table = table.append_column(field, pa.array([empty] * len(table), field.type))
    return table


def table_to_rewrites(table: pa.Table) -> list[Rewrite]:
    columns = _lists(with_added_columns(table), REWRITE_SCHEMA)
    columns["history"] = list(map(tuple, columns["history"]))
    columns["edits"] = [tuple(Edit(**edit) for edit in edits) for edits in columns["edits"]]
    columns["context"] = [tuple(Term(**term) for term in terms) for terms in columns["context"]]
    return from_columns(Rewrite, columns)


def rejected_to_table(rejected: Sequence[Rejected]) -> pa.Table:
    return pa.table(to_columns(rejected, REJECTED_SCHEMA), REJECTED_SCHEMA)


def table_to_rejected(table: pa.Table) -> list[Rejected]:
    return from_columns(Rejected, _lists(table, REJECTED_SCHEMA))


def repeats_to_table(repeats: Sequence[Repeat]) -> pa.Table:
    return pa.table(to_columns(repeats, REPEAT_SCHEMA), REPEAT_SCHEMA)


def table_to_repeats(table: pa.Table) -> list[Repeat]:
    return from_columns(Repeat, _lists(table, REPEAT_SCHEMA))


def to_columns(records: Sequence[Any], schema: pa.Schema) -> Columns:
    return {name: list(map(attrgetter(name), records)) for name in schema.names}


def from_columns(kind: type[Record], columns: Columns) -> list[Record]:
    """Fills the slots a column at a time, which is far faster than a frozen `__init__` a row."""
    records = [object.__new__(kind) for _ in next(iter(columns.values()))]
    for field in fields(kind):
        fill = getattr(kind, field.name).__set__
        for record, value in zip(records, columns[field.name], strict=True):
            fill(record, value)
    return records


def _lists(table: pa.Table, schema: pa.Schema) -> Columns:
    return {name: _as_list(table[name]) for name in schema.names}


def _as_list(column: pa.ChunkedArray) -> list[Any]:
    if not pa.types.is_timestamp(column.type):
        return list(column.to_pylist())
    # Arrow would look the time zone up for each value.
    counts = column.cast(_TIME).cast(pa.int64()).to_pylist()
    return [None if count is None else _EPOCH + count * timedelta.resolution for count in counts]
