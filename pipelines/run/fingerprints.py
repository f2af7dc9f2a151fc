"""Fingerprints of the input files, by which a resumed run knows that they are the same."""

import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from pipelines import files
from schemas.errors import InputError

# Local files are hashed while that takes the launcher no more than a second or two.
_HASHED_BYTES = 2**30


def describe_inputs(sizes: Mapping[str, int]) -> list[dict[str, Any]]:
    fingerprint = partial(_fingerprint, by_content=sum(sizes.values()) <= _HASHED_BYTES)
    with ThreadPoolExecutor(16) as threads:
        return [
            {"path": path, "bytes": sizes[path], "fingerprint": found}
            for path, found in zip(sizes, threads.map(fingerprint, sizes), strict=True)
        ]


def _fingerprint(path: str, by_content: bool) -> str:
    if files.is_remote(path):
        return "checksum:" + files.checksum(path)
    try:
        if not by_content:
            return f"modified:{Path(path).stat().st_mtime_ns}"
        with Path(path).open("rb") as file:
            return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
