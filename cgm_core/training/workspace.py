"""A checkpoint's folder while it is trained. An earlier checkpoint stays whole until the end."""

import json
import shutil
from pathlib import Path
from typing import Any

from cgm_core.checkpoint.contents import CONFIG_FILE
from schemas.errors import InputError

RECORD_FILE = "training.json"


class TrainingFolder:
    """`record` is all that decides the weights: only a run with the same one may resume."""

    def __init__(self, root: Path, record: dict[str, Any]) -> None:
        self._root, self._record = root, json.dumps(record, indent=2) + "\n"
        self.states = root / "_training"

    def has_work(self, overwrite: bool) -> bool:
        """False if this very run is finished. Another run's results are an error."""
        if overwrite or self._is_ours(self.states):
            return True
        finished = (self._root / CONFIG_FILE).exists()
        if finished and self._is_ours(self._root):
            return False
        if finished or any(self.states.glob("*.safetensors")):
            raise InputError(
                f"{self._root} holds a checkpoint of other data or settings: "
                "choose another --output, or replace it with --overwrite"
            )
        return True

    def begin(self) -> None:
        if self._is_ours(self.states):
            return
        try:
            shutil.rmtree(self.states, ignore_errors=True)
            self.states.mkdir(parents=True)
            (self.states / RECORD_FILE).write_text(self._record)
        except OSError as error:
            raise InputError(f"cannot write to {self._root}: {error.strerror}") from error

    def replace_checkpoint(self) -> None:
        (self._root / CONFIG_FILE).unlink(missing_ok=True)
        (self._root / RECORD_FILE).write_text(self._record)

    def finish(self) -> None:
        shutil.rmtree(self.states)

    def _is_ours(self, folder: Path) -> bool:
        path = folder / RECORD_FILE
        return path.exists() and path.read_text() == self._record
