"""A checkpoint in memory: its config and its models, built, loaded and saved."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from safetensors.torch import load_file, save
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForCausalLM

from cgm_core.checkpoint.backbones import load_backbone
from cgm_core.checkpoint.contents import parts_of, read_config, weights_file
from cgm_core.gate.classifier import Gate
from cgm_core.generators.cgm.network import CGM
from cgm_core.generators.tptr.transformer import TPtr
from schemas.checkpoint import Backbone, CheckpointConfig, GateConfig, GeneratorConfig
from schemas.errors import CheckpointError

PartConfig = TypeVar("PartConfig", GeneratorConfig, GateConfig)
Generator = CGM | TPtr


def build_generator(config: GeneratorConfig) -> Generator:
    if config.transformer:
        return TPtr(config, config.transformer).eval()
    assert config.backbone
    return CGM(*load_backbone(config.backbone, AutoModelForCausalLM), config).eval()


def build_gate(config: GateConfig) -> Gate:
    return Gate(*load_backbone(config.backbone, AutoModel), config.lora_rank).eval()


def trained_weights(model: nn.Module) -> dict[str, Tensor]:
    return {name: p.detach() for name, p in model.named_parameters() if p.requires_grad}


def set_trained_weights(model: nn.Module, weights: dict[str, Tensor], origin: Path) -> None:
    own = trained_weights(model)
    if {n: w.shape for n, w in own.items()} != {n: w.shape for n, w in weights.items()}:
        raise CheckpointError(f"{origin} does not hold the weights of the model in its config")
    for name, weight in weights.items():
        if not weight.isfinite().all():
            raise CheckpointError(f"{origin} is damaged: {name} is not finite")
        own[name].copy_(weight)


@dataclass
class Checkpoint:
    config: CheckpointConfig
    generator: Generator
    gate: Gate | None = None

    @classmethod
    def load(cls, folder: Path, *, with_gate: bool = True) -> "Checkpoint":
        config = read_config(folder)
        generator = _unbundled(config.generator, folder)
        gate = _unbundled(config.gate, folder) if config.gate and with_gate else None
        checkpoint = cls(
            config.model_copy(update={"generator": generator, "gate": gate}),
            build_generator(generator),
            build_gate(gate) if gate else None,
        )
        for part in parts_of(checkpoint.config):
            path = weights_file(folder, part)
            set_trained_weights(getattr(checkpoint, part), load_file(path), path)
        return checkpoint

    def save_weights(self, folder: Path) -> CheckpointConfig:
        """Gives the config that describes the folder, for `write_config`."""
        folder.mkdir(parents=True, exist_ok=True)
        saved = {}
        for part in parts_of(self.config):
            config = getattr(self.config, part)
            # Half precision would round away the small steps of full fine-tuning.
            weights = {
                name: (weight.half() if config.lora_rank else weight).cpu().contiguous()
                for name, weight in trained_weights(getattr(self, part)).items()
            }
            # Not `save_file`, whose files only their owner may read.
            weights_file(folder, part).write_bytes(save(weights))
            saved[part] = _bundled(config, folder / f"{part}-backbone")
        return self.config.model_copy(update=saved)


def _bundled(config: PartConfig, destination: Path) -> PartConfig:
    """Copy a local backbone into the checkpoint, which must also open on other machines."""
    if not config.backbone or not (source := Path(config.backbone.name)).is_absolute():
        return config
    if source != destination.resolve():
        destination.mkdir(exist_ok=True)
        for path in source.iterdir():
            if path.suffix in (".json", ".safetensors", ".txt", ".model"):
                shutil.copyfile(path, destination / path.name)
    backbone = Backbone(name=destination.name, sha256=config.backbone.sha256, bundled=True)
    return config.model_copy(update={"backbone": backbone})


def _unbundled(config: PartConfig, folder: Path) -> PartConfig:
    if not config.backbone or not config.backbone.bundled:
        return config
    name = str((folder / config.backbone.name).resolve())
    return config.model_copy(
        update={"backbone": Backbone(name=name, sha256=config.backbone.sha256)}
    )
