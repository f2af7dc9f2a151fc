"""What shows that turns were logged twice, rather than said twice."""

from collections.abc import Hashable, Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from schemas import Turn

Words = tuple[str, str]

# People and bots repeat a line or two, but hardly three different ones in a row.
LONG_RUN = 3
LONGEST_PAUSE = timedelta(days=7)
_RETRIED_WITHIN = timedelta(hours=1)


def words(turn: Turn) -> Words:
    return turn.role, turn.text.strip()


def spoken(turns: Iterable[Turn]) -> list[Turn]:
    return [turn for turn in turns if turn.role in ("user", "assistant") and turn.text.strip()]


def said(turns: Iterable[Turn]) -> list[Words]:
    return list(map(words, spoken(turns)))


def is_long(run: Iterable[Hashable]) -> bool:
    return len(set(run)) >= LONG_RUN


def times(turns: Iterable[Turn]) -> list[datetime]:
    return [turn.timestamp for turn in turns if turn.timestamp]


def are_far_apart(first: Sequence[Turn], second: Sequence[Turn]) -> bool:
    """Whether more than the longest pause of one chat lies between them."""
    one, other = times(first), times(second)
    return bool(one and other) and max(min(one) - max(other), min(other) - max(one)) > LONGEST_PAUSE


def are_close(first: Turn, second: Turn) -> bool:
    """Whether one may be a second try at the other."""
    if first.timestamp and second.timestamp:
        return abs(first.timestamp - second.timestamp) <= _RETRIED_WITHIN
    return first.source_file == second.source_file


def is_named_by_place(name: str, turn: Turn) -> bool:
    """A record without an id is named by its file and line, and its number in an envelope."""
    file = PurePosixPath(turn.source_file or "").name
    return name.startswith(f"{file}-") and f":{turn.source_line}." in f"{name}."
