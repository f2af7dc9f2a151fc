"""A comparison as files, and as a few lines in the terminal."""

import pyarrow as pa
from rich.console import Console
from rich.table import Table

from pipelines import storage
from pipelines.evaluation.comparison import Comparison
from pipelines.report.comparison import render_comparison
from pipelines.report.wording import HEADLINE_METRICS, many, score, signed
from pipelines.summary import SummarySettings

COMPARISON_FILES = ("report.html", "comparison.parquet", "comparison.json", "disagreements.parquet")

_DIFFERENCES = pa.schema(
    dict.fromkeys(("system", "baseline", "metric"), pa.string())
    | dict.fromkeys(("value", "baseline_value", "difference", "low", "high"), pa.float64())
    | {"n": pa.int64()}
)
_DISAGREEMENTS = pa.schema(
    {"dialogue_id": pa.string(), "turn_index": pa.int64()}
    | dict.fromkeys(("text", "reference", "system", "rewrite", "status"), pa.string())
    | {"confidence": pa.float64()}
)


def write_comparison(comparison: Comparison, output: str, settings: SummarySettings) -> None:
    differences = [
        {"system": name, "baseline": comparison.names[0], **difference._asdict()}
        for name, by_metric in comparison.differences.items()
        for difference in by_metric
    ]
    disagreements = [
        {
            field: name if field == "system" else getattr(turn, field)
            for field in _DISAGREEMENTS.names
        }
        for versions in comparison.disagreements
        for name, turn in zip(comparison.names, versions, strict=True)
    ]
    tables = {
        "comparison.parquet": pa.Table.from_pylist(differences, _DIFFERENCES),
        "disagreements.parquet": pa.Table.from_pylist(disagreements, _DISAGREEMENTS),
    }
    for name, table in tables.items():
        storage.write_parquet(storage.join(output, name), table)
    storage.write_json(storage.join(output, "comparison.json"), differences)
    page = render_comparison(comparison, settings.report_samples)
    storage.write_bytes(storage.join(output, "report.html"), page.encode())


def print_comparison(comparison: Comparison) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for name, differences in comparison.differences.items():
        table = Table("", box=None, pad_edge=False)
        for heading in (comparison.names[0], name, "difference", "95% interval"):
            table.add_column(heading, justify="right")
        for row in differences:
            if row.metric in HEADLINE_METRICS:
                interval = f"{signed(row.low)} to {signed(row.high)}" if row.low is not None else ""
                scores = score(row.baseline_value), score(row.value)
                table.add_row(row.metric, *scores, signed(row.difference), interval)
        console.print(table, "")
    line = (
        f"They disagree on {len(comparison.disagreements):,} of {many(comparison.shared, 'turn')}"
    )
    if comparison.left_out:
        line += f"; {comparison.left_out:,} more, not in every input, are left out"
    console.print(line + ".", soft_wrap=True)
