"""A turn and its history: the one builder, for training and for rewriting."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import regex

from cgm_core.text.literals import literal_keys, without_literals
from cgm_core.text.words import SENTENCE_END, UNSPACED, content_stems, plain_words
from schemas import Example, Turn
from schemas.settings import HistoryMode

# A log without roles is one endless run; this bound keeps its cost linear.
MESSAGES_IN_A_RUN = 8
SHORTEST_USEFUL_TOKENS = 6
_PIECE = regex.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")

CountTokens = Callable[[str], int]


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

    def example(self, text: str) -> Example:
        """An utterance has one line for each of its messages."""
        lines = ([m.resolved.strip().replace("\n", " ") for m in run] for run in self._runs)
        return Example(tuple(map("\n".join, lines)), text)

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


def fit_history(example: Example, budget: int, count: CountTokens) -> Example:
    """Cut the history to `budget` tokens. The text is never cut.

    Newer utterances are served first, but none takes over half of what is left while older ones
    need it: a long reply must not push out the question before it.
    """
    sizes = [count(utterance) for utterance in example.history]
    kept: list[str] = []
    for index in reversed(range(len(sizes))):
        utterance, allowance = example.history[index], max(budget - sum(sizes[:index]), budget // 2)
        if sizes[index] > allowance:
            if allowance < SHORTEST_USEFUL_TOKENS:
                break
            utterance = _shorten(utterance, example.text, allowance, count)
        if utterance:
            kept.append(utterance)
            budget -= count(utterance)
    return Example(tuple(reversed(kept)), example.text)


def _shorten(utterance: str, text: str, allowance: int, count: CountTokens) -> str:
    """Keep the sentences most likely to hold what `text` refers to, in their own order."""
    if "\n" in utterance:
        messages = Example(tuple(utterance.split("\n")), text)
        return "\n".join(fit_history(messages, allowance, count).history)
    sentences = [sentence for sentence in SENTENCE_END.split(utterance) if sentence.strip()]
    topic = {word for word in plain_words(text) if len(word) > 3}

    def usefulness(index: int) -> tuple[int, int]:
        sentence = sentences[index]
        names = any(word[0].isupper() or word[-1].isdigit() for word in sentence.split()[1:])
        at_an_end = index in (0, len(sentences) - 1)
        return 2 * bool(topic.intersection(plain_words(sentence))) + names + at_an_end, -index

    chosen: dict[int, str] = {}
    for index in sorted(range(len(sentences)), key=usefulness, reverse=True):
        if allowance < SHORTEST_USEFUL_TOKENS:
            break
        chosen[index] = _opening(sentences[index], allowance, count)
        allowance -= count(chosen[index])
        if chosen[index] not in ("", sentences[index]):
            break
    return " ".join(chosen[index] for index in sorted(chosen) if chosen[index])


def _opening(sentence: str, allowance: int, count: CountTokens) -> str:
    """The longest start of `sentence` that fits, in whole words: half an id is worse than none."""
    if count(sentence) <= allowance:
        return sentence
    ends = [0, *(match.end() for match in islice(_PIECE.finditer(sentence), allowance))]
    fitting = bisect_right(ends, allowance, lo=1, key=lambda end: count(sentence[:end]))
    return sentence[: ends[fitting - 1]]
