"""k-means on the turns' principal components, with k chosen by the silhouette."""

import math
from typing import NamedTuple

import numpy as np

from pipelines.clustering.questions import unit
from schemas.errors import InputError

COMPONENTS = 50
MOST_CHOSEN = 40
RESTARTS = 10
SILHOUETTE_TURNS = 2000


class Clusters(NamedTuple):
    """Topic n has the nth centre, counted from 1."""

    mean: np.ndarray  # [width]
    components: np.ndarray  # [COMPONENTS, width]
    centres: np.ndarray  # [topics, COMPONENTS]

    def reduced(self, vectors: np.ndarray) -> np.ndarray:
        return unit((vectors - self.mean) @ self.components.T)

    def distances(self, vectors: np.ndarray) -> np.ndarray:
        """Squared, as [vectors, topics]."""
        return 1 - 2 * self.reduced(vectors) @ self.centres.T + (self.centres**2).sum(1)

    def assign(self, vectors: np.ndarray) -> list[int]:
        return list(map(int, self.distances(vectors).argmin(1) + 1))


def fit_clusters(vectors: np.ndarray, dialogues: int, topics: int | None = None) -> Clusters:
    """The largest topic comes first."""
    # scikit-learn takes a second to import, which `--help` should not pay.
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.metrics import silhouette_score

    distinct = len(np.unique(vectors.round(4), axis=0))
    if topics and topics > distinct:
        raise InputError(f"--topics {topics} is more than the {distinct} distinct turns sampled")
    counts = [topics] if topics else _counts_to_try(dialogues, distinct)
    if counts == [1]:
        return Clusters(vectors.mean(0) * 0, unit(vectors.mean(0, keepdims=True)), np.ones((1, 1)))
    pca = PCA(min(COMPONENTS, *vectors.shape), random_state=0).fit(vectors)
    points = unit(pca.transform(vectors))
    fits = [KMeans(count, n_init=RESTARTS, random_state=0).fit(points) for count in counts]

    def silhouette(fit: KMeans) -> float:
        size = SILHOUETTE_TURNS if len(points) > SILHOUETTE_TURNS else None
        return float(silhouette_score(points, fit.labels_, sample_size=size, random_state=0))

    best = max(fits, key=silhouette) if len(fits) > 1 else fits[0]
    order = np.argsort(-np.bincount(best.labels_), kind="stable")
    return Clusters(pca.mean_, pca.components_, best.cluster_centers_[order])


def _counts_to_try(dialogues: int, distinct: int) -> list[int]:
    """A dialogue's turns lie close together, so with no bound each would become a topic."""
    most = min(MOST_CHOSEN, math.isqrt(2 * dialogues), distinct)
    if most < 3:
        return [most]
    steps = np.geomspace(max(2, most // 4), most, 10).round()
    return sorted(set(map(int, steps)))
