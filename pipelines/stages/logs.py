"""What a job is to read: the logs that are new, and the runs that they go on from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipelines.readers import ReadSettings
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.split import Split
from pipelines.run.earlier import UnreadFiles, open_earlier
from pipelines.run.fingerprints import InputFile, look_at
from pipelines.run.series import Series
from schemas.errors import InputError


@dataclass(frozen=True)
class Logs:
    splits: list[Split]
    earlier: Series | None = None
    passed_over: Sequence[dict[str, Any]] = ()

    @classmethod
    def find(
        cls, inputs: Sequence[str], reading: ReadSettings, after: Sequence[str] = ()
    ) -> "Logs":
        if not after:
            return cls(plan_reading(inputs, reading))
        earlier = open_earlier(after)
        for folder, run in zip(earlier.folders, earlier.runs, strict=True):
            # Its turns become history, and are compared with those that are read again.
            if run["settings"].get("redact", False) != reading.redact:
                raise InputError(f"this run and {folder.root} must both have --redact, or neither")
        # Where a file is a dialogue, two that are alike are two dialogues.
        unread = UnreadFiles(earlier, by_name_only=reading.dialogue_per_file)
        splits = plan_reading(inputs, reading, choose=unread, may_be_empty=True)
        return cls(splits, earlier, unread.passed_over)

    @cached_property
    def files(self) -> list[InputFile]:
        return look_at({split.path: split.file_size for split in self.splits})

    @property
    def is_redacted(self) -> bool:
        return any(split.settings.redact for split in self.splits)

    @property
    def earlier_paths(self) -> list[str]:
        return [folder.root for folder in self.earlier.folders] if self.earlier else []

    @property
    def _earlier_runs(self) -> Sequence[dict[str, Any]]:
        return self.earlier.runs if self.earlier else ()

    def check_sample(self, sample: float | None) -> None:
        """A file is passed over whole, so what a smaller sample left out of it would be lost."""
        passed_over = {file["fingerprint"]: file["path"] for file in self.passed_over}
        for path, run in zip(self.earlier_paths, self._earlier_runs, strict=True):
            share = run["settings"].get("sample") or 1
            read = passed_over.keys() & {file["fingerprint"] for file in run["inputs"]}
            if read and share < (sample or 1):
                raise InputError(
                    f"{path} took only --sample {share:g} of {passed_over[min(read)]}, and the "
                    "rest would be passed over: leave that run out of --after, or that file "
                    "out of --input"
                )

    def _formats(self) -> list[dict[str, Any]]:
        """What each file was recognised as, so that an export need not find that out again."""
        formats: dict[str, dict[str, Any]] = {}
        for split in self.splits:
            found = {
                "file_type": split.file_type,
                "shape": split.shape,
                "product": split.product.title,
                "column": split.settings.column,
            }
            if split.start == 0:
                formats.setdefault(str(found), found | {"paths": []})["paths"].append(split.path)
        return list(formats.values())

    def described(self) -> dict[str, Any]:
        """For `run.json`."""
        runs = zip(self.earlier_paths, self._earlier_runs, strict=True)
        return {
            "inputs": [file.described() for file in self.files],
            "formats": self._formats(),
            "after": [{"path": path, "id": run["id"]} for path, run in runs],
            "passed_over": list(self.passed_over),
        }
