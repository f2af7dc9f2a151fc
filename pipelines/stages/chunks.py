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
        columns = arrow.to_columns(chunk, arrow.TURN_SCHEMA)
        yield group, zlib.compress(pickle.dumps(columns), level=1)


def unpack(chunk: bytes) -> list[Turn]:
    return arrow.from_columns(Turn, pickle.loads(zlib.decompress(chunk)))


def _unpacked_size(split: Split) -> int:
    is_packed = split.file_type == "parquet" or is_compressed(split.path)
    return split.size * (_USUAL_COMPRESSION if is_packed else 1)
