"""A turn and its history: the one builder, for training and for rewriting."""

from collections import deque
from typing import NamedTuple

from cgm_core.text.literals import literal_keys, without_literals
from cgm_core.text.words import content_stems
from schemas import Example, Turn
from schemas.records import Role
from schemas.settings import HistoryMode

# A log without roles is one endless run; this bound keeps its cost linear.
MESSAGES_IN_A_RUN = 8


class Message(NamedTuple):
    turn: Turn
    resolved: str


def is_spoken(turn: Turn) -> bool:
    """System, tool and empty turns take no place in a history."""
    return turn.role in ("user", "assistant") and bool(turn.text.strip())


class History:
    """The last `window` utterances of a dialogue. An utterance is one speaker's run of messages."""

    def __init__(self, window: int, mode: HistoryMode) -> None:
        self._runs: deque[deque[Message]] = deque(maxlen=window)
        self._mode = mode

    def add(self, turn: Turn, rewrite: str | None = None) -> None:
        if not is_spoken(turn):
            return
        resolved = {"resolved": rewrite, "gold": turn.reference, "raw": None}[self._mode]
        if not self._runs or self._runs[-1][-1].turn.role != turn.role:
            self._runs.append(deque(maxlen=MESSAGES_IN_A_RUN))
        self._runs[-1].append(Message(turn, resolved or turn.text))

    def example(self, text: str, role: Role = "user") -> Example:
        """An utterance has one line for each of its messages."""
        lines = ([m.resolved.strip().replace("\n", " ") for m in run] for run in self._runs)
        own = tuple(run[0].turn.role == role for run in self._runs)
        return Example(tuple(map("\n".join, lines)), text, own)

    def source_of(self, insert: str) -> int | None:
        """The turn that holds most of `insert`: one that said it itself, and the latest such."""
        literals, stems = literal_keys(insert), content_stems(without_literals(insert))

        def held(text: str) -> tuple[int, int]:
            """Whole ids count first, and then the letters of other words."""
            return len(literals & literal_keys(text)), sum(map(len, stems & content_stems(text)))

        ranked = [
            (held(resolved), held(turn.text), turn.turn_index)
            for run in self._runs
            for turn, resolved in run
        ]
        found = [rank for rank in ranked if any(rank[0])]
        return max(found)[-1] if found else None
