"""Several days' runs, read as one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pipelines import files
from pipelines.run.folder import EARLIER, REJECTED, REWRITES, RunFolder
from pipelines.run.stored import PartFile
from schemas import Rejected, Rewrite, arrow
from schemas.errors import InputError


@dataclass(frozen=True)
class Series:
    """Finished runs of `rewrite`, each behind those that it went on from. Reads are checked."""

    folders: tuple[RunFolder, ...]
    runs: tuple[dict[str, Any], ...]  # the run.json of each

    @property
    def description(self) -> dict[str, Any]:
        """The last run's run.json, with the inputs of them all. A file that grew is named once."""
        inputs = {file["path"]: file for run in self.runs for file in run["inputs"]}
        return self.runs[-1] | {"inputs": list(inputs.values())}

    def parts(self, table: str) -> list[PartFile]:
        return [part for folder in self.folders for part in folder.parts(table)]

    def rewrites(self) -> Iterator[list[Rewrite]]:
        """Whole dialogues, a part at a time. One that goes on waits in memory for its last run."""
        ends_in = {
            dialogue_id: number
            for number, folder in enumerate(self.folders[1:], 1)
            for part in folder.parts(EARLIER)
            for dialogue_id in part.read()["dialogue_id"].unique().to_pylist()
        }
        waiting: dict[str, list[Rewrite]] = {}
        for number, folder in enumerate(self.folders):
            for part in folder.parts(REWRITES):
                whole = []
                for turn in arrow.table_to_rewrites(part.read()):
                    if ends_in.get(turn.dialogue_id, 0) > number:
                        waiting.setdefault(turn.dialogue_id, []).append(turn)
                    else:
                        whole += [*waiting.pop(turn.dialogue_id, ()), turn]
                if whole:
                    yield whole

    def rejected(self) -> Iterator[Rejected]:
        for part in self.parts(REJECTED):
            yield from arrow.table_to_rejected(part.read())


def open_runs(paths: Sequence[str]) -> Series:
    """The runs in these folders as one, whichever order they are named in."""
    opened: dict[str, tuple[RunFolder, dict[str, Any]]] = {}
    for path in paths:
        folder = RunFolder(files.absolute(path))
        run = folder.read_run()
        if run["command"] != "rewrite":
            raise InputError(f"{folder.root} has no rewrites: it is the output of {run['command']}")
        folder.read_manifest()  # raises if the run is unfinished
        opened.setdefault(run["id"], (folder, run))
    ordered: dict[str, tuple[RunFolder, dict[str, Any]]] = {}
    for _, run in opened.values():
        # A run lists all that came before it, oldest first.
        ordered |= {
            each["id"]: opened[each["id"]] for each in [*run["after"], run] if each["id"] in opened
        }
    series = Series(*zip(*ordered.values(), strict=True))
    _check_apart(series)
    return series


def as_series(runs: Sequence[dict[str, Any]]) -> list[list[int]]:
    """Positions in `runs`: each that no other goes on from, behind those that it goes on from."""
    before = [{each["id"] for each in run["after"]} for run in runs]
    followed = set[str]().union(*before)
    return [
        [*(at for at, run in enumerate(runs) if run["id"] in before[last]), last]
        for last in range(len(runs))
        if runs[last]["id"] not in followed
    ]


def _check_apart(series: Series) -> None:
    readers: dict[tuple[str, str], RunFolder] = {}
    for folder, run in zip(series.folders, series.runs, strict=True):
        for file in run["inputs"]:
            first = readers.setdefault((file["path"], file["fingerprint"]), folder)
            if first != folder:
                raise InputError(
                    f"{first.root} and {folder.root} both read {file['path']}, "
                    "so as one run they would have its turns twice"
                )
