"""Which of a dialogue's turns an earlier run has written. Where that is in doubt, a turn is new."""

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from datetime import UTC, datetime, time, tzinfo
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from pipelines.files import is_compressed
from pipelines.readers.fields.values import as_link
from pipelines.readers.linking.sameness import LONG_RUN, are_far_apart, times, words
from pipelines.readers.linking.saved_chats import has_one_time
from schemas import Turn

Key = Callable[[Turn], Hashable]

# Keeps the cost linear where a dialogue says the same thing very often.
_MOST_STARTS = 8
# A bare `id` may be a row's number, or the dialogue's.
_MESSAGE_ID = re.compile(r"(message|msg|comment)[_ ]?id", re.IGNORECASE)


class Clues(NamedTuple):
    """What is known of the log that a dialogue's turns come from."""

    has_own_indices: bool = False
    is_one_record: bool = False  # that holds a chat from its start
    is_whole_export: bool = False  # its file repeats all that was written of other dialogues
    zone: tzinfo = UTC  # of times that state none


def written_again(turns: Sequence[Turn], rows: Sequence[Turn], clues: Clues) -> set[int]:
    """The positions in `turns` of those that are among the written `rows`."""
    # Long after, a chat that has not grown is another chat, even if its words are the same.
    is_another = len(turns) <= len(rows) and are_far_apart(turns, rows)
    is_saving_time = clues.is_one_record and has_one_time(turns) and not is_another
    is_timed = bool(times(turns) and times(rows)) and not is_saving_time
    key: Key = (lambda turn: (words(turn), turn.timestamp)) if is_timed else words
    found = _in_the_same_place(turns, rows, key)
    if is_timed:
        exact = _exact_times(turns, rows, clues.zone)
        found |= matching(turns, [row for row in rows if row.timestamp in exact], key)
    if named := [row for row in rows if message_id(row)]:
        found |= matching(turns, named, lambda turn: (key(turn), message_id(turn)))
    if clues.has_own_indices:
        found |= matching(turns, rows, lambda turn: (key(turn), turn.turn_index))
        if turns[0].turn_index > max(row.turn_index for row in rows):
            return _within(sorted(found), turns, rows)
    run = _overlap(turns, rows, key, _shortest_run(turns, rows, clues, is_timed))
    # Two signs may have matched one row, each with another turn. The surer one wins.
    return _within(sorted(found) + sorted(run - found), turns, rows)


def matching(turns: Sequence[Turn], rows: Sequence[Turn], key: Key) -> set[int]:
    """Each row stands for one turn at most."""
    left, found = Counter(map(key, rows)), set()
    for at, turn in enumerate(turns):
        if left[each := key(turn)]:
            left[each] -= 1
            found.add(at)
    return found


def message_id(turn: Turn) -> str | None:
    extra = json.loads(turn.extra) if turn.extra and _MESSAGE_ID.search(turn.extra) else {}
    ids = (value for key, value in extra.items() if _MESSAGE_ID.fullmatch(key))
    return next(filter(None, map(as_link, ids)), None)


def place(turn: Turn) -> Hashable:
    """A file that was compressed since has its lines where they were."""
    return _uncompressed(turn.source_file or ""), turn.source_line, words(turn)


@lru_cache(4096)
def _uncompressed(path: str) -> str:
    return path.removesuffix(PurePosixPath(path).suffix) if is_compressed(path) else path


def _within(positions: list[int], turns: Sequence[Turn], rows: Sequence[Turn]) -> set[int]:
    return {positions[at] for at in matching([turns[at] for at in positions], rows, words)}


def _in_the_same_place(turns: Sequence[Turn], rows: Sequence[Turn], key: Key) -> set[int]:
    """A file that has grown still has all its rows. One that was replaced may have a "yes"."""

    def both(turn: Turn) -> Hashable:
        return place(turn), key(turn)

    there = set(map(both, turns))
    replaced = {row.source_file for row in rows if both(row) not in there}
    return matching(turns, [row for row in rows if row.source_file not in replaced], both)


