"""A checkpoint's `config.json`."""

from typing import Literal

from pydantic import Field

from schemas.settings import Settings
from schemas.versions import CHECKPOINT_FORMAT

HeadName = Literal["none", "mask", "mask-context", "uniform", "pointer"]
PromptStyle = Literal["delimited", "plain", "sep-twice", "hard-a", "hard-b"]


class Backbone(Settings):
    """Pretrained weights: a hub id, or a folder inside the checkpoint if `bundled`."""

    name: str
    sha256: str
    revision: str | None = None
    bundled: bool = False


class GeneratorShape(Settings):
    """All that tells one CGM variant from another."""

    head: HeadName = "pointer"
    prompt: PromptStyle = "delimited"
    history: Literal["resolved", "raw"] = "resolved"
    window: int = Field(2, ge=1)
    history_tokens: int = Field(128, ge=8)
    lora_rank: int = Field(16, ge=0, description="0 trains every weight")


class GeneratorConfig(GeneratorShape):
    architecture: Literal["cgm"] = "cgm"
    backbone: Backbone


class GateConfig(Settings):
    backbone: Backbone
    lora_rank: int = Field(32, ge=0)


class Faithfulness(Settings):
    """What a rewrite may do. With `enforce` off it may paraphrase."""

    enforce: bool = True
    language: str | None = Field(None, description="ISO 639-1; turns in any other stay as they are")


class Calibration(Settings):
    """Fitted on dev data. Without weights, confidence is the generator's own probability."""

    with_gate: dict[str, float] = {}
    without_gate: dict[str, float] = {}
    min_confidence: float = 0.0
    min_same_domain: float = 0.5
    min_need: float = 0.0


class CheckpointConfig(Settings):
    format_version: int = CHECKPOINT_FORMAT
    generator: GeneratorConfig
    gate: GateConfig | None = None
    faithfulness: Faithfulness = Faithfulness()
    calibration: Calibration = Calibration()
