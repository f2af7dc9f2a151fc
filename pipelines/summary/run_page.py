"""report.html: statistics, arranged for the template."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cgm_core.metrics import Counts, coverage, gate
from cgm_core.metrics.basics import ONE, percent
from cgm_core.metrics.outcomes import STATUSES
from pipelines.report.explaining import CAUSES
from pipelines.report.page import render
from pipelines.report.wording import CHARTED_METRICS, HEADLINE_METRICS
from pipelines.summary.days import days_of, differences
from pipelines.summary.llm_usage import told_of_llm
from pipelines.summary.merging import MOST_LABELS, OTHER_LABELS, Statistics, sampled
from pipelines.summary.metric_rows import MetricRow, metric_rows, overall, rejected_count

_PHRASES_SHOWN = 12


@dataclass
class Group:
    """The figures of some turns, by metric."""

    name: str
    counts: Counts
    model: dict[str, MetricRow] = field(default_factory=dict)
    unchanged: dict[str, MetricRow] = field(default_factory=dict)

    @property
    def labelled(self) -> int:
        return self.model["exact_match"].n

    @property
    def turns(self) -> int:
        """Of the speakers whose turns are rewritten. Every share on the page is of these."""
        return self.counts.get("turns", 0) - self.counts.get("other_roles", 0)

    @property
    def rewritten(self) -> float | None:
        return percent(self.counts.get("status.rewritten", 0), self.turns)

    @property
    def confidence(self) -> float | None:
        mean = self.model["mean_confidence"].value
        return None if mean is None else mean / 100


def render_run(statistics: Statistics, run: Mapping[str, Any]) -> str:
    """`run["runs"]` has each run.json by its folder, where the report is over several."""
    counts, groups = overall(statistics), _groups(statistics)
    [everything] = groups["all"]
    dialogues = sampled(statistics, "dialogues")
    curve = coverage.curve(
        statistics.get("coverage", {}), counts.get("right", 0), everything.labelled
    )
    domains = [group for group in groups["domain"] if group.turns]
    runs = run.get("runs", {})
    own_thresholds = set(map(_own_threshold, runs.values() or [run]))
    own_threshold = next(iter(own_thresholds)) if len(own_thresholds) == 1 else None
    roles = sorted(statistics.get("totals", {}).get("roles", {}), reverse=True)
    return render(
        "run.html",
        run=run,
        turn_noun=f"{' and '.join(roles) or 'user'} turn",
        days=days_of(statistics, list(runs)) if len(runs) > 1 else [],
        differences=differences(list(runs.values())) if len(runs) > 1 else {},
        llm=told_of_llm(statistics),
        counts=Counter(counts),
        totals=Counter(statistics.get("totals", {})),
        expected_incomplete=counts.get("kept.need", 0) / ONE,
        expected_sound=counts.get("confidence", 0) / ONE,
        headline_metrics=HEADLINE_METRICS,
        charted_metrics=CHARTED_METRICS,
        statuses=_statuses(counts),
        causes=CAUSES,
        shown_types={
            name: Counter(n) for name, n in sorted(statistics.get("shown_types", {}).items())
        },
        everything=everything,
        types=[group for group in groups["utterance_type"] if group.labelled],
        domains=sorted(domains, key=lambda g: (g.name == OTHER_LABELS, -g.turns)),
        other_labels=OTHER_LABELS,
        most_labels=MOST_LABELS,
        curve=curve,
        thresholds=curve and _thresholds(curve, own_threshold),
        thresholds_differ=len(own_thresholds) > 1,
        gate=[figure for figure in gate.figures(counts) if figure.n],
        reasons=_reasons(statistics),
        phrases=_phrases(statistics),
        rejected=_commonest(
            {r: row["records"] for r, row in statistics.get("rejected", {}).items()}
        ),
        rejected_count=rejected_count(statistics),
        rejected_records=sorted(sampled(statistics, "rejected_records")),
        dialogues=dialogues,
        sampled_statuses=_sampled_statuses(dialogues),
        filters=_filters(dialogues),
    )


def _groups(statistics: Statistics) -> dict[str, list[Group]]:
    groups: dict[str, dict[str, Group]] = defaultdict(dict)
    for row in metric_rows(statistics):
        counts = statistics.get(row.group_by, {}).get(row.group, {}).get("model", {})
        group = groups[row.group_by].setdefault(row.group, Group(row.group, counts))
        getattr(group, row.system)[row.metric] = row
    return defaultdict(list, {by: list(named.values()) for by, named in groups.items()})


def _statuses(counts: Counts) -> dict[str, int]:
    turns = {status: counts.get(f"status.{status}", 0) for status in STATUSES}
    turns["skipped"] -= counts.get("other_roles", 0)
    return {status: n for status, n in turns.items() if n}


def _own_threshold(run: Mapping[str, Any]) -> float | None:
    """The flag's, else the checkpoint's, which output format 1 does not record."""
    given = run.get("settings", {}).get("min_confidence")
    return (run.get("model") or {}).get("min_confidence") if given is None else given


def _thresholds(curve: coverage.Curve, own: float | None) -> list[tuple[coverage.Point, bool]]:
    """The rows of the table, in order, and whether each is the run's own."""
    rows = [(point, False) for point in curve.points[::2] if point.threshold != own]
    rows.append((curve.taken._replace(threshold=own), True))
    return sorted(rows, key=lambda row: (-row[0].kept, row[0].threshold or 0))


def _commonest(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def _reasons(statistics: Statistics) -> dict[str, list[tuple[str, Counter[str]]]]:
    """The causes of each status, commonest first, with their counts."""
    causes = [(name, Counter(n)) for name, n in statistics.get("reasons", {}).items()]
    return {
        status: sorted(
            ((name, n) for name, n in causes if n[status] and name != "role"),
            key=lambda pair: (-pair[1][status], pair[0]),
        )
        for status in STATUSES
    }


def _phrases(statistics: Statistics) -> dict[str, Any]:
    """The phrases that repeat most in the sample of edits, with counts scaled to the whole run."""
    phrases, edits = sampled(statistics, "phrases"), statistics.get("totals", {}).get("edits", 0)
    commonest = _commonest(Counter(filter(None, phrases)))[:_PHRASES_SHOWN]
    return {
        "counts": [(phrase, round(n * edits / len(phrases))) for phrase, n in commonest if n > 1],
        "sampled": len(phrases),
        "is_estimate": len(phrases) < edits,
    }


def _sampled_statuses(dialogues: list[dict[str, Any]]) -> Counter[str]:
    """Only the other speakers' turns have no `why`."""
    turns = (turn for dialogue in dialogues for turn in dialogue["turns"])
    return Counter(turn["status"] for turn in turns if "why" in turn)


def _filters(dialogues: list[dict[str, Any]]) -> dict[str, list[str]]:
    """The values that each filter can take in this sample."""
    turns = [turn for dialogue in dialogues for turn in dialogue["turns"]]
    values = {
        key: {turn[key] for turn in turns if key in turn} for key in ("type", "status", "verdict")
    }
    return {key: sorted(found) for key, found in values.items() if found}
