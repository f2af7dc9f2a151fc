"""Parquet, with the source's types where it had any."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.exact_json import Number, as_double, dumps
from pipelines.writers.filetypes.spool import Sheet, spooled
from pipelines.writers.items import ADDED, Item, Style

_GROUP_ROWS = 10_000


def write(items: Iterable[Item], style: Style, file: IO[bytes]) -> None:
    with spooled(items) as sheet:
        types = [*_own_types(sheet, style), *map(ADDED.get, sheet.added)]
        schema = pa.schema(zip(sheet.names, (kind or pa.string() for kind in types), strict=True))
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for columns in _groups(sheet):
                writer.write_table(pa.table(list(map(_array, columns, types)), schema=schema))


def _own_types(sheet: Sheet, style: Style) -> list[pa.DataType | None]:
    """None for a column that no one type holds, which is written as JSON."""
    known = {name: kind for name, kind in style.types.items() if name not in sheet.widened}
    types = {name: known.get(name, pa.null()) for name in sheet.own}
    for columns in _groups(sheet) if types.keys() - known.keys() else ():
        for name, values in zip(sheet.own, columns, strict=False):
            if name not in known and types[name] is not None:
                types[name] = _wide_enough(types[name], values)
    # A later group may have widened a column to doubles, which round an earlier group's integers.
    for columns in _groups(sheet) if sheet.length > _GROUP_ROWS else ():
        for name, values in zip(sheet.own, columns, strict=False):
            if name not in known and not _fits(values, types[name]):
                types[name] = None
    return list(types.values())


def _fits(values: tuple[Any, ...], kind: pa.DataType | None) -> bool:
    try:
        _array(values, kind)
    except (pa.ArrowException, OverflowError):
        return False
    return True


def _wide_enough(kind: pa.DataType, values: tuple[Any, ...]) -> pa.DataType | None:
    try:
        both = [pa.schema({"": kind}), pa.schema({"": pa.array(_with_doubles(values)).type})]
        schema = pa.unify_schemas(both, promote_options="permissive")
        # Parquet cannot hold all that Arrow can, such as an object with no fields.
        pq.write_table(schema.empty_table(), pa.BufferOutputStream())
    except (pa.ArrowException, OverflowError):
        return None
    return schema.types[0]


def _groups(sheet: Sheet) -> Iterator[list[tuple[Any, ...]]]:
    rows = sheet.rows()
    while group := list(islice(rows, _GROUP_ROWS)):
        yield list(zip(*group, strict=True))


def _array(values: tuple[Any, ...], kind: pa.DataType | None) -> pa.Array:
    if kind is None:
        return pa.array([v if isinstance(v, str | None) else dumps(v) for v in values], pa.string())
    return pa.array(_with_doubles(values), kind)


def _with_doubles(value: Any) -> Any:
    """A number that a double would round is left as it is, and so its column becomes text."""
    if isinstance(value, Number):
        return value if (double := as_double(value)) is None else double
    if isinstance(value, dict):
        return {key: _with_doubles(inner) for key, inner in value.items()}
    return type(value)(map(_with_doubles, value)) if isinstance(value, list | tuple) else value
