"""The topics found in a sample, as `topics.json` hands them to the workers."""

from typing import Any, NamedTuple

import numpy as np

from pipelines.clustering.clusters import Clusters, fit_clusters
from pipelines.clustering.describing import topic_words, typical_turns
from pipelines.clustering.questions import Encode, own_vectors, vectors
from pipelines.clustering.sampling import Sample
from schemas.errors import InputError


class TopicModel(NamedTuple):
    clusters: Clusters
    words: list[list[str]]  # of each topic
    typical: list[list[str]]
    sampled_turns: int

    def as_json(self) -> dict[str, Any]:
        arrays = {name: array.tolist() for name, array in self.clusters._asdict().items()}
        return self._asdict() | {"clusters": arrays}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "TopicModel":
        clusters = Clusters(**{name: np.array(rows) for name, rows in saved["clusters"].items()})
        return cls(clusters, saved["words"], saved["typical"], saved["sampled_turns"])


def fit_topics(sample: Sample, encode: Encode, count: int | None = None) -> TopicModel:
    questions = [question for dialogue in sample for question in dialogue]
    if not questions:
        raise InputError("the runs have no user turn to find topics in")
    placed = vectors(questions, encode)
    clusters = fit_clusters(placed, len(sample), count)
    topics = clusters.assign(placed)
    words = topic_words(questions, topics, placed, encode)
    typical = typical_turns(questions, topics, clusters.distances(own_vectors(questions, encode)))
    numbers = range(1, len(clusters.centres) + 1)
    return TopicModel(
        clusters,
        [words.get(number, []) for number in numbers],
        [typical.get(number, []) for number in numbers],
        len(questions),
    )
