"""Make a checkpoint ready to rewrite: adapters merged, on its device, at its precision."""

import torch

from cgm_core.models.adapters import merge_adapter
from cgm_core.models.checkpoint import Checkpoint
from cgm_core.models.int8 import quantise
from schemas.errors import InputError


def prepare(checkpoint: Checkpoint, device: torch.device, precision: str) -> None:
    """The copy head and the gate stay in fp32: they are small, and thresholds read them."""
    if precision == "int8" and device.type != "cpu":
        raise InputError("precision int8 is for CPUs: choose device cpu, or another precision")
    if precision == "auto":
        has_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bf16" if has_bf16 else "fp32"

    for model in (checkpoint.generator, checkpoint.gate):
        if model is not None:
            merge_adapter(model)
            model.requires_grad_(False).eval().to(device)
    if precision == "bf16":
        # Buffers keep fp32: rotary frequencies would lose too much.
        for weight in checkpoint.generator.backbone.parameters():
            weight.data = weight.data.bfloat16()
    elif precision == "int8":
        quantise(checkpoint.generator.backbone.base_model)
