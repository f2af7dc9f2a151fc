"""Settings of `evaluate`, beside those of the summary."""

from pydantic import Field

from schemas.settings import Settings


class EvaluateSettings(Settings):
    prediction_column: str = Field(
        "rewrite", description="the field of a predictions file that holds the system's rewrite"
    )
    resamples: int = Field(
        1000, ge=100, description="of the paired bootstrap that compares several inputs"
    )
    review_size: int = Field(200, ge=1, description="rows in the review sheet")
    overwrite: bool = Field(
        False, description="replace a report, metrics or a review sheet already there"
    )
