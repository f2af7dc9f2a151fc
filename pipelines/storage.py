"""Files on any path that Beam's FileSystems opens. A file that can be seen is whole."""

import glob
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from apache_beam.io.filesystem import BeamIOError, CompressionTypes
from apache_beam.io.filesystems import FileSystems

from pipelines.paths import is_remote
from schemas.errors import InputError

_AS_IS = {"compression_type": CompressionTypes.UNCOMPRESSED}


def absolute(path: str) -> str:
    """A path that means the same in a worker's process, whatever its working folder."""
    return path if is_remote(path) else str(Path(path).expanduser().resolve())


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def exists(path: str) -> bool:
    with _explained("look for", path):
        return bool(FileSystems.exists(path))


def list_files(folder: str) -> list[str]:
    """The sorted names, relative to `folder`, of the files at any depth in it."""
    if is_remote(folder):
        return sorted(remote_contents(folder))
    with _explained("list", folder):
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        return sorted(path.relative_to(folder).as_posix() for path in files)


def remote_contents(folder: str) -> dict[str, int]:
    """The size of each file at any depth in a remote folder, by its relative name."""
    prefix = join(folder, "")
    with _explained("list", folder):
        found = _match(glob.escape(prefix) + "**")
    return {path.removeprefix(prefix): size for path, size in found.items()}


def remote_matches(pattern: str) -> dict[str, int]:
    """The size of the remote file of this very name, or else of each that the glob matches."""
    with _explained("list", pattern):
        store = FileSystems.get_filesystem(pattern)
        may_be_file = pattern.count("/") > 2 and not pattern.endswith("/")
        if may_be_file and store.exists(pattern):
            return {pattern: store.size(pattern)}
        return _match(pattern) if glob.has_magic(pattern) else {}


def _match(pattern: str) -> dict[str, int]:
    [found] = FileSystems.match([pattern])
    # Object stores imitate folders with empty objects whose names end in a slash.
    return {f.path: f.size_in_bytes for f in found.metadata_list if not f.path.endswith("/")}


def checksum(path: str) -> str:
    """The store's own checksum of a remote file, which costs no download."""
    with _explained("read", path):
        return str(FileSystems.checksum(path))


def delete(paths: Sequence[str]) -> None:
    if not paths:
        return
    with _explained("delete", paths[0]):
        if is_remote(paths[0]):
            FileSystems.delete(list(paths))
        else:
            # Beam would take each local path for a glob.
            for path in paths:
                Path(path).unlink(missing_ok=True)


def read_bytes(path: str) -> bytes:
    with _explained("read", path), FileSystems.open(path, **_AS_IS) as file:
        return bytes(file.read())


def write_bytes(path: str, data: bytes) -> None:
    """Two writers of one path, such as a bundle and its retry, cannot spoil each other's file."""
    folder, slash, name = path.rpartition("/")
    unfinished = f"{folder}{slash}_{name}.{uuid.uuid4().hex}"
    with _explained("write", path):
        with FileSystems.create(unfinished, **_AS_IS) as file:
            file.write(data)
            if not is_remote(path):
                # Or a power cut could keep the new name and lose the contents.
                file.flush()
                os.fsync(file.fileno())
        FileSystems.rename([unfinished], [path])


def read_json(path: str) -> Any:
    with _explained("read", path):
        return json.loads(read_bytes(path))


def write_json(path: str, value: Any) -> None:
    write_bytes(path, (json.dumps(value, indent=2) + "\n").encode())


def read_parquet(path: str, columns: Sequence[str] | None = None) -> pa.Table:
    with _explained("read", path):
        return pq.ParquetFile(pa.BufferReader(read_bytes(path))).read(columns, use_threads=False)


def write_parquet(path: str, table: pa.Table) -> None:
    buffer = pa.BufferOutputStream()
    # zstd finds the repeats by itself, and building dictionaries for small parts is slow.
    pq.write_table(table, buffer, compression="zstd", use_dictionary=False)
    write_bytes(path, buffer.getvalue().to_pybytes())


@contextmanager
def local_copy(folder: str) -> Iterator[Path]:
    """A remote folder, with its subfolders, on this machine's disk while the block lasts."""
    names = list_files(folder)
    if not names:
        raise InputError(f"{folder} holds no files")
    with tempfile.TemporaryDirectory(prefix="cgm-") as temporary:
        for name in names:
            source, copy = join(folder, name), Path(temporary, name)
            if not copy.resolve().is_relative_to(Path(temporary).resolve()):
                raise InputError(f"{source} has a name that leads out of its folder")
            copy.parent.mkdir(parents=True, exist_ok=True)
            with (
                _explained("fetch", source),
                FileSystems.open(source, **_AS_IS) as remote,
                copy.open("wb") as local,
            ):
                shutil.copyfileobj(remote, local)
        yield Path(temporary)


@contextmanager
def _explained(action: str, path: str) -> Iterator[None]:
    """Each file system's client raises errors of its own, with no common base."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause: Exception = error
        while isinstance(cause, BeamIOError) and cause.exception_details:
            cause = next(iter(cause.exception_details.values()))
        reason = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
        raise InputError(f"cannot {action} {path}: {' '.join(reason.split())}") from error
