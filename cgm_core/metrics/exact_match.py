"""Exact match: over all turns, those that need a rewrite, and those that do not."""

from collections.abc import Iterator

from cgm_core.metrics.basics import Counts, Figure, Prediction, share


def count(prediction: Prediction) -> Counts:
    kind = "needed" if prediction.needs_rewrite else "complete"
    verdict = "right" if prediction.is_right else "wrong"
    return {"labelled": 1, verdict: 1, kind: 1, f"{kind}.{verdict}": 1}


def figures(counts: Counts) -> Iterator[Figure]:
    yield share("exact_match", counts, "right", "labelled")
    yield share("exact_match_needed", counts, "needed.right", "needed")
    yield share("exact_match_complete", counts, "complete.right", "complete")
    yield share("needless_rewrites", counts, "complete.wrong", "complete")
