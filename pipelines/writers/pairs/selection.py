"""Whether a question and its answer can be used unread, and if not, why."""

import json
import re
from collections.abc import Sequence
from typing import Literal

from cgm_core.text.words import plain_words
from pipelines.writers.pairs import phrases
from schemas import Rewrite

Cause = Literal[
    "no answer",
    "greeting",
    "attachment",
    "not judged",
    "withheld",
    "unresolved",
    "doubtfully complete",
    "doubtful rewrite",
    "question leans on the history",
    "answer leans on the history",
    "duplicate",
]

_ANSWER_START, _ANSWER_END = 200, 400  # characters
_PHRASE_WORDS = 4
# The share of an answer's phrases that may have been said before. Answers to questions of one kind
# are alike, but after a turn that needed rewriting, likeness more often means a revision.
_MOST_REPEATED = {"unchanged": 0.2, "rewritten": 0.1}
_FEWEST_PHRASES = 20  # so that one repeat does not condemn a short answer
_FEWEST_WORDS = 3
# A name within a sentence, a number of several digits, or an identifier.
_PARTICULAR = re.compile(r"(?<=[a-z,] )[A-Z]\w{2,}|\b\w*(?:\d\d\d|[a-z][A-Z]|[a-z]_[a-z])\w*")


class Said:
    """What a dialogue has said so far. It grows with each turn, so the cost stays linear."""

    def __init__(self) -> None:
        self.is_empty = True
        self.awaits_reply = False  # the assistant has just asked the user something
        self._phrases: set[tuple[str, ...]] = set()
        self._users_words: set[str] = set()
        self._assistants_words: set[str] = set()

    def add(self, turns: Sequence[Rewrite]) -> None:
        for turn in (turn for turn in turns if turn.role in ("user", "assistant")):
            words = plain_words(turn.text)
            self.is_empty = self.is_empty and not turn.text.strip()
            self._phrases |= _phrases(words)
            if turn.role == "user":
                self._users_words |= set(words) - self._assistants_words
            else:
                self._assistants_words.update(words)
            if words:
                asks = phrases.ASKS_THE_USER.search(turn.text[-_ANSWER_END:])
                self.awaits_reply = turn.role == "assistant" and bool(asks)

    def shows_in(self, answer: str, turn: Rewrite) -> bool:
        """Whether the answer has wording, or the user's particulars, that the question lacks."""
        asked = plain_words(turn.rewrite)
        own = _phrases(plain_words(answer)) - _phrases(asked)
        if len(own & self._phrases) > _MOST_REPEATED[turn.status] * max(len(own), _FEWEST_PHRASES):
            return True
        particulars = {word.casefold() for word in _PARTICULAR.findall(answer)}
        return bool(particulars.difference(asked) & self._users_words)


def cause_to_leave_out(
    turn: Rewrite, answer: str, said: Said, *, min_confidence: float, max_need: float
) -> Cause | None:
    if not answer:
        return "no answer"
    if phrases.SMALL_TALK.issuperset(plain_words(turn.text)) or _is_pleasantry(answer):
        return "greeting"
    if _has_attachment(turn):
        return "attachment"
    if cause := _uncertain(turn, said, min_confidence, max_need):
        return cause
    if said.is_empty:
        return None
    has_material = bool(phrases.QUOTED_MATERIAL.search(turn.rewrite))
    follows_on = turn.status == "rewritten" or said.awaits_reply
    is_remark = follows_on and not phrases.ASKING.search(turn.rewrite)
    if is_remark or _question_leans(turn.rewrite, has_material):
        return "question leans on the history"
    if _answer_leans(answer, has_material) or said.shows_in(answer, turn):
        return "answer leans on the history"
    return None


def _uncertain(turn: Rewrite, said: Said, min_confidence: float, max_need: float) -> Cause | None:
    if turn.status == "rewritten":
        is_sure = turn.confidence is None or turn.confidence >= min_confidence
        return None if is_sure else "doubtful rewrite"
    if turn.status == "abstained":
        return "withheld"
    if turn.status != "unchanged":
        return "not judged"
    if turn.reason == "unresolved":
        return "unresolved"
    if turn.reason == "llm_complete":
        return None
    if turn.need is not None:
        return None if turn.need <= max_need else "doubtfully complete"
    # With no gate, or in output format 1, the confidence is that nothing needed changing.
    is_sure = said.is_empty or (turn.confidence or 0) >= 1 - max_need
    return None if is_sure else "doubtfully complete"


def _is_pleasantry(answer: str) -> bool:
    return bool(phrases.PLEASANTRY.search(answer[:_ANSWER_START]))


def _has_attachment(turn: Rewrite) -> bool:
    parts = json.loads(turn.extra or "{}").get("content")
    return isinstance(parts, list) and any(
        isinstance(part, dict) and "text" not in part for part in parts
    )


def _question_leans(question: str, has_material: bool) -> bool:
    return bool(
        len(plain_words(question)) < _FEWEST_WORDS
        or phrases.TALK_OF_THE_DIALOGUE.search(question)
        or (not has_material and phrases.TALK_OF_EARLIER_WORK.search(question))
    )


def _answer_leans(answer: str, has_material: bool) -> bool:
    start = answer[:_ANSWER_START]
    return bool(
        phrases.ANSWER_REACTS.search(start)
        or phrases.ANSWER_LOOKS_BACK.search(answer)
        or (not has_material and phrases.ANSWER_REVISES.search(start))
    )


def _phrases(words: Sequence[str]) -> set[tuple[str, ...]]:
    return set(zip(*(words[start:] for start in range(_PHRASE_WORDS)), strict=False))
