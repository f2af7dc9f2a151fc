"""Metrics as sums: count each turn, add the counts in any order, and read figures off the total."""

from collections.abc import Iterator

from cgm_core.metrics import (
    added_ngrams,
    added_words,
    bleu,
    exact_match,
    gate,
    on_target,
    outcomes,
    rouge,
)
from cgm_core.metrics.basics import Counts, Figure, Metric, Prediction, RunPrediction
from schemas import Rewrite

__all__ = ["Counts", "Figure", "Prediction", "count", "figures"]

# Of any system, on the turns that have a reference.
_FAMILIES: tuple[Metric[Prediction], ...] = (
    exact_match,
    on_target,
    added_words,
    added_ngrams,
    bleu,
    rouge,
)
# Of a run, on all of its rows.
_RUN_FAMILIES: tuple[Metric[RunPrediction], ...] = (gate, outcomes)


def count(prediction: Prediction) -> Counts:
    """What one turn adds to the sums of every metric of references that needs no encoder."""
    return {key: n for family in _FAMILIES for key, n in family.count(prediction).items()}


def figures(counts: Counts) -> Iterator[Figure]:
    for family in _FAMILIES:
        yield from family.figures(counts)


def count_row(turn: Rewrite, previous_domain: str | None) -> Counts:
    """What one row adds to the sums of the metrics of a run."""
    prediction = RunPrediction(turn.text, turn.rewrite, turn.reference or "", turn, previous_domain)
    return {key: n for family in _RUN_FAMILIES for key, n in family.count(prediction).items()}


def row_figures(counts: Counts) -> Iterator[Figure]:
    for family in _RUN_FAMILIES:
        yield from family.figures(counts)
