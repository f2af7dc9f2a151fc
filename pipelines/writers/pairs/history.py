"""What a dialogue has said so far, and whether an answer draws on it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from cgm_core.text.stop_words import SMALL_TALK, STOP_WORDS
from cgm_core.text.words import plain_words, stem
from pipelines.writers.pairs import phrases
from schemas import Rewrite

_OPENING, _END = 300, 400  # characters
_PHRASE_WORDS = 4
_MOST_REPEATED = 0.2  # the share of an answer's phrases that may have been said before
_FEWEST_PHRASES = 20  # so that one repeat does not condemn a short answer
_COMMON = STOP_WORDS | SMALL_TALK
# A name within a sentence, a number of several digits, or an identifier.
_PARTICULAR = re.compile(r"(?<=[a-z,] )[A-Z]\w{2,}|\b\w*(?:\d\d\d|[a-z][A-Z]|[a-z]_[a-z])\w*")
_OWNED = re.compile(r"\b(?:your|our) (\w+(?: \w+)?)", re.IGNORECASE)
_NAME = "<name>"  # marks a name, which the same word in ordinary use does not match

Stems = tuple[str, ...]


class History:
    """It grows with each turn, so the cost stays linear."""

    def __init__(self) -> None:
        self.is_empty = True
        self.awaits_reply = False  # the assistant has just asked the user something
        self.has_instruction = False  # the user has set a role, or a rule for later answers
        self.has_draft = False  # the user has asked for a piece of writing, or made something up
        self._phrases: set[Stems] = set()
        self._users: set[Stems] = set()  # what the user was the first to say
        self._assistants: set[Stems] = set()

    def add(self, turns: Sequence[Rewrite]) -> None:
        for turn in turns:
            if turn.role in ("user", "assistant") and turn.text.strip():
                self._add(turn.text, is_user=turn.role == "user")

    def _add(self, text: str, *, is_user: bool) -> None:
        self.is_empty = False
        self.awaits_reply = not is_user and bool(phrases.ASKS_THE_USER.search(text[-_END:]))
        self._phrases |= _phrases(text)
        said = _details(text) | {(word,) for word in _stems(text)}
        if is_user:
            self._users |= said - self._assistants
            self.has_instruction |= bool(phrases.STANDING_INSTRUCTION.search(text))
            self.has_draft |= bool(phrases.STARTS_A_DRAFT.search(text))
        else:
            self._assistants |= said

    def shows_in(self, answer: str, question: str) -> bool:
        """Whether the answer has earlier wording, or the user's details, beyond the question's."""
        own = _phrases(answer) - _phrases(question)
        if len(own & self._phrases) > _MOST_REPEATED * max(len(own), _FEWEST_PHRASES):
            return True
        asked = _stems(question)
        owned = {(word,) for word in _stems(" ".join(_OWNED.findall(answer)))}
        borrowed = set(filter(asked.isdisjoint, (_details(answer) | owned) & self._users))
        # One detail, late in an answer, is mostly chance.
        is_early = not borrowed.isdisjoint(_details(answer[:_OPENING]))
        return len(borrowed) >= (1 if self.has_draft or is_early else 2)


def _details(text: str) -> set[Stems]:
    """Names, kinds of document and terms of two words. Single words recur too often by chance."""
    names = [*_PARTICULAR.findall(text), *phrases.DOCUMENT.findall(text)]
    words = [stem(word) if _is_content(word) else "" for word in plain_words(text)]
    return {(_NAME, word) for word in _stems(" ".join(names))} | set(filter(all, pairwise(words)))


def _stems(text: str) -> set[str]:
    return {stem(word) for word in plain_words(text) if _is_content(word)}


def _is_content(word: str) -> bool:
    return len(word) > 1 and word not in _COMMON


def _phrases(text: str) -> set[Stems]:
    words = plain_words(text)
    return set(zip(*(words[start:] for start in range(_PHRASE_WORDS)), strict=False))
