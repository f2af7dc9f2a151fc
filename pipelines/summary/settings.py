"""Settings of the metrics and the report."""

from typing import Literal

from pydantic import Field

from schemas.settings import Settings

ENGLISH_ENCODER = "FacebookAI/roberta-base"
MULTILINGUAL_ENCODER = "google-bert/bert-base-multilingual-cased"


class SummarySettings(Settings):
    metrics: tuple[Literal["bertscore", "simcse"], ...] = Field(
        (), description="metrics that need an encoder, beside those that are always computed"
    )
    bertscore_model: str | None = Field(
        None,
        description=f"BERTScore's encoder; by default {ENGLISH_ENCODER} for dialogues in English "
        f"and {MULTILINGUAL_ENCODER} for others",
    )
    simcse_model: str = Field(
        "princeton-nlp/sup-simcse-roberta-base",
        description="SimCSE's encoder; any other sentence encoder is reported under its own name",
    )
    report_samples: int = Field(
        40,
        ge=0,
        le=1000,
        description="dialogues shown in the report; 0 leaves out all of the users' text",
    )
