"""A turn's history: the one builder, for training and for rewriting."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from cgm_core.text.digest import digest
from cgm_core.text.focus import Focus
from cgm_core.text.literals import literal_keys, without_literals
from cgm_core.text.words import content_stems
from schemas import Edit, Example, Turn
from schemas.records import Role
from schemas.settings import HistoryMode

# A log without roles is one endless run; this bound keeps its cost linear.
MESSAGES_IN_A_RUN = 8
WORDS_OF_A_GREETING = 3


class Message(NamedTuple):
    turn: Turn
    resolved: str


def is_spoken(turn: Turn) -> bool:
    """System, tool and empty turns take no place in a history."""
    return turn.role in ("user", "assistant") and bool(turn.text.strip())


class History:
    """The last `window` utterances of a dialogue. An utterance is one speaker's run of messages.

    With `focus` it also keeps the opening request, and gives models a digest of each message.
    """

    def __init__(self, window: int, mode: HistoryMode, focus: bool = False) -> None:
        self._recent: deque[deque[Message]] = deque(maxlen=window)
        self._opening: deque[Message] | None = None
        self._mode, self._focus = mode, focus

    def add(self, turn: Turn, rewrite: str | None = None) -> None:
        if not is_spoken(turn):
            return
        resolved = {"resolved": rewrite, "gold": turn.reference, "raw": None}[self._mode]
        if not self._recent or self._recent[-1][-1].turn.role != turn.role:
            self._recent.append(deque(maxlen=MESSAGES_IN_A_RUN))
        self._recent[-1].append(Message(turn, resolved or turn.text))
        is_request = turn.role == "user" and len(turn.text.split(maxsplit=9)) > WORDS_OF_A_GREETING
        if self._focus and is_request and not self._opening:
            self._opening = self._recent[-1]

    @property
    def is_empty(self) -> bool:
        return not self._recent

    @property
    def _runs(self) -> list[deque[Message]]:
        if self._opening is None or any(run is self._opening for run in self._recent):
            return list(self._recent)
        return [self._opening, *self._recent]

    def focus_on(self, text: str) -> Focus:
        return Focus.on_request(text) if self._focus else Focus.on_all(text)

    def example(self, text: str) -> Example:
        """What a model reads. An utterance has one line for each of its messages."""
        if not self._focus:
            return self.uncut(text)
        runs = self._runs
        # "The second one" is of the last exchange's list.
        lines = (
            [digest(message.resolved, text if back < 3 else None) for message in run]
            for back, run in zip(reversed(range(len(runs))), runs, strict=True)
        )
        return Example(tuple(filter(None, ("\n".join(filter(None, run)) for run in lines))), text)

    def uncut(self, text: str, role: Role = "user") -> Example:
        """All that was said, in which every id is whole."""
        lines = ([m.resolved.strip().replace("\n", " ") for m in run] for run in self._runs)
        own = tuple(run[0].turn.role == role for run in self._runs)
        return Example(tuple(map("\n".join, lines)), text, own)

    def with_sources(self, edits: Iterable[Edit]) -> tuple[Edit, ...]:
        return tuple(replace(edit, source_turn=self.source_of(edit.insert)) for edit in edits)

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
