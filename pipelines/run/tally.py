"""What ingest counted. Once it is in `ingest.json`, that stage is done."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from pipelines import files
from pipelines.run.folder import INGEST, REJECTED, RunFolder
from schemas.errors import AccountingError, InputError

_MOST_WARNINGS = 10


@dataclass
class Tally:
    """`read`, `accepted` and `rejected` count records; `parts` has the rows of each part.

    They are counted at different steps, so that comparing them can show a loss between two.
    """

    read: int = 0
    accepted: int = 0
    rejected: int = 0
    empty: int = 0  # accepted records that hold no turn
    turns_read: int = 0  # as the readers counted them, before any was dropped
    copied: int = 0  # turns added, since the paths of a tree each have their common start
    rejected_turns: int = 0  # of records that were rejected after they were read
    turns: int = 0  # that are kept
    dialogues: int = 0
    duplicates: int = 0
    unsampled: int = 0  # turns left out by --sample
    continued: int = 0  # dialogues that go on from earlier runs
    late: int = 0  # those of them whose new turns belong before an earlier one
    repeated: int = 0  # turns left out, since another record or an earlier run has them
    parts: dict[str, int] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)  # each with a place that caused it
    files: dict[str, dict[str, Any]] = field(default_factory=dict)  # rows and sha256, by path

    @classmethod
    def merge(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            for name in _COUNTS:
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
        names = {each.name for each in fields(cls)}
        return cls(**{name: v for name, v in folder.read_counts().items() if name in names})

    def save(self, folder: RunFolder) -> None:
        if self.read != self.accepted + self.rejected:
            raise AccountingError(
                f"{self.read} records were read, "
                f"but {self.accepted} accepted and {self.rejected} rejected"
            )
        left_out = self.repeated + self.rejected_turns + self.unsampled
        if (accepted := self.turns_read + self.copied - left_out) != self.turns:
            raise AccountingError(
                f"{accepted} turns were accepted, but turns has {self.turns} rows"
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
        # A day with nothing new has one empty part.
        if self.unsampled and not self.parts:
            raise InputError("no dialogue fell in the sample: raise --sample")
        if not self.parts:
            raise InputError("the input holds no turns")

    def manifest(self) -> dict[str, object]:
        return {
            "records": {"read": self.read, "accepted": self.accepted, "rejected": self.rejected},
            "empty_records": self.empty,
            "dialogues": self.dialogues,
            "turns_read": self.turns_read,
            "copied_turns": self.copied,
            "rejected_turns": self.rejected_turns,
            "turns": self.turns,
            "duplicate_turns": self.duplicates,
            "continued_dialogues": self.continued,
            "late_dialogues": self.late,
            "repeated_turns": self.repeated,
            "unsampled_turns": self.unsampled,
            "parts": self.parts,
            "warnings": self.warnings,
        }


_COUNTS = [each.name for each in fields(Tally) if each.type is int]
