"""LoRA adapters on a backbone."""

import warnings
from typing import Any

from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import nn
from transformers.pytorch_utils import Conv1D

from cgm_core.kernels.frozen import layers_of


def add_adapter(backbone: Any, rank: int, top_layers: int | None = None) -> None:
    """Freeze `backbone` and adapt its linear layers. Rank 0 leaves every weight to be trained."""
    if not rank:
        return
    targets: str | list[str] = "all-linear"
    if top_layers:
        adapted = set(layers_of(backbone)[-top_layers:].modules())
        targets = [
            name
            for name, module in backbone.named_modules()
            if module in adapted and isinstance(module, nn.Linear | Conv1D)
        ]
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets)
    with warnings.catch_warnings():
        # peft sees for itself that GPT-2's layers are transposed, and says so.
        warnings.filterwarnings("ignore", "fan_in_fan_out")
        inject_adapter_in_model(config, backbone)
    # peft gives an adapter its layer's type, which would round the trained weights.
    for weight in backbone.parameters():
        if weight.requires_grad:
            weight.data = weight.data.float()


def merge_adapter(model: nn.Module) -> None:
    """Fold the adapters into the weights, so that they cost nothing when rewriting."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, LoraLayer):
            layer.merge()
            model.set_submodule(name, layer.get_base_layer())
