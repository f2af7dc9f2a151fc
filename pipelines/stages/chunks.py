"""Turns on their way through the shuffle, which the local runner holds in memory."""

import hashlib
import pickle
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pipelines.files import is_compressed
from pipelines.readers.linking.saved_chats import undated_id
from pipelines.readers.split import Split
from schemas import Turn, arrow

# One worker holds a whole group in memory, to put its dialogues in order.
GROUP_BYTES = 8 * 2**20
_USUAL_COMPRESSION = 8
# A group that holds more text than this, as a well compressed file's may, is taken in slices.
SLICE_CHARACTERS = 32 * 2**20
_SIZE_BYTES = 8


def count_groups(splits: Sequence[Split]) -> int:
    """From sizes alone, so that a resumed run finds the same number."""
    return sum(map(_unpacked_size, splits)) // GROUP_BYTES + 1


def pack(turns: Sequence[Turn], groups: int) -> Iterator[tuple[int, bytes]]:
    """A compressed chunk for each group. A dialogue has the same group on every machine."""
    rows = defaultdict(list)
    for turn in turns:
        rows[zlib.crc32(undated_id(turn.dialogue_id).encode()) % groups].append(turn)
    for group, chunk in rows.items():
        yield group, _packed(chunk)


def unpack(chunk: bytes) -> list[Turn]:
    columns, linked = pickle.loads(zlib.decompress(chunk[_SIZE_BYTES:]))
    return [*arrow.from_columns(Turn, columns), *linked]


def slices(chunks: Sequence[bytes]) -> Iterator[list[Turn]]:
    """A group's turns, as many whole dialogues at a time as fit in memory."""
    count = sum(int.from_bytes(chunk[:_SIZE_BYTES]) for chunk in chunks) // SLICE_CHARACTERS + 1
    for each in [chunks] if count == 1 else _sliced(chunks, count):
        yield [turn for chunk in each for turn in unpack(chunk)]


def _sliced(chunks: Iterable[bytes], count: int) -> list[list[bytes]]:
    sliced: list[list[bytes]] = [[] for _ in range(count)]
    for chunk in chunks:
        rows = defaultdict(list)
        for turn in unpack(chunk):
            # Not the hash that chose the group, which all of these ids have in common.
            digest = hashlib.blake2b(undated_id(turn.dialogue_id).encode(), digest_size=4).digest()
            rows[int.from_bytes(digest) % count].append(turn)
        for number, turns in rows.items():
            sliced[number].append(_packed(turns))
    return sliced


def _packed(turns: list[Turn]) -> bytes:
    """It begins with the size of its text."""
    size = sum(len(turn.text) + len(turn.extra or "") for turn in turns)
    columns = arrow.to_columns([turn for turn in turns if type(turn) is Turn], arrow.TURN_SCHEMA)
    linked = [turn for turn in turns if type(turn) is not Turn]  # which have more fields
    return size.to_bytes(_SIZE_BYTES) + zlib.compress(pickle.dumps((columns, linked)), level=1)


def _unpacked_size(split: Split) -> int:
    is_packed = split.file_type in ("parquet", "xlsx") or is_compressed(split.path)
    return split.size * (_USUAL_COMPRESSION if is_packed else 1)
