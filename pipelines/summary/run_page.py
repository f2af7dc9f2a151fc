"""report.html: statistics, arranged for the template."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cgm_core.metrics import coverage, gate
from cgm_core.metrics.outcomes import STATUSES, TYPES
from pipelines.report.page import render
from pipelines.report.wording import HEADLINE_METRICS
from pipelines.summary.merging import MOST_LABELS, OTHER_LABELS, Statistics, sampled
from pipelines.summary.rows import MetricRow, metric_rows, overall, rejected_count

_PHRASES_SHOWN = 12


@dataclass
class Group:
    """The figures of some turns, by metric."""

    name: str
    model: dict[str, MetricRow] = field(default_factory=dict)
    unchanged: dict[str, MetricRow] = field(default_factory=dict)

    @property
    def labelled(self) -> int:
        return self.model["exact_match"].n

    @property
    def turns(self) -> int:
        return self.model["status_rewritten"].n


def render_run(statistics: Statistics, run: Mapping[str, Any]) -> str:
    counts, groups = overall(statistics), _groups(metric_rows(statistics))
    [everything] = groups["all"]
    dialogues = sampled(statistics, "dialogues")
    return render(
        "run.html",
        run=run,
        counts=Counter(counts),
        totals=Counter(statistics.get("totals", {})),
        other_roles=statistics.get("reasons", {}).get("role", {}).get("skipped", 0),
        headline_metrics=HEADLINE_METRICS,
        statuses=STATUSES,
        predicted_types=TYPES,
        everything=everything,
        types=[group for group in groups["utterance_type"] if group.labelled],
        domains=sorted(groups["domain"], key=lambda g: (g.name == OTHER_LABELS, -g.turns)),
        other_labels=OTHER_LABELS,
        most_labels=MOST_LABELS,
        curve=coverage.curve(
            statistics.get("coverage", {}), counts.get("right", 0), everything.labelled
        ),
        gate=[figure for figure in gate.figures(counts) if figure.n],
        reasons=_reasons(statistics),
        phrases=_phrases(statistics),
        rejected=_commonest(
            {r: row["records"] for r, row in statistics.get("rejected", {}).items()}
        ),
        rejected_count=rejected_count(statistics),
        rejected_records=sorted(sampled(statistics, "rejected_records")),
        dialogues=dialogues,
        filters=_filters(dialogues),
    )


def _groups(rows: list[MetricRow]) -> dict[str, list[Group]]:
    groups: dict[str, dict[str, Group]] = defaultdict(dict)
    for row in rows:
        group = groups[row.group_by].setdefault(row.group, Group(row.group))
        getattr(group, row.system)[row.metric] = row
    return defaultdict(list, {by: list(named.values()) for by, named in groups.items()})


def _commonest(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def _reasons(statistics: Statistics) -> dict[str, list[tuple[str, int]]]:
    reasons = statistics.get("reasons", {})
    return {
        status: _commonest({reason: n[status] for reason, n in reasons.items() if status in n})
        for status in STATUSES
    }


def _phrases(statistics: Statistics) -> dict[str, Any]:
    """The commonest phrases in the sample of edits, with counts scaled up to the whole run."""
    phrases, edits = sampled(statistics, "phrases"), statistics.get("totals", {}).get("edits", 0)
    commonest = _commonest(Counter(filter(None, phrases)))[:_PHRASES_SHOWN]
    return {
        "counts": [(phrase, round(n * edits / len(phrases))) for phrase, n in commonest],
        "sampled": len(phrases),
        "is_estimate": len(phrases) < edits,
    }


def _filters(dialogues: list[dict[str, Any]]) -> dict[str, list[str]]:
    """The values that each filter can take in this sample."""
    turns = [turn for dialogue in dialogues for turn in dialogue["turns"]]
    values = {
        key: {turn[key] for turn in turns if key in turn} for key in ("type", "status", "verdict")
    }
    return {key: sorted(found) for key, found in values.items() if found}
