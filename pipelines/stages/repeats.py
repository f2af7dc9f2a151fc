"""`repeats/`: for each turn that is left out as a repeat, the turn that stands for it.

An export needs them to give a rewrite to every record that has the turn.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from pipelines.readers.linking.sameness import words
from schemas import Turn
from schemas.records import Repeat


def repeat_of(turn: Turn, first: Turn, *, is_earlier: bool) -> Repeat:
    return Repeat(
        source_file=turn.source_file,
        source_line=turn.source_line,
        source_place=turn.source_place,
        role=turn.role if turn.text.strip() else None,
        first_file=first.source_file and str(first.source_file),
        first_line=first.source_line,
        first_place=first.source_place,
        is_earlier=is_earlier,
    )


def repeats_of_rows(turns: Sequence[Turn], rows: Sequence[Turn]) -> list[Repeat]:
    """`turns` are known to be among an earlier run's `rows`. This tells which "yes" is which."""
    return [repeat_of(turn, row, is_earlier=True) for turn, row in _paired(turns, rows)]


def _paired(turns: Sequence[Turn], rows: Sequence[Turn]) -> Iterator[tuple[Turn, Turn]]:
    """As one run of rows, if they are that. Else each has the last free row like it."""
    keys = _timed_words, words
    for key in keys if turns else ():
        codes: dict[Hashable, str] = {}
        run, written = (
            "".join(codes.setdefault(key(turn), chr(len(codes))) for turn in each)
            for each in (turns, rows)
        )
        if (start := written.rfind(run)) >= 0:
            yield from zip(turns, rows[start:], strict=False)
            return
    paired: dict[int, int] = {}
    for key in keys:
        free, taken = defaultdict(list), set(paired.values())
        for at, row in enumerate(rows):
            if at not in taken:
                free[key(row)].append(at)
        for at in reversed(range(len(turns))):
            if at not in paired and (like := free[key(turns[at])]):
                paired[at] = like.pop()
    yield from ((turns[at], rows[paired[at]]) for at in sorted(paired))


def _timed_words(turn: Turn) -> Hashable:
    return words(turn), turn.timestamp
