"""The `restored_*` metrics: the words that a rewrite adds, against those that the reference adds.

Pooled over all turns, so a word added to a complete turn counts against precision.
"""

from collections import Counter
from collections.abc import Iterator

from cgm_core.metrics.basics import Counts, Figure, Prediction, percent


def added_words(text: list[str], rewrite: list[str]) -> list[str]:
    """The words of `rewrite`, in order, less one occurrence for each in `text`."""
    unused, added = Counter(text), []
    for word in rewrite:
        if unused[word]:
            unused[word] -= 1
        else:
            added.append(word)
    return added


def count(prediction: Prediction) -> Counts:
    text, rewrite, reference = prediction.tokens
    added, wanted = added_words(text, rewrite), added_words(text, reference)
    return {
        "restored.turns": 1,
        "restored.hits": (Counter(added) & Counter(wanted)).total(),
        "restored.added": len(added),
        "restored.wanted": len(wanted),
    }


def figures(counts: Counts) -> Iterator[Figure]:
    n, hits, added, wanted = (
        counts.get(f"restored.{name}", 0) for name in ("turns", "hits", "added", "wanted")
    )
    yield Figure("restored_precision", percent(hits, added), n)
    yield Figure("restored_recall", percent(hits, wanted), n)
    yield Figure("restored_f1", percent(2 * hits, added + wanted), n)
