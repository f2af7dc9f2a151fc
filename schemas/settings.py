"""Settings of a rewrite. The flags, `run.json` and `Rewriter.load` all come from here."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

HistoryMode = Literal["resolved", "gold", "raw"]
Policy = Literal["full", "minimal"]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]


class Settings(BaseModel):
    """Frozen, and strict about names: a misspelt setting is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class RewriteSettings(Settings):
    history: HistoryMode | None = Field(
        None,
        description="what stands for earlier turns: their rewrites (resolved), references (gold) "
        "or text (raw); by default what the checkpoint was trained for",
    )
    window: int | None = Field(
        None, ge=1, description="utterances of history; by default the checkpoint's"
    )
    policy: Policy = Field(
        "full",
        description="full also completes answers, reports and revisions; minimal only resolves "
        "pronouns and gaps in requests",
    )
    gate: bool = Field(True, description="skip complete turns and drop another domain's history")
    min_confidence: float | None = Field(
        None,
        ge=0,
        le=1,
        description="keep the text where a rewrite is less confident; by default the checkpoint's",
    )
    beams: int = Field(1, ge=1, le=64, description="beam width; 1 is greedy")
    precision: Literal["auto", "fp32", "bf16", "int8"] = Field(
        "auto", description="auto is bf16 on a GPU and fp32 on a CPU; int8 is for CPUs"
    )
    device: Device = Field("auto", description="auto, cpu, cuda or cuda:N")
    rewrite_roles: tuple[Literal["user", "assistant"], ...] = Field(
        ("user",), min_length=1, description="whose turns are rewritten"
    )
