"""Precision against coverage: what each value of `min_confidence` would keep, and what it drops."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from cgm_core.metrics.basics import ONE, Counts, Prediction, as_count, percent
from cgm_core.metrics.on_target import is_on_target
from schemas import Rewrite

THRESHOLDS = tuple(step / 20 for step in range(20))

# Beside the bands of confidence, the rewrites that the run did keep.
_TAKEN = "taken"


class Point(NamedTuple):
    """A rewrite is right if it is on target. Where none can be checked, confidences are summed."""

    threshold: float | None
    kept: int
    coverage: float
    checked: int  # of those kept
    precision: float | None
    right_dropped: int
    wrong_dropped: int
    exact_match: float | None


class Curve(NamedTuple):
    points: list[Point]
    taken: Point  # the run as it stands; the rows do not tell its threshold
    is_estimate: bool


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
    counts = {"turns": 1, "confidence": as_count(turn.confidence)}
    if turn.reference:
        prediction = Prediction(turn.text, proposal, turn.reference)
        counts["gain"] = prediction.is_right - (not prediction.needs_rewrite)
        if (is_right := is_on_target(prediction)) is not None:
            counts |= {"checked": 1, "on_target": int(is_right)}
    band = str(max(bisect_right(THRESHOLDS, turn.confidence) - 1, 0))
    return {band: counts, _TAKEN: counts} if turn.status == "rewritten" else {band: counts}


def curve(bands: Mapping[str, Counts], exact: int, labelled: int) -> Curve | None:
    """A point for each threshold. `exact` of `labelled` turns match as the run stands."""
    proposed, above = Counter[str](), {}
    for index, threshold in reversed(list(enumerate(THRESHOLDS))):
        proposed.update(bands.get(str(index), {}))
        above[threshold] = proposed.copy()
    if not proposed["turns"]:
        return None
    taken, is_estimate = Counter(bands.get(_TAKEN, {})), not proposed["checked"]

    def right_of(counts: Counter[str]) -> tuple[float, int]:
        if is_estimate:
            return counts["confidence"] / ONE, counts["turns"]
        return counts["on_target"], counts["checked"]

    def point(threshold: float | None, kept: Counter[str]) -> Point:
        (right, judged), (all_right, all_judged) = right_of(kept), right_of(proposed)
        right_dropped = round(all_right - right)
        return Point(
            threshold,
            kept=kept["turns"],
            coverage=100 * kept["turns"] / proposed["turns"],
            checked=kept["checked"],
            precision=percent(right, judged),
            right_dropped=right_dropped,
            wrong_dropped=all_judged - judged - right_dropped,
            exact_match=percent(exact - taken["gain"] + kept["gain"], labelled),
        )

    return Curve([point(each, above[each]) for each in THRESHOLDS], point(None, taken), is_estimate)
