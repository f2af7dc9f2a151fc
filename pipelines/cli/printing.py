"""What the commands print when their work is done."""

import sys

from rich.console import Console
from rich.table import Table

from pipelines.evaluation.comparison import Comparison
from pipelines.readers.reading import worded
from pipelines.report.terminal import printable
from pipelines.report.wording import HEADLINE_METRICS, many, score, signed
from pipelines.run.folder import REJECTED, RunFolder


def print_outcome(folder: RunFolder) -> None:
    manifest = folder.read_manifest()
    records = manifest["records"]
    for warning in worded(manifest.get("warnings", {})):
        _warn(warning)
    if records["rejected"]:
        _warn(
            f"{records['rejected']:,} of {records['read']:,} records could not be read; "
            f"{folder.path(REJECTED)} has their lines and the reasons"
        )
    if duplicates := manifest["duplicate_turns"]:
        _warn(f"turns that repeat an index of their dialogue: {duplicates:,}; all were kept")
    if failed := manifest.get("statuses", {}).get("failed"):
        _warn(f"turns that broke the model: {failed:,}; each keeps its text, and `reason` says why")
    if late := manifest.get("late_dialogues"):
        _warn(f"dialogues whose new turns belong before an earlier run's: {late:,}; they follow it")
    if (run := folder.read_run())["after"]:
        print(
            f"Went on from {many(len(run['after']), 'run')}, "
            f"in {many(manifest['continued_dialogues'], 'dialogue')}. Passed over "
            f"{many(len(run['passed_over']), 'file')} and "
            f"{many(manifest['repeated_turns'], 'repeated turn')}."
        )
    elif repeated := manifest.get("repeated_turns"):
        print(f"Left out {many(repeated, 'turn')} that other records repeat or replace.")
    if empty := manifest.get("empty_records"):
        print(f"{many(empty, 'record')} had no messages.")
    if unsampled := manifest.get("unsampled_turns"):
        print(f"--sample left out {many(unsampled, 'turn')}.")
    print(printable(f"Output: {folder.root}"))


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


def _warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)
