"""The summary's three files."""

from collections.abc import Mapping
from typing import Any

from pipelines.summary.merging import Statistics, without_text
from pipelines.summary.rows import metric_rows
from pipelines.summary.settings import SummarySettings


def write_summary(
    statistics: Statistics, output: str, run: Mapping[str, Any], settings: SummarySettings
) -> None:
    """Write metrics.parquet, metrics.json and report.html. `run` is what run.json holds."""
    # These bring in Beam and Jinja, which `--help` should not wait for.
    import pyarrow as pa

    from pipelines import storage
    from pipelines.report.run import render_run

    rows = [row._asdict() for row in metric_rows(statistics)]
    labels = dict.fromkeys(("system", "group_by", "group", "metric"), pa.string())
    schema = pa.schema(labels | {"value": pa.float64(), "n": pa.int64(), "signature": pa.string()})
    storage.write_parquet(
        storage.join(output, "metrics.parquet"), pa.Table.from_pylist(rows, schema)
    )
    storage.write_json(storage.join(output, "metrics.json"), rows)

    page = render_run(statistics if settings.report_samples else without_text(statistics), run)
    storage.write_bytes(storage.join(output, "report.html"), page.encode(errors="backslashreplace"))
