"""A checkpoint's `config.json`."""

from typing import Literal, Self

from pydantic import Field, model_validator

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


class TransformerShape(Settings):
    """All that tells T-Ptr-lambda from its ablations."""

    pointer: Literal["lambda", "joint", "none"] = "lambda"
    vocabulary_size: int = Field(0, ge=0, description="how many pieces it can write unprompted")
    encoder_layers: int | None = Field(None, ge=1, description="by default all of the backbone's")
    decoder_layers: int = Field(2, ge=1)
    width: int = Field(256, ge=64, multiple_of=64)

    @model_validator(mode="after")
    def _can_write(self) -> Self:
        if self.pointer == "none" and not self.vocabulary_size:
            raise ValueError("a model without a pointer needs a vocabulary_size")
        return self


class GeneratorShape(Settings):
    """CGM with this head and prompt; or, where `transformer` is given, Su et al.'s model."""

    head: HeadName = "pointer"
    prompt: PromptStyle = "delimited"
    history: Literal["resolved", "raw"] = "resolved"
    window: int = Field(2, ge=1)
    history_tokens: int = Field(128, ge=8)
    added_tokens: int = Field(
        48, ge=1, description="how much longer a rewrite may be than its text"
    )
    lora_rank: int = Field(16, ge=0, description="0 trains every weight")
    transformer: TransformerShape | None = None


class GeneratorConfig(GeneratorShape):
    backbone: Backbone | None = Field(description="None for a Transformer trained from scratch")
    vocabulary: tuple[str, ...] = ()
    kind: str = Field(
        default_factory=lambda fields: "tptr" if fields.get("transformer") else "cgm",
        description="a name in the table of kinds; format 1 left it to be inferred",
    )

    @model_validator(mode="after")
    def _has_backbone(self) -> Self:
        if not (self.backbone or self.transformer):
            raise ValueError("CGM needs a backbone")
        return self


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
