"""Records of one id that each hold a chat: its pages, its saved states, or other chats."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from pipelines.readers.linking.links import Records
from pipelines.readers.linking.sameness import (
    LONG_RUN,
    are_far_apart,
    is_long,
    said,
    spoken,
    times,
)
from schemas import Turn

_DATED = re.compile(r"/\d{4}-\d\d-\d\d\Z")


def is_chat(record: Sequence[Turn], row_logs: Container[str | None]) -> bool:
    """In `row_logs` a record is a turn, or a question with its answer."""
    return record[0].source_file not in row_logs or len(spoken(record)) > 2


def opens_like(record: Sequence[Turn], chat: Sequence[Turn]) -> bool:
    first, other = spoken(record), spoken(chat)
    return len(first) > 1 and bool(other) and first[0].role == other[0].role


def dated_id(dialogue_id: str, turns: Sequence[Turn]) -> str:
    """For a later chat under an id. By its date, every day's run gives it the same name."""
    return f"{undated_id(dialogue_id)}/{min(times(turns)):%Y-%m-%d}"


def undated_id(dialogue_id: str) -> str:
    return _DATED.sub("", dialogue_id) if "/" in dialogue_id else dialogue_id


def apart(
    dialogue_id: str, records: Records, row_logs: Container[str | None]
) -> Iterator[tuple[str, Records]]:
    """The id and the records of each chat. One that opens after a long pause is another."""
    name, start = dialogue_id, 0
    for at, (before, record) in enumerate(pairwise(records), 1):
        if (
            are_far_apart(before, record)
            and is_chat(record, row_logs)
            and opens_like(record, records[start])
            and not (_goes_on(record, before) and len(set(said(before))) > LONG_RUN)
        ):
            yield name, records[start:at]
            name, start = dated_id(dialogue_id, record), at
    yield name, records[start:]


def are_states(records: Records, row_logs: Container[str | None]) -> bool:
    """Whether a record holds all of the one before it and more, or is a long run of it again."""
    return any(
        is_chat(later, row_logs)
        and (_goes_on(later, earlier) or (_begins_with(earlier, later) and is_long(said(later))))
        for earlier, later in pairwise(records)
    )


def has_one_time(record: Sequence[Turn]) -> bool:
    """Then it may be when the record was saved, and not when its messages were sent."""
    return len(set(times(record))) == 1 and len(times(record)) > 1


def _goes_on(record: list[Turn], start: list[Turn]) -> bool:
    return _begins_with(record, start) and len(spoken(record)) > len(spoken(start))


def _begins_with(record: list[Turn], start: list[Turn]) -> bool:
    if not (words := said(start)) or said(record)[: len(words)] != words:
        return False
    pairs = zip(spoken(record), spoken(start), strict=False)
    return has_one_time(record) or all(
        a.timestamp == b.timestamp for a, b in pairs if a.timestamp and b.timestamp
    )
