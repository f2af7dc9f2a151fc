"""Settings of a job as a whole."""

from pydantic import Field

from pipelines.run.parts import CPU_PART_TURNS, GPU_PART_TURNS
from schemas.settings import Settings


class JobSettings(Settings):
    part_size: int | None = Field(
        None,
        ge=1,
        description="turns in a part, the unit of work and of resumption; "
        f"by default {CPU_PART_TURNS:,} for a CPU and {GPU_PART_TURNS:,} for a GPU or for ingest",
    )
    sample: float | None = Field(
        None, gt=0, le=1, description="keep only about this share of the dialogues, chosen by id"
    )
    max_rejected: float = Field(
        0.05, ge=0, le=1, description="stop if a larger share of the records cannot be read"
    )
    max_failed: float = Field(
        0.5, ge=0, le=1, description="stop if the model breaks on a larger share of a part's turns"
    )
    overwrite: bool = Field(False, description="replace an earlier run's files in the output")
