"""Opening a log, here or in any store that Beam's FileSystems knows."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pipelines.paths import is_remote
from pipelines.readers.limits import MAX_RECORD_BYTES
from pipelines.readers.split import Split
from schemas.errors import InputError

BYTE_ORDER_MARK = "\ufeff"
DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def is_compressed(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in DECOMPRESSORS


def extension(path: str) -> str:
    """`.csv` for `a.csv` and for `A.CSV.gz`."""
    name = PurePosixPath(path.lower())
    return (name.with_suffix("") if is_compressed(path) else name).suffix


@contextmanager
def open_bytes(path: str) -> Iterator[IO[bytes]]:
    """The file's content, decompressed. A fault in the file as a whole is an `InputError`."""
    decompress = DECOMPRESSORS.get(PurePosixPath(path).suffix.lower())
    try:
        with _open_stored(path) as stored:
            yield decompress(stored) if decompress else stored
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


@contextmanager
def open_text(split: Split, newline: str | None = None) -> Iterator[IO[str]]:
    """Bytes that do not decode arrive as surrogates, so that only their own record is rejected."""
    encoding = split.settings.encoding
    try:
        with open_bytes(split.path) as stream:
            yield io.TextIOWrapper(stream, encoding, "surrogateescape", newline)
    except UnicodeError:
        raise InputError(f"{split.path} is not {encoding}; name another with --encoding") from None


def bounded_lines(stream: IO[str]) -> Iterator[str]:
    """Lines, of which no more is held than shows that one is over the limit."""
    while line := stream.readline(MAX_RECORD_BYTES + 2):
        rest = line
        while len(rest) > MAX_RECORD_BYTES and not rest.endswith("\n"):
            rest = stream.readline(MAX_RECORD_BYTES + 2)
        # On any line, since files are joined with `cat`.
        yield line.removeprefix(BYTE_ORDER_MARK)


def _open_stored(path: str) -> IO[bytes]:
    if not is_remote(path):
        return Path(path).open("rb")
    # Importing Beam takes seconds, which a local file need not cost.
    from apache_beam.io.filesystem import CompressionTypes
    from apache_beam.io.filesystems import FileSystems

    # Beam's own decompression reads a truncated gzip without an error.
    return FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED)
