"""A turn's history: the one builder, for training and for rewriting."""

from collections import deque
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

from cgm_core.privacy import find_secrets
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
    Old utterances leave `step` at a time, so that successive turns' prompts begin alike, and a
    generator can reuse what it has read. Only the generator gains by the utterances that linger,
    so everything else reads `narrowed`.
    """

    def __init__(self, window: int, mode: HistoryMode, focus: bool = False, step: int = 1) -> None:
        self._window, self._step = window, step
        self._recent: list[deque[Message]] = []
        self._opening: deque[Message] | None = None
        self._mode, self._focus = mode, focus
        # Each message that has not been searched for secrets, with the utterance that it answers.
        self._unsearched: list[tuple[str, Sequence[Message]]] = []
        self._question: Sequence[Message] = ()
        self._secrets = frozenset[str]()

    def add(self, turn: Turn, rewrite: str | None = None) -> None:
        if not is_spoken(turn):
            return
        resolved = {"resolved": rewrite, "gold": turn.reference, "raw": None}[self._mode]
        if not self._recent or self._recent[-1][-1].turn.role != turn.role:
            self._question = self._recent[-1] if self._recent else ()
            self._recent.append(deque(maxlen=MESSAGES_IN_A_RUN))
            if len(self._recent) == self._window + self._step:
                del self._recent[: self._step]
        self._recent[-1].append(Message(turn, resolved or turn.text))
        self._unsearched.append((turn.text, self._question))
        is_request = turn.role == "user" and len(turn.text.split(maxsplit=9)) > WORDS_OF_A_GREETING
        if self._focus and is_request and not self._opening:
            self._opening = self._recent[-1]

    @property
    def is_empty(self) -> bool:
        return not self._recent

    @property
    def secrets(self) -> frozenset[str]:
        """Of the whole dialogue: a password is known by its question, which leaves the window."""
        for text, asked in self._unsearched:
            spans = find_secrets(text, "\n".join(message.turn.text for message in asked))
            self._secrets |= {text[start:end] for start, end in spans}
        self._unsearched.clear()
        return self._secrets

    def narrowed(self, window: int | None = None) -> Self:
        """A copy to read from, with no more than the window, or than this smaller one."""
        other = copy(self)
        other._recent = self._recent[-(window or self._window) :]
        other._unsearched = list(self._unsearched)
        return other

    def _runs(self) -> list[deque[Message]]:
        if self._opening is None or any(run is self._opening for run in self._recent):
            return self._recent
        return [self._opening, *self._recent]

    def focus_on(self, text: str) -> Focus:
        return Focus.on_request(text) if self._focus else Focus.on_all(text)

    def example(self, text: str, role: Role = "user") -> Example:
        """What a model reads. An utterance has one line for each of its messages."""
        runs = self._runs()
        history, own = [], []
        for back, run in zip(reversed(range(len(runs))), runs, strict=True):
            # "The second one" is of the last exchange's list.
            asked = text if back < 3 else None
            lines = (digest(m.resolved, asked) if self._focus else _line(m) for m in run)
            if utterance := "\n".join(filter(None, lines)):
                history.append(utterance)
                own.append(run[0].turn.role == role)
        return Example(tuple(history), text, tuple(own))

    def uncut(self, text: str, role: Role = "user") -> Example:
        """All that was said, in which every id is whole."""
        runs = self._runs()
        own = tuple(run[0].turn.role == role for run in runs)
        return Example(tuple("\n".join(map(_line, run)) for run in runs), text, own)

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
            for run in self._runs()
            for turn, resolved in run
        ]
        found = [rank for rank in ranked if any(rank[0])]
        return max(found)[-1] if found else None


def _line(message: Message) -> str:
    return message.resolved.strip().replace("\n", " ")
