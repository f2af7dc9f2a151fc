"""Fingerprints of the input files, by which a run knows that they are still the same."""

import hashlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pipelines import files
from schemas.errors import InputError

# Local files are hashed while that takes the launcher no more than a second or two.
_HASHED_BYTES = 2**30


@dataclass(frozen=True)
class InputFile:
    """A file as it was when the command began."""

    path: str
    size: int
    stamp: str  # costs no reading
    fingerprint: str

    def described(self) -> dict[str, Any]:
        return {"path": self.path, "bytes": self.size, "fingerprint": self.fingerprint}

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around a read. A log that is rotated meanwhile may read short without an error."""
        self._check()
        try:
            yield
        except InputError:
            self._check()
            raise
        self._check()

    def _check(self) -> None:
        if files.size(self.path) == self.size and (
            _stamp(self.path) == self.stamp
            or (self.fingerprint.startswith("sha256:") and _hash(self.path) == self.fingerprint)
        ):
            return
        raise InputError(
            f"{self.path} changed after the run began: "
            "repeat the command once nothing writes to it, or on a copy"
        )


def look_at(sizes: Mapping[str, int]) -> list[InputFile]:
    look = partial(_look_at, by_content=sum(sizes.values()) <= _HASHED_BYTES)
    with ThreadPoolExecutor(16) as threads:
        return list(threads.map(look, sizes, sizes.values()))


def _look_at(path: str, size: int, by_content: bool) -> InputFile:
    stamp = _stamp(path)
    is_hashed = by_content and not files.is_remote(path)
    return InputFile(path, size, stamp, _hash(path) if is_hashed else stamp)


def fingerprint_like(kind: str, path: str) -> str:
    """To compare with a recorded one, whose kind depended on the size of that run's input."""
    return _hash(path) if kind == "sha256" and not files.is_remote(path) else _stamp(path)


def _stamp(path: str) -> str:
    if files.is_remote(path):
        return "checksum:" + files.checksum(path)
    with files.explained("read", path):
        return f"modified:{Path(path).stat().st_mtime_ns}"


def _hash(path: str) -> str:
    with files.explained("read", path), Path(path).open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
