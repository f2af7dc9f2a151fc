"""TREC's tracks on conversational search, CAsT and iKAT. Their keys change from year to year."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from recipes.corpora.rows import Dialogue, assistant, dialogue, user
from recipes.corpora.sources import Repository, Sources


class Keys(NamedTuple):
    turns: str
    text: str
    reference: str
    answer: str = "response"


CAST = Repository("daltonj/treccastweb")
_MANUAL = Keys("turn", "raw_utterance", "manual_rewritten_utterance", "passage")
CAST_TOPICS = {
    "2020/2020_manual_evaluation_topics_v1.0.json": _MANUAL,
    "2021/2021_manual_evaluation_topics_v1.0.json": _MANUAL,
    "2022/2022_evaluation_topics_flattened_duplicated_v1.0.json": Keys(
        "turn", "utterance", "manual_rewritten_utterance"
    ),
}
IKAT = Repository("irlabamsterdam/iKAT")
_RESOLVED = Keys("turns", "utterance", "resolved_utterance")
IKAT_TOPICS = {
    "2023/data/2023_train_topics.json": _RESOLVED,
    "2023/data/2023_test_topics.json": _RESOLVED,
    "2024/data/2024_test_topics.json": _RESOLVED,
    "2025/data/2025_test_topics.json": Keys("responses", "user_utterance", "resolved_utterance"),
}


def cast(sources: Sources) -> Iterator[Dialogue]:
    for path, keys in CAST_TOPICS.items():
        yield from _topics(sources, "cast", CAST, path, keys)


def ikat(sources: Sources) -> Iterator[Dialogue]:
    for path, keys in IKAT_TOPICS.items():
        yield from _topics(sources, "ikat", IKAT, path, keys)


def _topics(
    sources: Sources, track: str, repository: Repository, path: str, keys: Keys
) -> Iterator[Dialogue]:
    """Where a topic is a tree, its branches repeat their first turns: each is labelled once."""
    labelled = set()
    for number, topic in enumerate(sources.json(repository, path)):
        turns = []
        for place, said in enumerate(topic[keys.turns]):
            identity = topic["number"], said.get("number", place)
            reference = None if identity in labelled else said[keys.reference]
            labelled.add(identity)
            turns += [user(said[keys.text], reference), assistant(said.get(keys.answer) or "")]
        yield dialogue(f"{track}-{PurePosixPath(path).name[:10]}-{number}", turns, domain="search")
