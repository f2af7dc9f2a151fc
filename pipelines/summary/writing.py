"""The summary's three files."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from pipelines import files
from pipelines.summary.merging import Statistics, without_text
from pipelines.summary.metric_rows import metric_rows
from pipelines.summary.run_page import render_run
from pipelines.summary.settings import SummarySettings


def write_summary(
    statistics: Statistics, output: str, run: Mapping[str, Any], settings: SummarySettings
) -> None:
    """Write metrics.parquet, metrics.json and report.html. `run` is what run.json holds."""
    rows = [row._asdict() for row in metric_rows(statistics)]
    labels = dict.fromkeys(("system", "group_by", "group", "metric"), pa.string())
    schema = pa.schema(labels | {"value": pa.float64(), "n": pa.int64(), "signature": pa.string()})
    files.write_parquet(files.join(output, "metrics.parquet"), pa.Table.from_pylist(rows, schema))
    files.write_json(files.join(output, "metrics.json"), rows)

    page = render_run(statistics if settings.report_samples else without_text(statistics), run)
    files.write_bytes(files.join(output, "report.html"), page.encode(errors="backslashreplace"))
