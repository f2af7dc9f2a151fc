"""Precision against coverage: what each value of `min_confidence` would keep, and how well."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from cgm_core.metrics.basics import ONE, Counts, Prediction, fixed, percent
from schemas import Rewrite

THRESHOLDS = tuple(step / 20 for step in range(20))


class Point(NamedTuple):
    threshold: float
    kept: int
    coverage: float
    expected_precision: float | None  # the mean confidence, for logs without references
    precision: float | None
    exact_match: float | None


def count(turn: Rewrite) -> dict[str, Counts]:
    """Counts by band of confidence, for a rewrite that some threshold would keep."""
    if turn.status == "rewritten":
        proposal = turn.rewrite
    elif turn.reason == "low_confidence" and turn.candidate is not None:
        proposal = turn.candidate
    else:
        return {}
    if turn.confidence is None:
        return {}
    counts = {"turns": 1, "confidence": fixed(turn.confidence)}
    if turn.reference:
        prediction = Prediction(turn.text, proposal, turn.reference)
        gain = prediction.is_right - (not prediction.needs_rewrite)
        counts |= {"labelled": 1, "right": int(prediction.is_right), "gain": gain}
        counts["gain_taken"] = gain if turn.status == "rewritten" else 0
    return {str(max(bisect_right(THRESHOLDS, turn.confidence) - 1, 0)): counts}


def curve(bands: Mapping[str, Counts], right: int, labelled: int) -> list[Point]:
    """A point for each threshold. `right` of `labelled` turns match as the run stands."""
    proposed = sum(band["turns"] for band in bands.values())
    if not proposed:
        return []
    right_with_none = right - sum(band.get("gain_taken", 0) for band in bands.values())
    points, kept = [], Counter[str]()
    for index, threshold in reversed(list(enumerate(THRESHOLDS))):
        kept.update(bands.get(str(index), {}))
        points.append(
            Point(
                threshold,
                kept=kept["turns"],
                coverage=100 * kept["turns"] / proposed,
                expected_precision=percent(kept["confidence"], kept["turns"] * ONE),
                precision=percent(kept["right"], kept["labelled"]),
                exact_match=percent(right_with_none + kept["gain"], labelled),
            )
        )
    return points[::-1]
