"""A turn beside a candidate for its rewrite, and where each of the candidate's words came from."""

from difflib import SequenceMatcher
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import regex

from cgm_core.text import english
from cgm_core.text.checks.change import Change
from cgm_core.text.words import is_mark, plain_words, roots, stem
from schemas import Example

SENTENCE_ENDS = frozenset({"", *".?!"})
CLAUSE_ENDS = SENTENCE_ENDS | set(",;")

# Unlike `split_words`, this keeps "it's", "e-mail", "U.S." and "3.5" whole.
_TOKEN = regex.compile(r"(?:\b[A-HJ-Z]\.)+(?= \w)|\w+(?:(?:[-'’./:@&]|,(?=\d))\w+)*[+#%]*|\S")
_SMALL_WORDS = english.FUNCTION_WORDS | english.LINKING_WORDS | english.ATTACHING_WORDS
_SMALL_STEMS = frozenset(map(stem, _SMALL_WORDS))


class Origin(Enum):
    MARK = auto()
    SMALL = auto()  # a function word
    TURN = auto()
    ASKING = auto()  # as in "please explain"
    HISTORY = auto()
    INVENTED = auto()


class Token(NamedTuple):
    text: str
    start: int
    end: int
    origin: Origin

    @property
    def key(self) -> str:
        return _key(self.text)

    @property
    def stem(self) -> str:
        return _stem(self.text)

    @property
    def is_content(self) -> bool:
        return self.origin not in (Origin.MARK, Origin.SMALL)


class Tokens(list[Token]):
    def at(self, index: int) -> Token:
        """Beyond either end stands an empty mark."""
        return self[index] if 0 <= index < len(self) else Token("", 0, 0, Origin.MARK)


class Alignment:
    """`old` is the turn, which must have a word, and `new` the candidate."""

    def __init__(self, dialogue: Example, candidate: str) -> None:
        self.text, self.candidate = dialogue.text, candidate
        self._said = "\n".join(Change(dialogue, candidate).history)
        self._in_turn, self._in_history = _roots_of(self.text), _roots_of(self._said)
        self.old, self.new = self._tokens(self.text), self._tokens(candidate)
        kept = _roots_of(candidate)
        self.last_word = max(i for i, t in enumerate(self.old) if t.origin is not Origin.MARK)
        # A preposition at the end carries meaning too: "what is it for".
        self.lost = [
            token
            for index, token in enumerate(self.old)
            if token.is_content or (index == self.last_word and token.key in english.PREPOSITIONS)
            if kept.isdisjoint(_roots_of(token.text))
        ]

    @cached_property
    def steps(self) -> list[tuple[str, int, int, int, int]]:
        """Runs that are alike and runs that differ, in turn: a tag, `old[i:j]` and `new[k:m]`."""
        old, new = ([token.key for token in side] for side in (self.old, self.new))
        return list(SequenceMatcher(None, old, new, autojunk=False).get_opcodes())

    @cached_property
    def lost_pointers(self) -> list[int]:
        """Where the turn has a pronoun that the candidate does without: the first of each."""
        old, new = (
            [token.key.partition("'")[0] for token in side] for side in (self.old, self.new)
        )
        return [
            index
            for index, word in enumerate(old)
            if self._points_back(index, word)
            and old.index(word) == index
            and new.count(word) < old.count(word)
        ]

    def words(self, first: int, last: int) -> str:
        """`new[first:last]` as it was written."""
        return self.candidate[self.new[first].start : self.new[last - 1].end]

    def were_adjacent(self, left: Token, right: Token) -> bool:
        return (left.stem, right.stem) in self._pairs

    def can_end_a_phrase(self, token: Token) -> bool:
        """Whether it did in the history, as "Aria" does not in "the Aria 700"."""
        following = (right for left, right in self._pairs if left == token.stem)
        return any(is_mark(word) or word in _SMALL_STEMS for word in following)

    def _points_back(self, index: int, word: str) -> bool:
        if english.EMPTY_PRONOUN.match(self.text, self.old[index].start):
            return False
        if word in english.DEMONSTRATIVES:
            return self.old.at(index + 1).key in CLAUSE_ENDS | english.PREPOSITIONS | english.ONES
        return word in english.PRONOUNS | english.OWNING_PRONOUNS

    @cached_property
    def _pairs(self) -> set[tuple[str, str]]:
        lines = ([*map(_stem, _TOKEN.findall(line)), ""] for line in self._said.splitlines())
        return {pair for line in lines for pair in pairwise(line)}

    def _tokens(self, text: str) -> Tokens:
        found = _TOKEN.finditer(text)
        return Tokens(Token(m[0], m.start(), m.end(), self._origin(m[0])) for m in found)

    def _origin(self, token: str) -> Origin:
        if is_mark(token):
            return Origin.MARK
        words = [word for word in plain_words(token) if word not in _SMALL_WORDS]
        if not words:
            return Origin.SMALL
        if all(roots(word) & self._in_turn for word in words):
            return Origin.TURN
        if _key(token) in english.ASKING_WORDS:
            return Origin.ASKING
        was_said = all(roots(word) & self._in_history for word in words)
        return Origin.HISTORY if was_said else Origin.INVENTED


def _key(token: str) -> str:
    return token.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def _stem(token: str) -> str:
    return stem(_key(token))


def _roots_of(text: str) -> set[str]:
    return {root for word in set(plain_words(text)) for root in roots(word)}
