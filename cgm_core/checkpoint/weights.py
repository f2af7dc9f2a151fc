"""The trained weights of a model, and the copy of a local backbone that goes with them."""

import shutil
from pathlib import Path
from typing import Any

from torch import Tensor

from schemas.checkpoint import ModelConfig
from schemas.errors import CheckpointError


def trained_weights(model: Any) -> dict[str, Tensor]:
    return {name: p.detach() for name, p in model.named_parameters() if p.requires_grad}


def set_trained_weights(model: Any, weights: dict[str, Tensor], origin: Path) -> None:
    own = trained_weights(model)
    if {n: w.shape for n, w in own.items()} != {n: w.shape for n, w in weights.items()}:
        raise CheckpointError(f"{origin} does not hold the weights of the model in its config")
    for name, weight in weights.items():
        if not weight.isfinite().all():
            raise CheckpointError(f"{origin} is damaged: {name} is not finite")
        own[name].copy_(weight)


def bundled(config: ModelConfig, destination: Path) -> ModelConfig:
    """Copy a local backbone into the checkpoint, which must also open on other machines."""
    if not config.backbone or not (source := Path(config.backbone.name)).is_absolute():
        return config
    if source != destination.resolve():
        destination.mkdir(exist_ok=True)
        for path in source.iterdir():
            if path.suffix in (".json", ".safetensors", ".txt", ".model"):
                shutil.copyfile(path, destination / path.name)
    backbone = config.backbone.model_copy(update={"name": destination.name, "bundled": True})
    return config.model_copy(update={"backbone": backbone})


def unbundled(config: ModelConfig, folder: Path) -> ModelConfig:
    if not config.backbone or not config.backbone.bundled:
        return config
    name = str((folder / config.backbone.name).resolve())
    backbone = config.backbone.model_copy(update={"name": name, "bundled": False})
    return config.model_copy(update={"backbone": backbone})
