"""The runs that a run goes on from: finding them, and the files that they have read."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pipelines import files
from pipelines.run.fingerprints import fingerprint_like
from pipelines.run.folder import RUN, RunFolder
from pipelines.run.series import Series, open_runs

_BLOCK_BYTES = 2**20
_logger = logging.getLogger(__name__)


def open_earlier(paths: Sequence[str]) -> Series:
    """The named runs, and those that they went on from in their turn."""
    named = open_runs(paths)
    namers = {
        each["id"]: (each, folder)
        for folder, run in zip(named.folders, named.runs, strict=True)
        for each in run["after"]
    }
    for run in named.runs:
        namers.pop(run["id"], None)
    with ThreadPoolExecutor(16) as threads:
        found = list(threads.map(lambda pair: _find(*pair), namers.values()))
    # The named ones first: each lists its own in order.
    return open_runs([*paths, *filter(None, found)]) if any(found) else named


def _find(described: dict[str, str], namer: RunFolder) -> str | None:
    """Where it was, or beside the run that names it, if they were moved together."""
    beside = files.join(namer.root.rpartition("/")[0], described["path"].rpartition("/")[2])
    for path in dict.fromkeys([beside, described["path"]]):
        folder = RunFolder(path)
        if folder.has(RUN) and folder.read_run()["id"] == described["id"]:
            return path
    # Old runs get deleted, and that must not end the series.
    _logger.warning(
        "%s went on from %s, which is gone or was replaced, so its turns are no longer history; "
        "if it was moved, name it with --after too",
        namer.root,
        described["path"],
    )
    return None


class UnreadFiles:
    """Chooses the files that no earlier run has read, and remembers the others."""

    def __init__(self, earlier: Series, *, by_name_only: bool) -> None:
        self.passed_over: list[dict[str, Any]] = []
        self._by_name_only = by_name_only
        self._read: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
        for run in earlier.runs:
            for file in [*run["inputs"], *run["passed_over"]]:
                self._read[file["bytes"]].append(file)
        hashed = (file for same in self._read.values() for file in same)
        self._hashed = [file for file in hashed if file["fingerprint"].startswith("sha256:")]

    def __call__(self, sizes: dict[str, int]) -> dict[str, int]:
        with ThreadPoolExecutor(16) as threads:
            self.passed_over = list(filter(None, threads.map(self._if_read, sizes, sizes.values())))
        read = {file["path"] for file in self.passed_over}
        return {path: size for path, size in sizes.items() if path not in read}

    def _if_read(self, path: str, size: int) -> dict[str, Any] | None:
        """Under any name, since rotation renames a log; but a time alone does not tell a file."""
        known = {
            file["fingerprint"]
            for file in self._read.get(size, ())
            if file["path"] == path
            or not (self._by_name_only or file["fingerprint"].startswith("modified:"))
        }
        for kind in {fingerprint.partition(":")[0] for fingerprint in known}:
            if (fingerprint := fingerprint_like(kind, path)) in known:
                return {"path": path, "bytes": size, "fingerprint": fingerprint}
        if self._was_compressed_since(path):
            return {"path": path, "bytes": size, "fingerprint": fingerprint_like("sha256", path)}
        return None

    def _was_compressed_since(self, path: str) -> bool:
        """Rotation compresses yesterday's log. No more is unpacked than the largest log had."""
        if not files.is_compressed(path) or files.is_remote(path):
            return False
        name = path.rpartition(".")[0]
        known = [file for file in self._hashed if file["path"] == name or not self._by_name_only]
        digest, room = hashlib.sha256(), max((file["bytes"] for file in known), default=-1)
        with files.open_bytes(path) as stream:
            while room >= 0 and (block := stream.read(_BLOCK_BYTES)):
                digest.update(block)
                room -= len(block)
        return any(file["fingerprint"] == f"sha256:{digest.hexdigest()}" for file in known)
