"""The one way to open, list, write and delete files, here or in any store that Beam knows.

A file that can be seen is whole.
"""

import bz2
import glob
import gzip
import io
import json
import lzma
import os
import re
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from schemas.errors import InputError

_SCHEME = re.compile(r"[a-zA-Z][-a-zA-Z0-9+.]*://")
# Beam's own decompression reads a truncated gzip without an error.
_AS_IS = {"compression_type": "uncompressed"}
_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stored: io.BufferedReader(pa.CompressedInputStream(stored, "zstd")),
}
_BLOCK_BYTES = 16 * 2**20


def is_remote(path: str) -> bool:
    return bool(_SCHEME.match(path))


def is_compressed(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _DECOMPRESSORS


def extension(path: str) -> str:
    """`.csv` for `a.csv` and for `A.CSV.gz`."""
    name = PurePosixPath(path.lower())
    return (name.with_suffix("") if is_compressed(path) else name).suffix


def absolute(path: str) -> str:
    """A path that means the same in a worker's process, whatever its working folder.

    Its steps are parted by `/` on Windows too, as in a bucket.
    """
    return path if is_remote(path) else Path(path).expanduser().resolve().as_posix()


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def exists(path: str) -> bool:
    with explained("look for", path):
        return bool(_stores().exists(path))


def list_files(folder: str) -> list[str]:
    """The sorted names, relative to `folder`, of the files at any depth in it."""
    if is_remote(folder):
        return sorted(remote_contents(folder))
    with explained("list", folder):
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        return sorted(path.relative_to(folder).as_posix() for path in files)


def remote_contents(folder: str) -> dict[str, int]:
    """The size of each file at any depth in a remote folder, by its relative name."""
    prefix = join(folder, "")
    with explained("list", folder):
        found = _match(glob.escape(prefix) + "**")
    return {path.removeprefix(prefix): size for path, size in found.items()}


def remote_matches(pattern: str) -> dict[str, int]:
    """The size of the remote file of this very name, or else of each that the glob matches."""
    with explained("list", pattern):
        store = _stores().get_filesystem(pattern)
        may_be_file = pattern.count("/") > 2 and not pattern.endswith("/")
        if may_be_file and store.exists(pattern):
            return {pattern: store.size(pattern)}
        return _match(pattern) if glob.has_magic(pattern) else {}


def _match(pattern: str) -> dict[str, int]:
    [found] = _stores().match([pattern])
    # Object stores imitate folders with empty objects whose names end in a slash.
    return {f.path: f.size_in_bytes for f in found.metadata_list if not f.path.endswith("/")}


def size(path: str) -> int:
    with explained("read", path):
        if is_remote(path):
            return int(_stores().get_filesystem(path).size(path))
        return Path(path).stat().st_size


def checksum(path: str) -> str:
    """The store's own checksum of a remote file, which costs no download."""
    with explained("read", path):
        return str(_stores().checksum(path))


def delete(paths: Sequence[str]) -> None:
    if not paths:
        return
    with explained("delete", paths[0]):
        if paths[0].startswith("gs://"):
            # Beam's own delete takes each path for a glob, and spends several requests on it.
            for path, status in _stores().get_filesystem(paths[0])._gcsIO().delete_batch(paths):
                if status:
                    raise InputError(f"cannot delete {path}: the store answered {status}")
        elif is_remote(paths[0]):
            _stores().delete(list(paths))
        else:
            # Beam would take each local path for a glob.
            for path in paths:
                Path(path).unlink(missing_ok=True)


@contextmanager
def open_bytes(path: str, block_bytes: int = _BLOCK_BYTES) -> Iterator[IO[bytes]]:
    """The file's content, decompressed. A fault in the file as a whole is an `InputError`.

    A remote file is fetched `block_bytes` at a time.
    """
    decompress = _DECOMPRESSORS.get(PurePosixPath(path).suffix.lower())
    try:
        with (
            _open_remote(path, block_bytes) if is_remote(path) else Path(path).open("rb") as stored
        ):
            yield decompress(stored) if decompress else stored
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def _open_remote(path: str, block_bytes: int) -> IO[bytes]:
    """`FileSystems.open` takes no block size, and its GCS reader finds lines a byte at a time."""
    stored = _stores().open(path, **_AS_IS)
    if isinstance(stored, io.BufferedReader):
        stored = stored.detach()
    elif hasattr(stored, "_chunk_size"):
        stored._chunk_size = block_bytes
    return io.BufferedReader(stored, block_bytes)


def read_bytes(path: str) -> bytes:
    with explained("read", path), _stores().open(path, **_AS_IS) as file:
        return bytes(file.read())


@contextmanager
def create(path: str) -> Iterator[IO[bytes]]:
    """Two writers of one path, such as a bundle and its retry, cannot spoil each other's file."""
    path = absolute(path)
    folder, _, name = path.rpartition("/")
    unfinished = f"{folder}/_{name}.{uuid.uuid4().hex}"
    with explained("write", path):
        try:
            with _stores().create(unfinished, **_AS_IS) as file:
                yield file
                if not is_remote(path):
                    # Or a power cut could keep the new name and lose the contents.
                    file.flush()
                    os.fsync(file.fileno())
        except BaseException:
            with suppress(InputError):
                delete([unfinished])
            raise
        if is_remote(path):
            _stores().rename([unfinished], [path])
        else:
            # Not Beam's rename, which on Windows refuses a name that is taken.
            Path(unfinished).replace(path)


def write_bytes(path: str, data: bytes) -> None:
    with create(path) as file:
        file.write(data)


def read_json(path: str) -> Any:
    with explained("read", path):
        return json.loads(read_bytes(path))


def write_json(path: str, value: Any) -> None:
    write_bytes(path, (json.dumps(value, indent=2) + "\n").encode())


def write_parquet(path: str, table: pa.Table) -> None:
    write_bytes(path, as_parquet(table))


def as_parquet(table: pa.Table, footer: dict[str, str] | None = None) -> bytes:
    buffer = pa.BufferOutputStream()
    # zstd finds the repeats by itself, and building dictionaries for small parts is slow.
    with pq.ParquetWriter(buffer, table.schema, compression="zstd", use_dictionary=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(footer or {})
    return bytes(buffer.getvalue().to_pybytes())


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
                explained("fetch", source),
                _stores().open(source, **_AS_IS) as remote,
                copy.open("wb") as local,
            ):
                shutil.copyfileobj(remote, local)
        yield Path(temporary)


def _stores() -> Any:
    """Importing Beam takes seconds, which reading a local log need not cost."""
    from apache_beam.io.filesystems import FileSystems

    return FileSystems


@contextmanager
def explained(action: str, path: str) -> Iterator[None]:
    """Each file system's client raises errors of its own, with no common base."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause: Exception = error
        # Beam gathers the faults of a call on several paths.
        while details := getattr(cause, "exception_details", None):
            cause = next(iter(details.values()))
        reason = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
        raise InputError(f"cannot {action} {path}: {' '.join(reason.split())}") from error
