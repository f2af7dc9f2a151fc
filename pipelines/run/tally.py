"""What ingest counted. Once it is in `ingest.json`, that stage is done."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from pipelines import files
from pipelines.run.folder import INGEST, REJECTED, RunFolder
from schemas.errors import AccountingError, InputError

_COUNTS = ("read", "accepted", "rejected", "turns", "dialogues", "duplicates", "unsampled")
_COUNTS_AFTER = ("continued", "late", "repeated")
_MOST_WARNINGS = 10


@dataclass
class Tally:
    """`read`, `accepted` and `rejected` count records; `parts` has the rows of each part.

    They are counted at different steps, so that comparing them can show a loss between two.
    """

    read: int = 0
    accepted: int = 0
    rejected: int = 0
    turns: int = 0
    dialogues: int = 0
    duplicates: int = 0
    unsampled: int = 0  # turns left out by --sample
    continued: int = 0  # dialogues that go on from earlier runs
    late: int = 0  # those of them whose new turns belong before an earlier one
    repeated: int = 0  # turns left out, since earlier runs have them
    parts: dict[str, int] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)  # each with a place that caused it
    files: dict[str, dict[str, Any]] = field(default_factory=dict)  # rows and sha256, by path

    @classmethod
    def merge(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            for name in (*_COUNTS, *_COUNTS_AFTER):
                setattr(total, name, getattr(total, name) + getattr(tally, name))
            total.parts |= tally.parts
            both = sorted([*total.warnings.items(), *tally.warnings.items()])
            total.warnings = dict(reversed(both[:_MOST_WARNINGS]))
            total.files |= tally.files
        return total

    @classmethod
    def load(cls, folder: RunFolder) -> "Tally":
        if not folder.has(INGEST):
            raise InputError(
                f"the workers' files are not in {folder.root}: "
                "--output must be a path that they and this machine share"
            )
        return cls(**files.read_json(folder.path(INGEST)))

    def save(self, folder: RunFolder) -> None:
        if self.read != self.accepted + self.rejected:
            raise AccountingError(
                f"{self.read} records were read, "
                f"but {self.accepted} accepted and {self.rejected} rejected"
            )
        self.check_rows(sum(self.parts.values()), "turns")
        in_order = {name: dict(sorted(getattr(self, name).items())) for name in ("parts", "files")}
        files.write_json(folder.path(INGEST), asdict(self) | in_order)

    def check_rows(self, rows: int, table: str) -> None:
        if rows != self.turns:
            raise AccountingError(f"{self.turns} turns were accepted, but {table} has {rows} rows")

    def check_usable(self, folder: RunFolder, max_rejected: float) -> None:
        if self.rejected and (
            not (self.turns or self.repeated or self.unsampled)
            or self.rejected / self.read > max_rejected
        ):
            first = folder.read_rejected(folder.parts(REJECTED)[0])[0]
            limit = f", more than --max-rejected {max_rejected:g} allows" if self.turns else ""
            raise InputError(
                f"{self.rejected:,} of {self.read:,} records could not be read{limit}; "
                f"{first.source_file} line {first.source_line}: {first.reason} "
                f"(all are in {folder.path(REJECTED)})"
            )
        if self.unsampled and not self.turns:
            raise InputError("no dialogue fell in the sample: raise --sample")
        if not self.turns:
            raise InputError(f"the input holds no {'new ' if self.repeated else ''}turns")

    def manifest(self) -> dict[str, object]:
        return {
            "records": {"read": self.read, "accepted": self.accepted, "rejected": self.rejected},
            "dialogues": self.dialogues,
            "turns": self.turns,
            "duplicate_turns": self.duplicates,
            "continued_dialogues": self.continued,
            "late_dialogues": self.late,
            "repeated_turns": self.repeated,
            "unsampled_turns": self.unsampled,
            "parts": self.parts,
            "warnings": self.warnings,
        }
