"""A run's output folder: where everything is, and whether a run may go on in it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pipelines import files
from pipelines.run.parts import PART_NAME, part_name
from schemas import Rejected, Rewrite, Turn, arrow
from schemas.errors import InputError
from schemas.versions import OUTPUT_FORMAT

RUN = "run.json"
INGEST = "ingest.json"
STATISTICS = "statistics.json"
MANIFEST = "manifest.json"
TURNS, REWRITES, REJECTED = "turns", "rewrites", "rejected"
RESULTS = ("metrics.parquet", "metrics.json", "report.html")
SUMMARY = (STATISTICS, *RESULTS)
OWN_FILES = (RUN, INGEST, MANIFEST, *SUMMARY)
TABLES = (TURNS, REWRITES, REJECTED)

_RUN_KEYS = {"format_version", "command", "settings", "inputs"}
_UNFINISHED = re.compile(r"_(.+)\.[0-9a-f]{32}")
_REMEDY = "give another --output, or --overwrite to replace what is there"


@dataclass(frozen=True)
class RunFolder:
    """A part has the same name in `turns` and in `rewrites`."""

    root: str

    def path(self, *names: str) -> str:
        return files.join(self.root, *names)

    def has(self, *names: str) -> bool:
        return files.exists(self.path(*names))

    def parts(self, table: str) -> list[str]:
        """The finished files of TURNS, REWRITES or REJECTED."""
        return [name for name in files.list_files(self.path(table)) if PART_NAME.fullmatch(name)]

    def read_turns(self, part: str) -> list[Turn]:
        return arrow.table_to_turns(files.read_parquet(self.path(TURNS, part)))

    def read_rewrites(self, part: str) -> list[Rewrite]:
        return arrow.table_to_rewrites(files.read_parquet(self.path(REWRITES, part)))

    def read_rejected(self, part: str) -> list[Rejected]:
        return arrow.table_to_rejected(files.read_parquet(self.path(REJECTED, part)))

    def read_run(self) -> dict[str, Any]:
        """`run.json`: `format_version`, `command`, `settings`, `model` and `inputs`."""
        if not self.has(RUN):
            raise InputError(f"{self.root} is not the output of a run: it has no {RUN}")
        run = files.read_json(self.path(RUN))
        version = run.get("format_version") if isinstance(run, dict) else None
        if version != OUTPUT_FORMAT:
            raise InputError(
                f"{self.path(RUN)} has output format {version}, "
                f"and this version reads format {OUTPUT_FORMAT}"
            )
        return dict(run)

    def read_manifest(self) -> dict[str, Any]:
        """`manifest.json`, which only a finished run has."""
        self.read_run()
        if not self.has(MANIFEST):
            raise InputError(f"the run in {self.root} is unfinished: repeat its command to resume")
        return dict(files.read_json(self.path(MANIFEST)))

    def begin(self, run: dict[str, Any], *, overwrite: bool = False) -> None:
        """Start `run` here, or make sure that it is the run that was started here before."""
        own = self._own_files()
        if {file["path"] for file in run["inputs"]} & {self.path(name) for name in own}:
            raise InputError(f"the input is part of the run in {self.root}: give another --output")
        finished = [name for name in own if not _is_unfinished(name)]
        if finished and not self.holds_a_run():
            raise InputError(
                f"{self.path(finished[0])} is not from a run, and a run would replace it: "
                "give another --output"
            )
        if overwrite:
            self._clear(own)
        elif finished:
            earlier = self._earlier_run()
            difference = next(_differences(earlier, run), None)
            if "refused" not in earlier:
                if difference:
                    raise InputError(f"{self.root} holds a run with {difference}; {_REMEDY}")
                return
            if difference:
                self._clear(own)
        files.write_json(self.path(RUN), run)
        # With a part, if only an empty one, the readers know an output that lies inside the input.
        if not self.has(TURNS, part_name(0, 0)):
            files.write_parquet(self.path(TURNS, part_name(0, 0)), arrow.turns_to_table([]))

    def mark_refused(self, reason: str) -> None:
        """A run that was refused before it had any result makes way for the mended command."""
        if not self.has(MANIFEST) and not self.parts(REWRITES):
            files.write_json(self.path(RUN), self.read_run() | {"refused": reason})

    def finish(self, manifest: dict[str, Any]) -> None:
        files.delete([self.path(name) for name in self._own_files() if _is_unfinished(name)])
        files.write_json(self.path(MANIFEST), manifest)

    def holds_a_run(self) -> bool:
        """Of any version. Other programs also write files called `run.json` or `metrics.json`."""
        if not self.has(RUN):
            return False
        try:
            run = json.loads(files.read_bytes(self.path(RUN)))
        except ValueError:
            return False
        return isinstance(run, dict) and run.keys() >= _RUN_KEYS

    def _earlier_run(self) -> dict[str, Any]:
        try:
            return self.read_run()
        except InputError as error:
            raise InputError(f"{error}; {_REMEDY}") from error

    def _own_files(self) -> list[str]:
        own = []
        for name in files.list_files(self.root):
            table, _, file = name.rpartition("/")
            finished = match[1] if (match := _UNFINISHED.fullmatch(file)) else file
            if not table and finished in OWN_FILES:
                own.append(name)
            elif table in TABLES:
                if PART_NAME.fullmatch(finished):
                    own.append(name)
                elif file.endswith(".parquet"):
                    raise InputError(
                        f"{self.path(name)} is not a run's file, and would be mixed with the "
                        "output: move it, or give another --output"
                    )
        return own

    def _clear(self, own: list[str]) -> None:
        """In an order that leaves a run that can be resumed, if this is cut short."""
        rest = [name for name in own if name not in (MANIFEST, INGEST, RUN)]
        for names in [MANIFEST], [INGEST], rest, [RUN]:
            files.delete([self.path(name) for name in set(names).intersection(own)])


def _is_unfinished(name: str) -> bool:
    return name.rpartition("/")[2].startswith("_")


# What a run that is older than a setting did.
_BEFORE_THE_SETTING = {"policy": "full"}


def _differences(earlier: dict[str, Any], run: dict[str, Any]) -> Iterator[str]:
    if earlier.get("command") != run["command"]:
        yield f"another command ({earlier.get('command')})"
    for name, value in run["settings"].items():
        if (was := (_BEFORE_THE_SETTING | earlier["settings"]).get(name)) != value:
            yield f"other settings ({name} was {was}, and is now {value})"
    if run["model"] and earlier["model"]["fingerprint"] != run["model"]["fingerprint"]:
        yield f"another model ({earlier['model']['name']}, as it was then)"
    before, now = ({file["path"]: file for file in each["inputs"]} for each in (earlier, run))
    for path in sorted(before.keys() | now.keys()):
        if before.get(path) != now.get(path):
            change = "is new" if path not in before else "has changed" if path in now else "is gone"
            yield f"other inputs ({path} {change})"
