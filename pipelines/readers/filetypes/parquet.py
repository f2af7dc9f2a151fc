"""Parquet, a row group at a time."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.readers import limits
from pipelines.readers.records import OVERSIZE_EXCERPT, BadRecord, Entry, Record, as_json
from pipelines.readers.split import Split
from schemas.errors import InputError

_BATCH_ROWS = 1024
_BUFFER_BYTES = 2**22


def entries(split: Split) -> Iterator[Entry]:
    """Rows are numbered from 1. Splits share out the rows as they share out the bytes."""
    with split.open() as stream:
        try:
            file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=_BUFFER_BYTES)
            rows_before = 0
            for group in range(file.num_row_groups):
                offset = split.file_size * rows_before // max(file.metadata.num_rows, 1)
                if split.start <= offset < split.end:
                    size = _batch_rows(file.metadata.row_group(group))
                    batches = file.iter_batches(size, [group], use_threads=False)
                    rows = (row for batch in batches for row in _rows(batch))
                    for number, (record, raw) in enumerate(rows, rows_before + 1):
                        yield number, record, raw
                rows_before += file.metadata.row_group(group).num_rows
        except pa.ArrowException as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{split.path} is truncated or is not Parquet: {cause}") from None


def _batch_rows(group: pq.RowGroupMetaData) -> int:
    """Fewer where rows are long, so that a batch takes about as much memory as one record may."""
    fitting = limits.MAX_RECORD_BYTES * group.num_rows // max(group.total_byte_size, 1)
    return int(max(1, min(_BATCH_ROWS, fitting)))


def _rows(batch: pa.RecordBatch) -> list[tuple[Record | BadRecord, str | None]]:
    """A batch that cannot be taken whole is halved until the row at fault stands alone."""
    if batch.nbytes > limits.MAX_RECORD_BYTES and batch.num_rows > 1:
        return _halves(batch)
    if batch.nbytes > limits.MAX_RECORD_BYTES and (start := _start_of_large_text(batch)):
        return [(BadRecord(limits.TOO_LARGE), start)]
    try:
        records = batch.to_pylist()
    except (ValueError, OverflowError):
        if batch.num_rows > 1:
            return _halves(batch)
        reason = "a value is not valid for its column's type"
        return [(BadRecord(reason), " ".join(map(_shown, batch.columns)))]
    if batch.nbytes > limits.MAX_RECORD_BYTES and limits.is_too_large(raw := as_json(records[0])):
        return [(BadRecord(limits.TOO_LARGE), raw)]
    return [(record, None) for record in records]


def _start_of_large_text(row: pa.RecordBatch) -> str | None:
    """Found without a copy of the text."""
    for column in row.columns:
        text = column[0].as_buffer() if isinstance(column[0], pa.BinaryScalar) else None
        if text is not None and text.size > limits.MAX_RECORD_BYTES:
            return str(text[: 4 * OVERSIZE_EXCERPT].to_pybytes().decode(errors="replace"))
    return None


def _halves(batch: pa.RecordBatch) -> list[tuple[Record | BadRecord, str | None]]:
    middle = batch.num_rows // 2
    return _rows(batch.slice(0, middle)) + _rows(batch.slice(middle))


def _shown(column: pa.Array) -> str:
    try:
        return repr(column[0].as_py())
    except UnicodeDecodeError as error:
        return repr(error.object)
    except (ValueError, OverflowError):
        return f"<{column.type}>"
