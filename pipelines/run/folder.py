"""A run's output folder: where everything is, and reading it whole."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from pipelines import files
from pipelines.run.counts import SavedCounts, SavedManifest
from pipelines.run.parts import FIRST_PART, PART_NAME
from pipelines.run.stored import PartFile
from schemas import Rejected, Rewrite, arrow
from schemas.errors import DamagedPart, InputError

# Raising it needs a migration from every earlier value.
OUTPUT_FORMAT = 3

RUN = "run.json"
INGEST = "ingest.json"
STATISTICS = "statistics.json"
MANIFEST = "manifest.json"
TURNS, REWRITES, REJECTED = "turns", "rewrites", "rejected"
EARLIER, LINKS = "earlier", "links"  # for dialogues that go on from one run to the next
REPEATS = "repeats"
LLM = "llm"
RESULTS = ("metrics.parquet", "metrics.json", "report.html")
SUMMARY = (STATISTICS, *RESULTS)
OWN_FILES = (RUN, INGEST, MANIFEST, *SUMMARY)
TABLES = (TURNS, REWRITES, REJECTED, EARLIER, LINKS, REPEATS)

_RUN_KEYS = {"format_version", "command", "settings", "inputs"}


@dataclass(frozen=True)
class RunFolder:
    """A part has the same name in `turns` and in `rewrites`."""

    root: str

    def path(self, *names: str) -> str:
        return files.join(self.root, *names)

    def has(self, *names: str) -> bool:
        return files.exists(self.path(*names))

    def names(self, table: str) -> list[str]:
        """The files that a table has now, whatever it should have."""
        return [name for name in files.list_files(self.path(table)) if PART_NAME.fullmatch(name)]

    def parts(self, table: str) -> list[PartFile]:
        """The files of one of TABLES. A finished run must have all that it wrote, and no other."""
        recorded = {part.name: part for part in self.recorded() if part.table == table}
        found = [recorded.get(n) or PartFile(self.root, table, n) for n in self.names(table)]
        if self.has(MANIFEST):
            self._check_complete(table, found, list(recorded.values()))
        return found

    def recorded(self) -> list[PartFile]:
        """The files that the run has once it is finished, as far as ingest has settled them."""
        source = next(filter(self.has, (INGEST, MANIFEST)), None)
        if source is None:
            return []
        run = self.read_run()
        counts = self.read_counts() if source == INGEST else self.read_manifest()
        entries = {f"{TURNS}/{name}": {"rows": rows} for name, rows in counts["parts"].items()}
        entries |= counts.get("files", {})
        parts = []
        for key, entry in entries.items():
            table, name = key.split("/")
            parts.append(PartFile(self.root, table, name, **entry))
        if run["command"] == "rewrite":
            sealed_by = run["id"] if run["format_version"] > 1 else None
            parts += [
                PartFile(self.root, REWRITES, name, rows, sealed_by=sealed_by)
                for name, rows in counts["parts"].items()
            ]
        return parts

    def read_rewrites(self, part: PartFile) -> list[Rewrite]:
        return arrow.table_to_rewrites(part.read())

    def read_rejected(self, part: PartFile) -> list[Rejected]:
        return arrow.table_to_rejected(part.read())

    def read_run(self) -> dict[str, Any]:
        """`run.json`, with the keys that an earlier format lacked filled in."""
        if not self.has(RUN):
            raise InputError(f"{self.root} is not the output of a run: it has no {RUN}")
        run = self._parse_run()
        if run is None:
            raise InputError(f"{self.path(RUN)} is damaged, or is not from a run")
        if run["format_version"] not in range(1, OUTPUT_FORMAT + 1):
            raise InputError(
                f"{self.path(RUN)} has output format {run['format_version']}, "
                f"and this version reads formats up to {OUTPUT_FORMAT}"
            )
        return {"id": run_id(run), "code": None, "after": [], "passed_over": []} | run

    def read_manifest(self) -> dict[str, Any]:
        """`manifest.json`, which only a finished run has."""
        self.read_run()
        if not self.has(MANIFEST):
            raise InputError(
                f"the run in {self.root} is unfinished: "
                "repeat its command, without --overwrite, to resume"
            )
        return self._read_checked(MANIFEST, SavedManifest)

    def read_counts(self) -> dict[str, Any]:
        """`ingest.json`."""
        return self._read_checked(INGEST, SavedCounts)

    def _read_checked(self, name: str, model: type[SavedCounts | SavedManifest]) -> dict[str, Any]:
        data = files.read_bytes(self.path(name))
        try:
            model.model_validate_json(data, strict=True)
        except ValidationError:
            raise DamagedPart(
                f"{self.path(name)} is damaged; "
                "to redo it, repeat that run's command without --overwrite"
            ) from None
        return dict(json.loads(data))

    def holds_a_run(self) -> bool:
        """Of any version. Other programs also write files called `run.json` or `metrics.json`."""
        return self.has(RUN) and self._parse_run() is not None

    def has_records(self) -> bool:
        """Whether its parts can be checked. Those that were copied out of a run cannot."""
        return self.has(INGEST) or self.holds_a_run()

    def _parse_run(self) -> dict[str, Any] | None:
        data = files.read_bytes(self.path(RUN))
        try:
            run = json.loads(data)
        except ValueError:
            return None
        return run if isinstance(run, dict) and run.keys() >= _RUN_KEYS else None

    def _check_complete(self, table: str, found: list[PartFile], recorded: list[PartFile]) -> None:
        if missing := set(recorded) - set(found):
            raise min(missing).fault("is missing")
        if table == REJECTED and not recorded:
            # Format 1 recorded only their sum.
            rows = sum(part.read().num_rows for part in found)
            if rows != (rejected := self.read_manifest()["records"]["rejected"]):
                raise DamagedPart(f"{self.path(table)} has {rows} of its {rejected} rows")
        # Format 1 did not record the empty part with which a run begins.
        elif strays := [p for p in found if p.rows is None and p.key != f"{TURNS}/{FIRST_PART}"]:
            raise InputError(f"{strays[0].path} was not written by this run: move it away")


def run_id(run: dict[str, Any]) -> str:
    """A hash of what decides a run's rows. It does not depend on where anything lies."""
    deciding = [
        run["command"],
        run.get("code"),
        run["settings"],
        (run.get("model") or {}).get("fingerprint"),
        [file["fingerprint"] for file in run["inputs"]],
        [earlier["id"] for earlier in run.get("after", [])],
    ]
    return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:16]


def check_if_part(path: str) -> None:
    """Refuse a file that is read as a log, if it is a run's and is not as that run wrote it."""
    root, table, name = f"//{path}".rsplit("/", 2)
    folder = RunFolder(root.removeprefix("//"))
    if table in TABLES and PART_NAME.fullmatch(name) and folder.has_records():
        for part in folder.recorded():
            if (part.table, part.name) == (table, name):
                part.read()
