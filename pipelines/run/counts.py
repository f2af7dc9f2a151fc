"""What `ingest.json` and `manifest.json` hold in every format. A file that differs is damaged."""

from typing import Annotated, Self

from pydantic import BaseModel, StringConstraints, model_validator

_PartName = Annotated[str, StringConstraints(pattern=r"^part-\d+-\d+\.parquet$")]
_PartKey = Annotated[str, StringConstraints(pattern=r"^[a-z]+/part-\d+-\d+\.parquet$")]


class _Records(BaseModel):
    read: int
    accepted: int
    rejected: int


class _File(BaseModel, extra="forbid"):
    rows: int
    sha256: str


class _Turns(BaseModel):
    turns: int
    dialogues: int
    parts: dict[_PartName, int]
    warnings: dict[str, str] = {}

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.turns != sum(self.parts.values()):
            raise ValueError("the parts do not add up to the turns")
        return self


class SavedCounts(_Records, _Turns, extra="allow"):
    __pydantic_extra__: dict[str, int]  # counts that later formats added
    duplicates: int
    files: dict[_PartKey, _File] = {}


class SavedManifest(_Turns):
    records: _Records
    duplicate_turns: int
