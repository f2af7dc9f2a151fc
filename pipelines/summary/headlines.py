"""The few lines that close a command."""

from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from cgm_core.metrics.outcomes import STATUSES
from pipelines.report.terminal import printable
from pipelines.report.wording import HEADLINE_METRICS, many, score
from pipelines.summary.llm_usage import told_of_llm
from pipelines.summary.merging import Statistics, sampled
from pipelines.summary.metric_rows import metric_rows, overall, rejected_count

_REWRITES_SHOWN = 4


def print_summary(statistics: Statistics) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for pieces in _rewrites(statistics)[:_REWRITES_SHOWN]:
        console.print(_line("  ", pieces, hidden="added"), style="dim", soft_wrap=True)
        console.print(_line("> ", pieces, hidden="removed"), end="\n\n", soft_wrap=True)
    console.print(_counts(statistics), soft_wrap=True)
    if sent := told_of_llm(statistics):
        console.print(printable(sent), soft_wrap=True)
    if overall(statistics).get("labelled"):
        console.print(_scores(statistics))


def _rewrites(statistics: Statistics) -> list[Any]:
    """The most confident rewrite of each sampled dialogue."""
    chosen = []
    for dialogue in sampled(statistics, "dialogues"):
        if turns := [turn for turn in dialogue["turns"] if turn["status"] == "rewritten"]:
            chosen.append(max(turns, key=lambda turn: turn.get("confidence", 0))["pieces"])
    return chosen


def _line(prefix: str, pieces: list[Any], hidden: str) -> Text:
    line = Text(prefix)
    for kind, text, *_ in pieces:
        if kind != hidden:
            line.append(printable(text), style="bold green" if kind == "added" else "")
    return line


def _counts(statistics: Statistics) -> str:
    counts = overall(statistics)
    dialogues = statistics.get("totals", {}).get("dialogues", 0)
    line = f"{many(counts.get('turns', 0), 'turn')} in {many(dialogues, 'dialogue')}"
    if statuses := [f"{n:,} {s}" for s in STATUSES if (n := counts.get(f"status.{s}"))]:
        line += ": " + ", ".join(statuses)
    if rejected := rejected_count(statistics):
        line += f"; {many(rejected, 'record')} rejected"
    return line + "."


def _scores(statistics: Statistics) -> Table:
    rows = metric_rows({"all": statistics["all"]})
    values = {(row.system, row.metric): row.value for row in rows}
    encoded = [row.metric for row in rows if row.signature and not row.metric.startswith("bleu")]
    table = Table(many(overall(statistics)["labelled"], "labelled turn"), box=None, pad_edge=False)
    table.add_column("model", justify="right")
    table.add_column("unchanged", justify="right")
    for metric in dict.fromkeys([*HEADLINE_METRICS, *encoded]):
        pair = (values[system, metric] for system in ("model", "unchanged"))
        table.add_row(metric, *map(score, pair))
    return table
