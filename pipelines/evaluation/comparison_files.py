"""A comparison as files."""

import pyarrow as pa

from pipelines import files
from pipelines.evaluation.comparison import Comparison
from pipelines.evaluation.comparison_page import render_comparison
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
        files.write_parquet(files.join(output, name), table)
    files.write_json(files.join(output, "comparison.json"), differences)
    page = render_comparison(comparison, settings.report_samples)
    files.write_bytes(files.join(output, "report.html"), page.encode())
