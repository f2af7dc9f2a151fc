"""Metrics as sums: count each turn, add the counts in any order, and read figures off the total."""

from collections.abc import Iterator

from cgm_core.metrics import bleu, exact_match, on_target, restoration, restored, rouge
from cgm_core.metrics.basics import Counts, Figure, Prediction

__all__ = ["Counts", "Figure", "Prediction", "count", "figures"]

# A family is a module with `count(prediction)` and `figures(counts)`.
_FAMILIES = (exact_match, on_target, restored, restoration, bleu, rouge)


def count(prediction: Prediction) -> Counts:
    """What one turn adds to the sums of every metric that needs no encoder."""
    counts: Counts = {}
    for family in _FAMILIES:
        counts |= family.count(prediction)
    return counts


def figures(counts: Counts) -> Iterator[Figure]:
    for family in _FAMILIES:
        yield from family.figures(counts)
