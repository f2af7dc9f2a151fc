"""The hash of a backbone's weights. Large files are not read again until they change."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants

from schemas.errors import CheckpointError

# Anything smaller is hashed in a moment.
LEAST_BYTES_REMEMBERED = 2**26
# File systems round their times, so a file this young could change and keep them.
LEAST_AGE_SECONDS = 2.0


def weight_files(folder: Path) -> list[Path]:
    if not (files := sorted(folder.glob("*.safetensors"))):
        raise CheckpointError(f"{folder} holds no safetensors weights")
    return files


def weight_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in weight_files(folder):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def has_weight_hash(folder: Path, sha256: str) -> bool:
    files = weight_files(folder)
    record = _record(files, sha256)
    # The cache may be closed to this user, or read-only. That costs only time.
    with suppress(OSError):
        if record.exists():
            return True
    is_worth_recording = _is_large_and_settled(files)
    if weight_hash(folder) != sha256:
        return False
    if is_worth_recording:
        with suppress(OSError):
            record.parent.mkdir(parents=True, exist_ok=True)
            record.touch()
    return True


def _record(files: Sequence[Path], sha256: str) -> Path:
    """An empty file, whose name says that these files, as they now are, have this hash.

    Every write moves a file's ctime, which a program cannot set back as it can the mtime.
    """
    identities = [
        (str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for path, stat in zip(files, map(Path.stat, files), strict=True)
    ]
    name = hashlib.sha256(ascii((identities, sha256)).encode()).hexdigest()
    return Path(constants.HF_ASSETS_CACHE, "cgm", "verified", name)


def _is_large_and_settled(files: Sequence[Path]) -> bool:
    stats = [path.stat() for path in files]
    age = time.time() - max(stat.st_ctime for stat in stats)
    size = sum(stat.st_size for stat in stats)
    return size >= LEAST_BYTES_REMEMBERED and age >= LEAST_AGE_SECONDS
