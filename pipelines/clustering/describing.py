"""What a reader is told of each topic: its words, and its typical turns."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from cgm_core.rewriting.context import terms_of
from cgm_core.text.stop_words import SMALL_TALK
from cgm_core.text.words import stem
from pipelines.clustering.questions import Encode, Question, unit

WORDS = 8
WORDS_COMPARED = 30
WORDS_OF_A_NAME = 3
TYPICAL_TURNS = 5
TYPICAL_CHARACTERS = 300


def name_of(words: Sequence[str]) -> str:
    return ", ".join(words[:WORDS_OF_A_NAME]) or "(no words)"


def topic_words(
    questions: Sequence[Question], topics: Sequence[int], vectors: np.ndarray, encode: Encode
) -> dict[int, list[str]]:
    """A topic's distinctive words, weighed by how near each is to it in meaning.

    Counts alone would name a small topic by whatever was said once.
    """
    words = {}
    for topic, scores in _distinctive(questions, topics).items():
        meaning = unit(vectors[np.equal(topics, topic)].mean(0, keepdims=True))[0]
        nearness = dict(zip(scores, (encode(list(scores)) @ meaning).clip(0.01), strict=True))
        words[topic] = sorted(scores, key=lambda word: -scores[word] * nearness[word])[:WORDS]
    return words


def _distinctive(
    questions: Sequence[Question], topics: Sequence[int]
) -> dict[int, dict[str, float]]:
    """Scores of the words that many of a topic's dialogues have, and few of the others'."""
    said: defaultdict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for question, topic in zip(questions, topics, strict=True):
        weights = said[topic, question.dialogue_id]
        own = ((term, 1.0) for term in terms_of(question.text).values())
        for term, weight in [*own, *((each.term, each.weight) for each in question.context)]:
            if term.isalpha() and (word := term.lower()) not in SMALL_TALK:
                weights[stem(word)] = max(weight, weights.get(stem(word), 0.0))
                forms[stem(word)][word] += 1

    within: dict[int, Counter[str]] = {topic: Counter() for topic in topics}
    overall: Counter[str] = Counter()
    for (topic, _), weights in said.items():
        within[topic].update(weights)
        overall.update(weights)

    # Of words that tie, those that are said more often come first.
    def words(counts: Counter[str]) -> dict[str, float]:
        scores = {
            key: count * math.sqrt(count / overall[key]) * math.log(1 + len(said) / overall[key])
            for key, count in counts.items()
        }
        best = sorted(scores, key=lambda key: (-scores[key], -forms[key].total(), key))[
            :WORDS_COMPARED
        ]
        return {forms[key].most_common(1)[0][0]: scores[key] for key in best}

    return {topic: words(counts) for topic, counts in within.items()}


def typical_turns(
    questions: Sequence[Question], topics: Sequence[int], distances: np.ndarray
) -> dict[int, list[str]]:
    """The nearest to each centre by their own words, with one at most from a dialogue."""
    chosen: dict[int, dict[str, str]] = {topic: {} for topic in topics}
    for at in sorted(range(len(questions)), key=lambda at: distances[at, topics[at] - 1]):
        question, own = questions[at], chosen[topics[at]]
        text = question.rewrite[:TYPICAL_CHARACTERS]
        text += "…" * (text != question.rewrite)
        if text and len(own) < TYPICAL_TURNS and text not in own.values():
            own.setdefault(question.dialogue_id, text)
    return {topic: list(own.values()) for topic, own in chosen.items()}
