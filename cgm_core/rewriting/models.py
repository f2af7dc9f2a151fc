"""A checkpoint in memory: its config and its models, built, loaded and saved."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

from cgm_core.checkpoint.backbones import with_file_hashes
from cgm_core.checkpoint.contents import read_config, weights_file
from cgm_core.checkpoint.weights import bundled, set_trained_weights, trained_weights, unbundled
from cgm_core.gate.classifier import Gate
from cgm_core.generators.editor.editor import Editor
from cgm_core.generators.kinds import build_generator
from cgm_core.generators.protocol import Generator
from cgm_core.kernels.memory import release_freed_memory
from cgm_core.kernels.precision import choose_precision
from cgm_core.verification.verifier import Verifier
from schemas.checkpoint import CheckpointConfig


@dataclass
class Checkpoint:
    """Its models have the names that they have in `config`."""

    config: CheckpointConfig
    generator: Generator | None  # None where the editor works alone
    gate: Gate | None = None
    verifier: Verifier | None = None
    device: torch.device = torch.device("cpu")

    @property
    def models(self) -> dict[str, Any]:
        return {name: model for name in self.config.models if (model := getattr(self, name))}

    @classmethod
    def build(
        cls, config: CheckpointConfig, *, with_generator: bool = True, as_stored: bool = False
    ) -> "Checkpoint":
        """With untrained adapters and heads."""
        generator = build_generator(config.generator, as_stored) if with_generator else None
        gate = None
        if config.gate:
            gate = (Editor if config.gate.editor else Gate)(config.gate, config.policies).eval()
        verifier = Verifier(config.verifier).eval() if config.verifier else None
        return cls(config, generator, gate, verifier)

    @classmethod
    def load(
        cls,
        folder: Path,
        *,
        with_gate: bool = True,
        with_generator: bool = True,
        as_stored: bool = False,
    ) -> "Checkpoint":
        """A checkpoint with no editor cannot do without its generator.

        `as_stored` spares an fp32 copy of the generator's backbone, where `prepare` comes next.
        """
        config = read_config(folder)
        models = {name: unbundled(model, folder) for name, model in config.models.items()}
        config = config.model_copy(update=models | ({} if with_gate else {"gate": None}))
        with_generator = with_generator or not config.has_editor
        checkpoint = cls.build(config, with_generator=with_generator, as_stored=as_stored)
        for name, model in checkpoint.models.items():
            path = weights_file(folder, name)
            set_trained_weights(model, load_file(path), path)
        return checkpoint

    def prepare(self, device: torch.device, precision: str) -> None:
        """Make the models ready to rewrite: adapters merged, on `device`, at `precision`."""
        precision, self.device = choose_precision(precision, device), device
        for model in self.models.values():
            model.prepare(device, precision)
        release_freed_memory()

    def save_weights(self, folder: Path) -> CheckpointConfig:
        """Gives the config that describes the folder, for `write_config`."""
        folder.mkdir(parents=True, exist_ok=True)
        saved = {}
        for model, config in self.config.models.items():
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
