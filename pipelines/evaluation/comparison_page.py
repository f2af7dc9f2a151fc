"""The report of a comparison."""

import heapq
from typing import Any

from cgm_core.metrics.bootstrap import Difference
from pipelines.evaluation.comparison import Comparison
from pipelines.report.explaining import difference_from_reference, explain, judge
from pipelines.report.marking import mark_changes, shorten
from pipelines.report.page import render
from pipelines.report.wording import LOWER_IS_BETTER, PLAIN_METRICS
from pipelines.summary.merging import rank
from schemas import Rewrite


def render_comparison(comparison: Comparison, samples: int) -> str:
    shown = heapq.nsmallest(
        samples,
        comparison.disagreements,
        key=lambda versions: rank(versions[0].dialogue_id, versions[0].turn_index),
    )
    return render(
        "comparison.html",
        comparison=comparison,
        plain_metrics=PLAIN_METRICS,
        verdict=_verdict,
        reach={name: _reach(rows) for name, rows in comparison.differences.items()},
        disagreements=[_disagreement(comparison.names, versions) for versions in shown],
    )


def _verdict(row: Difference) -> str:
    """Better or worse only where the whole interval lies on one side of zero."""
    if row.low is None or row.high is None or row.low <= 0 <= row.high:
        return "unclear"
    return "better" if (row.low > 0) != (row.metric in LOWER_IS_BETTER) else "worse"


def _reach(rows: list[Difference]) -> float:
    """How far from zero the chart of intervals has to go."""
    ends = (end for row in rows for end in (row.low, row.difference, row.high))
    return max([1.0, *(abs(end) for end in ends if end is not None)])


def _disagreement(names: list[str], versions: tuple[Rewrite, ...]) -> dict[str, Any]:
    turn = versions[0]
    return {
        "turn": turn,
        "history": [shorten(said) for said in max((v.history for v in versions), key=len)],
        "text": shorten(turn.text),
        "rewrites": [
            {
                "name": name,
                "pieces": mark_changes(turn.text, version.rewrite),
                "why": explain(version),
                "verdict": judge(version),
                "reference": difference_from_reference(version),
            }
            for name, version in zip(names, versions, strict=True)
        ],
    }
