"""A checkpoint in memory: its config and its models, built, loaded and saved."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from cgm_core.checkpoint.backbones import with_file_hashes
from cgm_core.checkpoint.contents import models_of, read_config, weights_file
from cgm_core.checkpoint.weights import bundled, set_trained_weights, trained_weights, unbundled
from cgm_core.gate.classifier import Gate
from cgm_core.generators.editor.editor import Editor
from cgm_core.generators.kinds import build_generator
from cgm_core.generators.protocol import Learner
from cgm_core.kernels.memory import release_freed_memory
from cgm_core.kernels.precision import choose_precision
from schemas.checkpoint import CheckpointConfig


@dataclass
class Checkpoint:
    config: CheckpointConfig
    generator: Learner | None  # None where the editor works alone
    gate: Gate | None = None

    @classmethod
    def build(cls, config: CheckpointConfig, *, with_generator: bool = True) -> "Checkpoint":
        """With untrained adapters and heads."""
        generator = build_generator(config.generator) if with_generator else None
        gate = None
        if config.gate:
            gate = (Editor if config.gate.editor else Gate)(config.gate, config.policies).eval()
        return cls(config, generator, gate)

    @classmethod
    def load(
        cls, folder: Path, *, with_gate: bool = True, with_generator: bool = True
    ) -> "Checkpoint":
        """A checkpoint with no editor cannot do without its generator."""
        config = read_config(folder)
        generator = unbundled(config.generator, folder)
        gate = unbundled(config.gate, folder) if config.gate and with_gate else None
        config = config.model_copy(update={"generator": generator, "gate": gate})
        checkpoint = cls.build(config, with_generator=with_generator or not config.has_editor)
        for name in models_of(config):
            if model := getattr(checkpoint, name):
                path = weights_file(folder, name)
                set_trained_weights(model, load_file(path), path)
        return checkpoint

    def prepare(self, device: torch.device, precision: str) -> None:
        """Make the models ready to rewrite: adapters merged, on `device`, at `precision`."""
        precision = choose_precision(precision, device)
        for model in self.generator, self.gate:
            if model:
                model.prepare(device, precision)
        release_freed_memory()

    def save_weights(self, folder: Path) -> CheckpointConfig:
        """Gives the config that describes the folder, for `write_config`."""
        folder.mkdir(parents=True, exist_ok=True)
        saved = {}
        for model in models_of(self.config):
            config = getattr(self.config, model)
            # Half precision would round away the small steps of full fine-tuning.
            weights = {
                name: (weight.half() if config.lora_rank else weight).cpu().contiguous()
                for name, weight in trained_weights(getattr(self, model)).items()
            }
            # Not `save_file`, whose files only their owner may read.
            weights_file(folder, model).write_bytes(save(weights))
            if config.backbone and not config.backbone.files:
                config = config.model_copy(update={"backbone": with_file_hashes(config.backbone)})
            saved[model] = bundled(config, folder / f"{model}-backbone")
        return self.config.model_copy(update=saved)
