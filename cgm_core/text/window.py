"""A history cut to a budget of tokens, keeping what a turn most likely refers to."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import islice

import regex

from cgm_core.text.words import SENTENCE, UNSPACED, plain_words
from schemas import Example

SHORTEST_USEFUL_TOKENS = 6
WEIGHT_OF_AN_END = 3
_PIECE = regex.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")

CountTokens = Callable[[str], int]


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
            utterance = shorten(utterance, example.text, allowance, count)
        if utterance:
            kept.append(utterance)
            budget -= count(utterance)
    return Example(tuple(reversed(kept)), example.text)


def share_history(example: Example, budget: int, count: CountTokens) -> Example:
    """As `fit_history`, for a history that begins with the dialogue's opening request.

    That and the last exchange name most referents, so they have the larger shares. What a short
    utterance leaves of its share goes to the rest.
    """
    sizes = [count(utterance) for utterance in example.history]
    weights = {i: 1 if 0 < i < len(sizes) - 2 else WEIGHT_OF_AN_END for i in range(len(sizes))}
    kept = {}
    for index in sorted(weights, key=lambda index: sizes[index] / weights[index]):
        allowance = budget * weights[index] // sum(weights.values())
        del weights[index]
        if sizes[index] <= allowance:
            kept[index] = example.history[index]
        elif allowance >= 2 * SHORTEST_USEFUL_TOKENS:
            kept[index] = shorten(example.history[index], example.text, allowance, count)
        budget -= count(kept[index]) if kept.get(index) else 0
    places = [index for index in sorted(kept) if kept[index]]
    own = tuple(example.own[index] for index in places) if example.own else ()
    return Example(tuple(kept[index] for index in places), example.text, own)


def shorten(utterance: str, text: str, allowance: int, count: CountTokens) -> str:
    """Keep the sentences most likely to hold what `text` refers to, in their own order."""
    if "\n" in utterance:
        messages = Example(tuple(utterance.split("\n")), text)
        return "\n".join(fit_history(messages, allowance, count).history)
    sentences = SENTENCE.findall(utterance)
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
