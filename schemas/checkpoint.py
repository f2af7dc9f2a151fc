"""A checkpoint's `config.json`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from schemas.errors import InputError
from schemas.settings import Policy, Settings

# Earlier formats lack some fields, whose defaults are how they behaved.
CHECKPOINT_FORMAT = 3

HeadName = Literal["none", "mask", "mask-context", "uniform", "pointer"]
PromptStyle = Literal["delimited", "plain", "sep-twice", "hard-a", "hard-b", "transcript"]


class Backbone(Settings):
    """Pretrained weights: a hub id, or a folder inside the checkpoint if `bundled`."""

    name: str
    sha256: str = Field(description="of the weights")
    files: dict[str, str] = Field({}, description="the hash of each config and tokenizer file")
    revision: str | None = None
    bundled: bool = False


class TransformerShape(Settings):
    """All that tells T-Ptr-lambda from its ablations and its LSTM baselines."""

    network: Literal["transformer", "lstm"] = "transformer"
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
    window_step: int = Field(
        1, ge=1, description="old utterances leave the window this many at a time"
    )
    history_tokens: int = Field(128, ge=8, description="in a transcript, of each utterance")
    added_tokens: int = Field(
        48, ge=1, description="how much longer a rewrite may be than its text"
    )
    lora_rank: int = Field(16, ge=0, description="0 trains every weight")
    adapted_layers: int | None = Field(None, ge=1, description="the top layers; by default all")
    transformer: TransformerShape | None = None
    focus: bool = Field(
        False, description="set handles, links and signatures aside; keep lists and the opening"
    )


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


class EditorShape(Settings):
    history_tokens: int = Field(144, ge=8)
    phrases: tuple[str, ...] = Field(min_length=1, description="what it may write beside a copy")


class GateConfig(Settings):
    backbone: Backbone
    lora_rank: int = Field(32, ge=0)
    max_tokens: int = Field(256, ge=16, description="of history and text; the oldest go first")
    editor: EditorShape | None = Field(None, description="where the same pass also rewrites")


class VerifierConfig(Settings):
    backbone: Backbone
    lora_rank: int = Field(16, ge=0)
    history_tokens: int = Field(72, ge=8)


ModelConfig = GeneratorConfig | GateConfig | VerifierConfig


class Faithfulness(Settings):
    """What a rewrite may do. With `enforce` off it may paraphrase."""

    enforce: bool = True
    language: str | None = Field(None, description="ISO 639-1; turns in any other stay as they are")


class Calibration(Settings):
    """Fitted on dev data. Without weights, confidence is the generator's own probability."""

    with_gate: dict[str, float] = {}
    without_gate: dict[str, float] = {}
    need: dict[str, float] = {}
    min_confidence: float = 0.0
    min_same_domain: float = 0.5
    min_need: float = Field(0.0, description="the gate's own output, for the generator to run")
    insist_below: float = Field(0.0, description="force an edit when P(unchanged) is below this")
    min_need_to_edit: float = Field(0.0, description="the calibrated need, for an edit to count")


class CheckpointConfig(Settings):
    format_version: int = CHECKPOINT_FORMAT
    generator: GeneratorConfig
    gate: GateConfig | None = None
    verifier: VerifierConfig | None = None
    faithfulness: Faithfulness = Faithfulness()
    calibration: Calibration = Calibration()
    minimal: Calibration | None = Field(
        None, description="of the minimal policy, where the models were taught both"
    )

    @property
    def models(self) -> dict[str, ModelConfig]:
        """By the name of its weights' file, each model that the checkpoint has."""
        return {name: value for name, value in self if isinstance(value, ModelConfig)}

    @property
    def policies(self) -> tuple[Policy, ...]:
        return ("full", "minimal") if self.minimal else ("full",)

    @property
    def has_editor(self) -> bool:
        return bool(self.gate and self.gate.editor)

    def calibration_of(self, policy: Policy) -> Calibration:
        if policy not in self.policies:
            raise InputError(f"this checkpoint was not taught the {policy} policy")
        return self.minimal if self.minimal and policy == "minimal" else self.calibration

    def with_calibration(self, policy: Policy, calibration: Calibration) -> Self:
        return self.model_copy(update={"calibration" if policy == "full" else policy: calibration})

    def told(self, policy: Policy) -> Policy | None:
        """What the models are told: nothing, where they know one policy alone."""
        return policy if self.minimal else None
