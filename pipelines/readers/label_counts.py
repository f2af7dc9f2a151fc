"""What `train` says of an input: how many of its rows it learns from, and why not the others."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from pipelines.readers.shapes.review_sheet import REVIEWED
from schemas import Rewrite, Turn

_OF_A_RUN = {
    "abstained": "with a withheld rewrite",
    "skipped": "skipped by the run",
    "failed": "failed in the run",
}


def account_of(dialogues: Sequence[Sequence[Turn]]) -> str:
    """Such as `40 of 200 rows used; left out: 160 neither checked nor changed`."""
    rows = [turn for turns in dialogues for turn in _rows(turns)]
    causes = Counter(_cause(turn) for turn in rows if not turn.reference)
    used = f"{len(rows) - causes.total():,} of {len(rows):,} rows used"
    left_out = ", ".join(f"{count:,} {cause}" for cause, count in causes.most_common())
    return f"{used}; left out: {left_out}" if causes else used


def _rows(turns: Sequence[Turn]) -> Iterator[Turn]:
    """A review sheet's row is one turn, whatever its history. Of a log, the user's turns count."""
    if turns and _review_of(turns[-1]):
        return iter(turns[-1:])
    return (turn for turn in turns if turn.role == "user" or turn.reference)


def _cause(turn: Turn) -> str:
    if not isinstance(turn, Rewrite):
        return _review_of(turn) or "with no reference"
    cause = "unresolved" if turn.reason == "unresolved" else "left in doubt"
    return _OF_A_RUN.get(turn.status, cause)


def _review_of(turn: Turn) -> str | None:
    if not turn.extra or REVIEWED not in turn.extra:
        return None
    outcome: str | None = json.loads(turn.extra).get(REVIEWED)
    return outcome
