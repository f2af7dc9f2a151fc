"""The search for a turn's edits. It sees only probabilities, and no tensors.

An output copies the text, leaves it at the start of a word, inserts tokens, and must then rejoin
the text at most a few words on. So the rest of the turn survives, and a question keeps its mark.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import itemgetter
from os.path import commonprefix
from typing import NamedTuple

from cgm_core.generators.cgm.drafts import draft
from cgm_core.generators.search.tokens import Prompt

MOST_WORDS_REPLACED = 4
MOST_EDITS = 4
# A second choice becomes a candidate of its own if it is this likely, relative to the first.
LEAST_ODDS_OF_A_FORK = 0.2
_SENTENCE_MARKS = frozenset(".!?")


class NextToken(NamedTuple):
    """What the search needs of one next-token distribution."""

    top: list[int]  # the likeliest tokens
    of_top: list[float]
    of_text: list[float]  # of each of the text's tokens, and of the end token
    of_draft: float


class Hypothesis(NamedTuple):
    ids: tuple[int, ...] = ()  # with the end token, once it has one
    chances: tuple[float, ...] = ()
    place: int = 0  # the text's next token
    is_inserting: bool = False
    left_at: int = 0  # where the latest edit left the text
    rejoined_at: int | None = None
    edits: int = 0
    # Only the first may fork. Else forks would race, in an order that the drafts' lengths decide.
    is_fork: bool = False
    forced: tuple[int, ...] = ()  # another model's rewrite, which is only scored


# A way to go on: its chance, the hypothesis, its next token, and that token's place in the text
# unless it is inserted. Most are never taken, so they are plain tuples.
Move = tuple[float, Hypothesis, int, int | None]
_chance, _token = itemgetter(0), itemgetter(2)


# What a token is compared by: its text in any case, or None for the end token.
Key = Callable[[int], str | None]


def token_keys(end_id: int, spelling: Callable[[int], str]) -> Key:
    return cache(lambda token: None if token == end_id else spelling(token).casefold())


class EditSearch:
    """Greedy search with a few forks."""

    def __init__(self, prompt: Prompt, end_id: int, key: Key) -> None:
        self.prompt, self._end_id, self._key = prompt, end_id, key
        self.text = (*prompt.text_ids, end_id)
        self._keys = list(map(self._key, self.text))
        # At the start of each word.
        self._may_edit = [True] + [not (key and key[0].isalnum()) for key in self._keys[1:]]
        # By where an insert began, the place at which each word would rejoin the text.
        self._rejoining: dict[int, dict[str | None, int]] = {}
        self._spare = prompt.candidates - 1
        self.unchanged: float | None = None
        self.live = [Hypothesis()]
        self.finished: list[Hypothesis] = []

    def draft(self, hypothesis: Hypothesis, size: int) -> tuple[int, ...]:
        """The tokens that will probably come next. They change the speed, never the result."""
        if hypothesis.forced:
            return hypothesis.forced[len(hypothesis.ids) : -1]
        room = self.prompt.max_output - len(hypothesis.ids)
        if hypothesis.is_inserting:
            return tuple(draft(self.prompt, hypothesis.ids, size))[:room]
        return self.text[hypothesis.place : -1][:room]

    def advance(
        self, drafts: Sequence[Sequence[int]], distributions: Sequence[Sequence[NextToken]]
    ) -> None:
        """Takes each live hypothesis's distributions, before each drafted token and after all."""
        live, self.live = self.live, []
        if self.unchanged is None:
            self._begin(distributions[0])
            return
        for hypothesis, guesses, rows in zip(live, drafts, distributions, strict=True):
            for guess, row in zip([*guesses, None], rows, strict=True):
                hypothesis = self._extended(hypothesis, row)
                if hypothesis.ids[-1] != guess or self._is_done(hypothesis):
                    break
            self._keep(hypothesis)

    def _begin(self, rows: Sequence[NextToken]) -> None:
        """The first draft is the whole text, which shows where an edit is likeliest.

        In a long turn no single place is likelier than not, so greedy search would never edit.
        """
        copying = tuple(row.of_text[place] for place, row in enumerate(rows))
        self.unchanged = math.prod(copying)
        if not self.unchanged < self.prompt.insist_below:
            self._keep(Hypothesis(self.text, copying, len(self.text)))
            return
        openings, reached, best = [], 1.0, 0.0
        for place, row in enumerate(rows):
            if reached < LEAST_ODDS_OF_A_FORK * best:
                break  # nothing further on could be taken
            copied = Hypothesis(self.text[:place], copying[:place], place)
            for move in self._edit_starts(copied, row):
                openings.append((reached * _chance(move), move))
                best = max(best, reached * _chance(move))
            reached *= copying[place]
        openings.sort(key=_chance, reverse=True)
        whole = Hypothesis(self.text, copying, len(self.text))
        self._keep(_appended(*openings[0][1]) if openings else whole)
        # Half of the spare candidates are left for forks inside an insert.
        for chance, move in openings[1 : 1 + (self._spare + 1) // 2]:
            self._fork(move, chance, best)
        for proposal in self.prompt.proposals:
            shared = min(len(commonprefix([proposal, self.text])), len(proposal) - 1)
            self._keep(Hypothesis(proposal[:shared], copying[:shared], forced=proposal))

    def _extended(self, hypothesis: Hypothesis, row: NextToken) -> Hypothesis:
        if forced := hypothesis.forced:
            ids = forced[: len(hypothesis.ids) + 1]
            chance = row.of_text[-1] if ids == forced else row.of_draft
            return Hypothesis(ids, (*hypothesis.chances, chance), forced=forced)
        if hypothesis.is_inserting:
            moves = self._continuations(hypothesis, row)
        else:
            place, copied = hypothesis.place, self.text[hypothesis.place]
            moves = [(row.of_text[place], hypothesis, copied, place)]
            moves += self._edit_starts(hypothesis, row)
            if self._is_in_rejoining_word(hypothesis):
                # An inserted word may begin as a word of the text does, as 15 and 128 do.
                inserting = hypothesis._replace(place=hypothesis.left_at, is_inserting=True)
                moves += (m for m in self._continuations(inserting, row) if _token(m) != copied)
        moves.sort(key=_chance, reverse=True)
        if len(moves) > 1 and not hypothesis.is_fork:
            self._fork(moves[1], _chance(moves[1]), _chance(moves[0]))
        return _appended(*moves[0])

    def _is_in_rejoining_word(self, hypothesis: Hypothesis) -> bool:
        if hypothesis.rejoined_at is None:
            return False
        return not any(self._may_edit[hypothesis.rejoined_at + 1 : hypothesis.place + 1])

    def _edit_starts(self, hypothesis: Hypothesis, row: NextToken) -> list[Move]:
        if not self._may_edit[hypothesis.place] or hypothesis.edits >= MOST_EDITS:
            return []
        no_edit = None, self._keys[hypothesis.place]
        return [
            (chance, hypothesis, token, None)
            for token, chance in zip(row.top, row.of_top, strict=True)
            if self._key(token) not in no_edit
        ]

    def _continuations(self, hypothesis: Hypothesis, row: NextToken) -> list[Move]:
        """Another inserted token, or one that rejoins the text, perhaps in another case."""
        if (places := self._rejoining.get(start := hypothesis.place)) is None:
            places = self._rejoining[start] = {}
            for place in self._rejoining_places(start):
                places.setdefault(self._keys[place], place)
        chances = {self.text[place]: row.of_text[place] for place in places.values()}
        chances.update(zip(row.top, row.of_top, strict=True))
        return [
            (chance, hypothesis, token, rejoined)
            for token, chance in chances.items()
            if (rejoined := places.get(self._key(token))) is not None or token != self._end_id
        ]

    def _rejoining_places(self, start: int) -> Iterator[int]:
        words = 0
        for place in range(start, len(self.text)):
            if self._may_edit[place]:
                yield place
                words += 1
            if words > MOST_WORDS_REPLACED or _SENTENCE_MARKS.intersection(self._keys[place] or ""):
                return

    def _fork(self, move: Move, chance: float, best: float) -> None:
        if self._spare and chance >= LEAST_ODDS_OF_A_FORK * best:
            self._spare -= 1
            self._keep(_appended(*move)._replace(is_fork=True))

    def _keep(self, hypothesis: Hypothesis) -> None:
        (self.finished if self._is_done(hypothesis) else self.live).append(hypothesis)

    def _is_done(self, hypothesis: Hypothesis) -> bool:
        ids = hypothesis.ids
        return ids[-1:] == (self._end_id,) or len(ids) > self.prompt.max_output


def _appended(chance: float, before: Hypothesis, token: int, rejoined: int | None) -> Hypothesis:
    """With one more token: the text's at `rejoined`, or else an inserted one."""
    ids, chances, place, was_inserting, left_at, rejoined_at, edits, is_fork, _ = before
    if rejoined is not None:
        place = rejoined + 1
        rejoined_at = rejoined if was_inserting else rejoined_at
    elif not was_inserting:
        left_at, edits = place, edits + 1
    longer = (*ids, token), (*chances, chance)
    return Hypothesis(*longer, place, rejoined is None, left_at, rejoined_at, edits, is_fork)
