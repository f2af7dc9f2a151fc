"""LoRA adapters on a backbone."""

import warnings
from typing import Any

from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import nn


def add_adapter(backbone: Any, rank: int) -> None:
    """Freeze `backbone` and adapt its linear layers. Rank 0 leaves every weight to be trained."""
    if not rank:
        return
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    with warnings.catch_warnings():
        # peft sees for itself that GPT-2's layers are transposed, and says so.
        warnings.filterwarnings("ignore", "fan_in_fan_out")
        inject_adapter_in_model(config, backbone)


def merge_adapter(model: nn.Module) -> None:
    """Fold the adapters into the weights, so that they cost nothing when rewriting."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, LoraLayer):
            layer.merge()
            model.set_submodule(name, layer.get_base_layer())