def _exact_times(turns: Sequence[Turn], rows: Sequence[Turn], zone: tzinfo) -> set[datetime]:
    """Not a date, a minute that several records share, or one time for the whole dialogue."""
    if _are_coarse(turns, rows, zone):
        return set()
    records = Counter(at for at, *_ in {(r.timestamp, r.source_file, r.source_line) for r in rows})
    return {
        at
        for at, count in records.items()
        if at and not _is_date(at, zone) and (count == 1 or at.second or at.microsecond)
    }


def _are_coarse(turns: Sequence[Turn], rows: Sequence[Turn], zone: tzinfo) -> bool:
    moments = {*times(turns), *times(rows)}
    is_shared = len(moments) == 1 and len({row.source_line for row in rows}) >= LONG_RUN
    return is_shared or all(_is_date(moment, zone) for moment in moments)


def _is_date(moment: datetime, zone: tzinfo) -> bool:
    return moment.astimezone(zone).time() == time()


def _shortest_run(turns: Sequence[Turn], rows: Sequence[Turn], clues: Clues, is_timed: bool) -> int:
    """How many different turns a run must have to be a repeat."""
    if are_far_apart(turns, rows):
        return LONG_RUN + 1
    if is_timed and not _are_coarse(turns, rows, clues.zone):
        return 1
    # Saved at another time, a short chat that has not grown may be another chat.
    is_other_time = times(turns) and times(rows) and turns[0].timestamp != rows[0].timestamp
    is_whole = clues.is_one_record and not (is_other_time and len(turns) <= len(rows))
    if (is_whole or clues.is_whole_export) and words(turns[0]) == words(rows[0]):
        return min(2, len(set(map(words, rows))))
    return LONG_RUN


def _overlap(turns: Sequence[Turn], rows: Sequence[Turn], key: Key, shortest: int) -> set[int]:
    """The first turns, if they are the last rows but for a few that were added, edited or deleted.

    Or all the turns, if they are a run of rows: an old export may come again.
    """
    codes: dict[Hashable, int] = {}
    new, old = ([codes.setdefault(key(t), len(codes)) for t in each] for each in (turns, rows))
    starts = {0}
    for code in set(new[:LONG_RUN]):
        found = [at for at, each in enumerate(old) if each == code]
        starts |= {*found[:_MOST_STARTS], *found[-_MOST_STARTS:]}
    if len(set(new)) >= max(shortest, LONG_RUN) and any(
        old[start : start + len(new)] == new for start in starts
    ):
        return set(range(len(new)))
    files = [row.source_file for row in rows]
    runs = [_aligned(new, old[start:], files[start:]) for start in sorted(starts)]
    best = max(runs, key=lambda run: (run[0], len(run[1])))
    return set(best[1]) if best[0] >= 0 and len({new[at] for at in best[1]}) >= shortest else set()


def _aligned(new: list[int], old: list[int], files: list[str | None]) -> tuple[int, list[int]]:
    """The start of `new` that is most like all of `old`: its score, and its matched positions.

    A turn that matches in order scores 1, and a difference costs 2. A late row was written behind
    the rows that it precedes, so matches may be out of order, but only across files.
    """
    unmatched: defaultdict[int, deque[int]] = defaultdict(deque)
    for at, code in enumerate(old):
        unmatched[code].append(at)
    matched: list[int] = []
    furthest: dict[str | None, int] = {}
    best, count = -2 * len(old), 0
    for at, code in enumerate(new[: 2 * len(old)]):
        if unmatched.get(code):
            row = unmatched[code].popleft()
            matched.append(at)
            score = len(matched) - 2 * (max(at + 1, len(old)) - len(matched))
            if row > furthest.get(files[row], -1):
                furthest[files[row]] = row
                if score > best:
                    best, count = score, len(matched)
    if not count:
        return -1, []
    in_order = LCSseq.similarity(new[: matched[count - 1] + 1], old)
    return best - (count - in_order), matched[:count]
