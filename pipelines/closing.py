"""The last lines of `rewrite` and `ingest`."""

import sys

from pipelines.command import printable
from pipelines.run_folder import REJECTED, RunFolder


def print_closing(folder: RunFolder) -> None:
    manifest = folder.read_manifest()
    records = manifest["records"]
    if records["rejected"]:
        _warn(
            f"{records['rejected']:,} of {records['read']:,} records could not be read; "
            f"{folder.path(REJECTED)} has their lines and the reasons"
        )
    if duplicates := manifest["duplicate_turns"]:
        _warn(f"turns that repeat an index of their dialogue: {duplicates:,}; all were kept")
    if failed := manifest.get("statuses", {}).get("failed"):
        _warn(f"turns that broke the model: {failed:,}; each keeps its text, and `reason` says why")
    print(printable(f"Output: {folder.root}"))


def _warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)
