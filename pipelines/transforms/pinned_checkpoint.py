"""The checkpoint of a job: checked by the launcher, and loaded once by each worker process."""

import functools
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import cgm_core
from cgm_core.checkpoint import contents
from pipelines import files
from schemas.errors import CheckpointError
from schemas.settings import RewriteSettings

if TYPE_CHECKING:
    from cgm_core.rewriting.rewriter import Rewriter

_LOADING = threading.Lock()
_SHIPPED = "the shipped checkpoint"
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PinnedCheckpoint:
    """`name` is a path, a hub id, or that of a checkpoint in the worker's own package."""

    name: str | None
    fingerprint: str
    min_confidence: float | None = field(default=None, compare=False)  # under the job's policy
    has_editor: bool = field(default=False, compare=False)

    @classmethod
    def check(cls, name: str | None, settings: RewriteSettings) -> "PinnedCheckpoint":
        """Refuse a checkpoint that is missing, damaged or untaught, without waiting for torch."""
        if name and not contents.is_shipped(name) and Path(name).expanduser().is_dir():
            name = files.absolute(name)
        with _on_disk(name) as path:
            config = contents.read_config(path)
            least = config.calibration_of(settings.policy).min_confidence
            if settings.effort == "fast" and not config.has_editor:
                _logger.warning("%s has no editor, so --effort fast is no faster", name or _SHIPPED)
            return cls(name, contents.fingerprint(path), least, config.has_editor)

    @property
    def local_paths(self) -> list[str]:
        return [self.name] if self.name and Path(self.name).is_absolute() else []

    def described(self) -> dict[str, object]:
        """For `run.json`. The report gives the threshold, which no row holds."""
        named: dict[str, object] = {"name": self.name or "default", "fingerprint": self.fingerprint}
        return named | {"min_confidence": self.min_confidence}

    def load(self, settings: RewriteSettings) -> "Rewriter":
        with _LOADING:
            return _load(self, settings)


# Beam's own sharing ends with the pipeline, and on Dask with the task.
@functools.lru_cache(maxsize=1)
def _load(model: PinnedCheckpoint, settings: RewriteSettings) -> "Rewriter":
    name = model.name or _SHIPPED
    with _on_disk(model.name) as path:
        if contents.fingerprint(path) != model.fingerprint:
            raise CheckpointError(f"{name} is not the same on this worker as when the job began")
        _logger.info("loading %s", name)
        rewriter: Rewriter = cgm_core.Rewriter.load(path, check_llm=False, **dict(settings))
        return rewriter


@contextmanager
def _on_disk(name: str | None) -> Iterator[Path]:
    if name is None or not files.is_remote(name):
        yield contents.locate(name)
        return
    with files.local_copy(name) as copy:
        try:
            yield copy
        except CheckpointError as error:
            raise CheckpointError(str(error).replace(str(copy), name.rstrip("/"))) from error
