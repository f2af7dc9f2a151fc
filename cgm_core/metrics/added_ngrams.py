"""Restoration F1, F2 and F3 as RUN (Liu et al. 2020) computes them.

A restored word is one that the text lacks; the n-grams that hold one are compared. Turns whose
reference restores nothing are skipped, so these never punish a needless rewrite.
"""

from collections import Counter
from collections.abc import Iterator

from cgm_core.metrics.basics import Counts, Figure, Prediction, percent

_ORDERS = (1, 2, 3)


def _restoring_ngrams(words: list[str], said: set[str], order: int) -> Counter[tuple[str, ...]]:
    ngrams = (tuple(words[i : i + order]) for i in range(len(words) - order + 1))
    return Counter(ngram for ngram in ngrams if not said.issuperset(ngram))


def count(prediction: Prediction) -> Counts:
    text, rewrite, reference = prediction.tokens
    said = set(text)
    if said.issuperset(reference):
        return {}
    counts = {"restoration.turns": 1}
    for order in _ORDERS:
        added, wanted = (_restoring_ngrams(words, said, order) for words in (rewrite, reference))
        counts[f"restoration.hits{order}"] = (added & wanted).total()
        counts[f"restoration.ngrams{order}"] = added.total() + wanted.total()
    return counts


def figures(counts: Counts) -> Iterator[Figure]:
    for order in _ORDERS:
        hits, ngrams = (counts.get(f"restoration.{name}{order}", 0) for name in ("hits", "ngrams"))
        n = counts.get("restoration.turns", 0)
        yield Figure(f"restoration_f{order}", percent(2 * hits, ngrams), n)
