"""Dialogues on three subjects, and an encoder that counts words, for the tests of topics."""

import zlib
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np

from cgm_core.text.words import plain_words
from pipelines.clustering.model import fit_topics
from pipelines.clustering.questions import questions_of, unit, vectors
from pipelines.clustering.ranking import Counts, ranked
from pipelines.clustering.settings import TopicSettings
from pipelines.clustering.topics_page import topics_page
from tests.made_rewrites import dialogue, reply, turn

SUBJECTS = {"parcel courier late": 9, "refund invoice twice": 6, "router wifi offline": 3}
START = datetime(2024, 3, 1, 12, tzinfo=UTC)


def count_words(texts):
    vectors = np.zeros((len(texts), 256), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in plain_words(text):
            vector[zlib.crc32(word.encode()) % 256] += 1
    return unit(vectors)


def dialogues():
    """Only a dialogue's second question says what it is about."""
    return [
        dialogue(
            f"{subject[:6]}-{number}",
            turn("Hello"),
            reply("How can I help?"),
            turn(f"{subject} x{number}", same_domain=True),
            reply("Is that all?"),
            turn("Yes", same_domain=True),
            timestamp=START + timedelta(2 * (number % 3 == 2)),
        )
        for subject, count in SUBJECTS.items()
        for number in range(count)
    ]


def write_topics(path, typed):
    """The page of `dialogues`, with `typed` as the first topic's first word and typical turn."""
    sample, counts = list(map(questions_of, dialogues())), Counts()
    model = fit_topics(sample, count_words)
    model.words[0][0] = model.typical[0][0] = typed
    for questions in sample:
        topics = model.clusters.assign(vectors(questions, count_words))
        counts.turns += Counter((topic, questions[0].day) for topic in topics)
        counts.dialogues.update(set(topics))
    about = {"sampled_turns": model.sampled_turns, "runs": [typed], "settings": TopicSettings()}
    path.write_text(topics_page(ranked(model, counts), **about), encoding="utf-8")
    return path
