"""How a checkpoint is trained: the contents of a recipe's TOML file."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from schemas.checkpoint import Faithfulness, GeneratorShape
from schemas.settings import Policy, Settings

SCRATCH = "scratch"

Share = Annotated[float, Field(ge=0, le=1)]


class Source(Settings):
    """Training logs, and how often each model sees one of their turns in an epoch."""

    input: str
    generator_passes: float = Field(1.0, ge=0)
    gate_passes: float = Field(1.0, ge=0)
    verifier_passes: float = Field(1.0, ge=0, description="over its turns that have verdicts")
    dev_share: Share = 0.0
    policy: Policy = Field("full", description="which one the references follow")
    complete_share: Share = Field(1.0, description="of its complete turns, for the generator")
    self_made: bool = Field(False, description="the logs have no references: make examples")


class Augmentation(Settings):
    """The chance of each change to an example."""

    as_full_policy: Share = 0.0
    reference_as_text: Share = 0.0
    switched_history: Share = 0.0
    stray_turn: Share = 0.0
    earlier_topic: Share = 0.0
    raw_history: Share = 0.0
    wrong_history: Share = 0.0
    short_window: Share = 0.0
    swapped_entities: Share = 0.0
    casual: Share = 0.0


class Schedule(Settings):
    learning_rate: float | None = Field(None, gt=0, description="by default one that suits")
    batch_size: int = Field(8, ge=1)
    epochs: float = Field(2.0, gt=0)
    max_steps: int | None = Field(None, ge=1)
    rounds: int = Field(1, ge=1, description="runs of the schedule, whose weights are averaged")
    decay_share: float = Field(1.0, gt=0, le=1, description="of the steps, as the rate falls to 0")
    checks: int = Field(6, ge=1, description="how often the dev loss is measured")
    precision: Literal["auto", "fp32", "bf16", "int8"] = Field(
        "auto", description="of the frozen weights' products; auto is the device's fastest"
    )
    frozen_layers: int = Field(0, ge=0, description="how many of the lowest get no gradient")
    patience: int = Field(3, ge=1, description="stop after this many checks without a gain")


class GeneratorRecipe(GeneratorShape, Schedule):
    kind: str | None = Field(None, description="by default cgm, or tptr given a transformer")
    backbone: str | None = Field(None, description="by default one that suits the shape")
    augmentation: Augmentation = Augmentation()
    judged_share: Share = Field(1.0, description="of the turns with verdicts, for a transcript")
    copied_weight: Share = Field(1.0, description="in the loss, of a token that the text has too")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.backbone == SCRATCH and not self.transformer:
            raise ValueError("only the t- and l- presets can be trained from scratch")
        if self.transformer and self.transformer.network == "lstm" and self.backbone != SCRATCH:
            raise ValueError(f"an LSTM has no pretrained encoder: its backbone must be {SCRATCH}")
        if self.transformer and self.model_fields_set & {"head", "prompt"}:
            raise ValueError("head and prompt are CGM's settings, and a transformer has neither")
        if self.window_step > 1 and self.prompt != "transcript":
            raise ValueError("window_step is for the transcript prompt")
        return self


class GateRecipe(Schedule):
    enabled: bool = True
    editor: bool = Field(False, description="add an editor's heads; an inherited editor is kept")
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    lora_rank: int = Field(32, ge=0)
    max_tokens: int = Field(256, ge=16)
    batch_size: int = Field(16, ge=1)
    augmentation: Augmentation = Augmentation(reference_as_text=0.1, switched_history=0.15)


class VerifierRecipe(Schedule):
    enabled: bool = Field(False, description="add a verifier; an inherited one is kept")
    backbone: str = "cross-encoder/nli-deberta-v3-xsmall"
    lora_rank: int = Field(16, ge=0)
    history_tokens: int = Field(72, ge=8)
    batch_size: int = Field(4, ge=1, description="turns, each with all its candidates")
    corrupted_share: Share = Field(0.5, description="of turns, which gain a spoilt reference")


class Thresholds(Settings):
    """What calibration aims for. A threshold that is given takes the place of the chosen one."""

    left_alone: Share | None = Field(None, description="the least share of dev's complete turns")
    on_target: Share | None = Field(None, description="the least share of dev's rewrites")
    sound: Share | None = Field(None, description="the same, by the recipe's verdicts")
    dialogues: int = Field(200, ge=1, description="of dev, to calibrate on")
    insist_below: Share | None = None
    min_confidence: Share | None = None
    min_same_domain: Share | None = None
    min_need: Share | None = None
    min_need_to_edit: Share | None = None


class Recipe(Settings):
    sources: tuple[Source, ...] = ()
    dev: tuple[str, ...] = ()
    minimal_dev: tuple[str, ...] = Field((), description="dev logs under the minimal policy")
    verdicts: tuple[str, ...] = Field((), description="on rewrites of the sources' turns")
    start_from: str | None = Field(None, description="a checkpoint to go on from, or 'default'")
    seed: int = 0
    generator: GeneratorRecipe = GeneratorRecipe()
    gate: GateRecipe = GateRecipe()
    verifier: VerifierRecipe = VerifierRecipe()
    faithfulness: Faithfulness = Faithfulness()
    thresholds: Thresholds = Thresholds()
    minimal_thresholds: Thresholds = Thresholds()

    @property
    def keeps_generator(self) -> bool:
        """To name a backbone is to ask for a new generator, beside the parent's other models."""
        return bool(self.start_from) and not self.generator.backbone

    @model_validator(mode="after")
    def _has_verdicts(self) -> Self:
        goals = self.thresholds.sound or self.minimal_thresholds.sound
        if (self.verifier.enabled or goals) and not self.verdicts:
            raise ValueError("a verifier, or a goal for `sound`, needs files of verdicts")
        return self
