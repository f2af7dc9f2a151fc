"""Statistics as the rows of `metrics.parquet` and `metrics.json`."""

from collections.abc import Iterator
from typing import NamedTuple

from cgm_core import metrics
from cgm_core.metrics import Counts, Figure, similarity
from pipelines.summary.merging import Statistics


class MetricRow(NamedTuple):
    system: str
    group_by: str
    group: str
    metric: str
    value: float | None
    n: int
    signature: str | None


def overall(statistics: Statistics) -> Counts:
    """The model's counts over all turns."""
    return statistics.get("all", {}).get("all", {}).get("model", {})


def rejected_count(statistics: Statistics) -> int:
    return sum(row["records"] for row in statistics.get("rejected", {}).values())


def metric_rows(statistics: Statistics) -> list[MetricRow]:
    groups = [("all", "all", statistics.get("all", {}).get("all", {}))]
    for group_by in ("utterance_type", "domain"):
        table = statistics.get(group_by, {})
        groups += [(group_by, group, table[group]) for group in sorted(table)]
    return [
        MetricRow(system, group_by, group, metric, value and round(value, 4), n, signature)
        for group_by, group, counts in groups
        for system in ("model", "unchanged")
        for metric, value, n, signature in _figures(system, counts.get(system, {}))
    ]


def _figures(system: str, counts: Counts) -> Iterator[Figure]:
    yield from metrics.figures(counts)
    yield from similarity.figures(counts)
    if system == "model":
        yield from metrics.row_figures(counts)
