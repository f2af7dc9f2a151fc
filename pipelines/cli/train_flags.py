"""The flags of `train`, and the recipe that they make."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from cgm_core.training.presets import PRESETS
from schemas.checkpoint import GeneratorShape, HeadName
from schemas.errors import InputError
from schemas.recipe import Recipe
from schemas.settings import Device, Settings


class TrainFlags(Settings):
    """A flag that is given overrides the recipe."""

    config: str | None = Field(None, description="a recipe: a TOML file with data and settings")
    start_from: str | None = Field(
        None, alias="from", description="a checkpoint to go on from, such as default or large"
    )
    preset: str | None = Field(None, description=f"one of {', '.join(PRESETS)}")
    backbone: str | None = Field(
        None,
        description="a causal LM's hub id or folder; for t- presets an encoder's, or 'scratch'",
    )
    head: HeadName | None = Field(None, description="the copy head; by default pointer")
    window: int | None = Field(None, description="utterances of history; by default 2")
    history_tokens: int | None = Field(None, description="history's budget; by default 128")
    lora_rank: int | None = Field(None, description="by default 16; 0 is full fine-tuning")
    learning_rate: float | None = Field(None, description="the generator's peak rate")
    batch_size: int | None = Field(None, description="the generator's; by default 8")
    epochs: float | None = Field(None, description="by default 2")
    max_steps: int | None = Field(None, description="at most this many steps for each model")
    patience: int | None = Field(None, description="dev checks without a gain before stopping")
    seed: int | None = Field(None, description="by default 0")
    gate: bool = Field(True, description="train the gate too")
    editor: bool = Field(False, description="give the gate an editor; --from keeps one")
    gate_backbone: str | None = Field(None, description="an encoder's hub id or folder")
    faithfulness: bool = Field(True, description="a rewrite may add only the dialogue's words")
    language: str | None = Field(None, description="leave turns in any other alone, e.g. en")
    device: Device = Field("auto", description="auto, cpu, cuda or cuda:N")


def recipe_of(flags: TrainFlags, inputs: Sequence[str], dev: Sequence[str]) -> Recipe:
    fields = _read_toml(Path(flags.config)) if flags.config else {}
    given = flags.model_dump(exclude_unset=True)
    if flags.preset and flags.preset not in PRESETS:
        raise InputError(f"there is no preset {flags.preset}: choose from {', '.join(PRESETS)}")

    def chosen(*names: str, **renamed: str) -> dict[str, Any]:
        pairs = {name: name for name in names} | renamed
        return {setting: given[flag] for setting, flag in pairs.items() if flag in given}

    schedule = chosen("epochs", "max_steps", "patience")
    shape = PRESETS.get(flags.preset or "", {}) | chosen("backbone", *GeneratorShape.model_fields)
    rule = chosen("language", enforce="faithfulness")
    fields |= chosen("start_from", "seed")

    tables = {
        "generator": shape | schedule | chosen("learning_rate", "batch_size"),
        "gate": schedule | chosen("editor", enabled="gate", backbone="gate_backbone"),
        "faithfulness": rule,
    }
    try:
        for name, table in tables.items():
            fields[name] = _overridden(fields.get(name, {}), table)
        fields["sources"] = [*fields.get("sources", []), *({"input": path} for path in inputs)]
        fields["dev"] = [*fields.get("dev", []), *dev]
        recipe = Recipe.model_validate(fields)
    except (TypeError, AttributeError) as error:
        raise InputError(f"{flags.config} is not a recipe: {error}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{'.'.join(map(str, fault['loc']))}: {message}") from error
    fixed = set(recipe.faithfulness.model_fields_set)
    if recipe.keeps_generator:
        fixed |= recipe.generator.model_fields_set & {"kind", *GeneratorShape.model_fields}
        fixed -= {"focus"}  # it changes no weight's shape
    if recipe.start_from and fixed:
        raise InputError(
            f"--from keeps the checkpoint's own {min(fixed)}: it cannot be set as well"
        )
    if not recipe.sources:
        raise InputError("there is nothing to train on: give --input, or --config with sources")
    return recipe


def _overridden(table: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return {
        **table,
        **{
            name: _overridden(table.get(name, {}), value) if isinstance(value, dict) else value
            for name, value in changes.items()
        },
    }


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the recipe {path}: {error}") from error
