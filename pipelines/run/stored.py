"""A file of one of a run's tables, and how it is known to be as the run wrote it.

Ingest's files have their rows and SHA-256 in `ingest.json`. A part of `rewrites` must be checkable
as soon as it exists, so it is sealed: its own footer has its checksum.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines import files
from schemas.errors import DamagedPart

_SEAL_KEY = "cgm.sha256"
_BLANK = b"0" * 64


@dataclass(frozen=True, order=True)
class PartFile:
    """What was not recorded is None, and is not checked. Format 1 recorded only rows."""

    root: str
    table: str
    name: str
    rows: int | None = None
    sha256: str | None = None
    sealed_by: str | None = None  # the run's id, so that another run's part does not pass

    @property
    def key(self) -> str:
        return f"{self.table}/{self.name}"

    @property
    def path(self) -> str:
        return files.join(self.root, self.key)

    def write(self, table: pa.Table) -> dict[str, dict[str, Any]]:
        """Gives the file's entry for `ingest.json`."""
        data = files.as_parquet(table, {_SEAL_KEY: _BLANK.decode()} if self.sealed_by else None)
        if self.sealed_by:
            before, _, after = data.rpartition(_BLANK)
            data = before + self._seal(before, after) + after
        files.write_bytes(self.path, data)
        return {self.key: {"rows": table.num_rows, "sha256": hashlib.sha256(data).hexdigest()}}

    def read(self) -> pa.Table:
        data = files.read_bytes(self.path)
        if self.sha256 and hashlib.sha256(data).hexdigest() != self.sha256:
            raise self.fault("is damaged: its checksum is not the recorded one")
        try:
            file = pq.ParquetFile(pa.BufferReader(data))
            if self.sealed_by and not self._is_sealed(data, file.metadata.metadata or {}):
                raise self.fault("is damaged: its checksum is not the recorded one")
            table = file.read(use_threads=False)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise self.fault("is damaged: it does not read as Parquet") from error
        if self.rows not in (None, table.num_rows):
            raise self.fault(f"is damaged: it has {table.num_rows} of its {self.rows} rows")
        return table

    def fault(self, what: str) -> DamagedPart:
        return DamagedPart(
            f"{self.path} {what}; to redo it, repeat that run's command without --overwrite"
        )

    def _is_sealed(self, data: bytes, footer: dict[bytes, bytes]) -> bool:
        seal = footer.get(_SEAL_KEY.encode()) or _BLANK
        before, _, after = data.rpartition(seal)
        return seal == self._seal(before, after)

    def _seal(self, before: bytes, after: bytes) -> bytes:
        """Of every byte but the seal's own."""
        digest = hashlib.sha256(f"{self.sealed_by}/{self.key}".encode())
        digest.update(before)
        digest.update(after)
        return digest.hexdigest().encode()
