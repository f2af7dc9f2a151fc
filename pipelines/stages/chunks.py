"""Turns on their way through the shuffle, which the local runner holds in memory."""

import pickle
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pipelines.files import is_compressed
from pipelines.readers.split import Split
from schemas import Turn, arrow

# One worker holds a whole group in memory, to put its dialogues in order.
GROUP_BYTES = 8 * 2**20
_USUAL_COMPRESSION = 8


def count_groups(splits: Sequence[Split]) -> int:
    """From sizes alone, so that a resumed run finds the same number."""
    return sum(map(_unpacked_size, splits)) // GROUP_BYTES + 1


def pack(turns: Sequence[Turn], groups: int) -> Iterator[tuple[int, bytes]]:
    """A compressed chunk for each group. A dialogue has the same group on every machine."""
    rows = defaultdict(list)
    for turn in turns:
        rows[zlib.crc32(turn.dialogue_id.encode()) % groups].append(turn)
    for group, chunk in rows.items():
        columns = arrow.to_columns([t for t in chunk if type(t) is Turn], arrow.TURN_SCHEMA)
        linked = [turn for turn in chunk if type(turn) is not Turn]  # which have more fields
        yield group, zlib.compress(pickle.dumps((columns, linked)), level=1)


def unpack(chunk: bytes) -> list[Turn]:
    columns, linked = pickle.loads(zlib.decompress(chunk))
    return [*arrow.from_columns(Turn, columns), *linked]


def _unpacked_size(split: Split) -> int:
    is_packed = split.file_type in ("parquet", "xlsx") or is_compressed(split.path)
    return split.size * (_USUAL_COMPRESSION if is_packed else 1)
