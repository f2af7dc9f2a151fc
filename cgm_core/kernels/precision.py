"""Make a checkpoint ready to rewrite: adapters merged, on its device, at its precision."""

import torch

from cgm_core.checkpoint.adapters import merge_adapter
from cgm_core.generators.cgm.network import CGM
from cgm_core.kernels.fused import FusedLlama, can_fuse, plain_product
from cgm_core.kernels.int8 import Int8Linear, quantise
from cgm_core.rewriting.models import Checkpoint
from schemas.errors import InputError


def prepare(checkpoint: Checkpoint, device: torch.device, precision: str) -> None:
    """The copy head and the gate's classifier stay in fp32: they are small."""
    if precision == "int8" and device.type != "cpu":
        raise InputError("precision int8 is for CPUs: choose device cpu, or another precision")
    if precision == "auto":
        has_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bf16" if has_bf16 else "fp32"

    for model in (checkpoint.generator, checkpoint.gate):
        if model is not None:
            merge_adapter(model)
            model.requires_grad_(False).eval().to(device)
    generator, is_int8 = checkpoint.generator, precision == "int8"
    if precision == "bf16":
        # Buffers keep fp32: rotary frequencies would lose too much.
        for weight in generator.backbone.parameters():
            weight.data = weight.data.bfloat16()
    if isinstance(generator, CGM):
        _speed_up(generator, is_int8)
    if is_int8:
        quantise(generator.backbone.base_model)
        if checkpoint.gate:
            quantise(checkpoint.gate.encoder)


def _speed_up(model: CGM, is_int8: bool) -> None:
    if can_fuse(model.lm.config):
        model.fused = FusedLlama(model.lm.base_model, Int8Linear if is_int8 else plain_product)
    if is_int8:
        lm_head = model.lm.get_output_embeddings()
        model.int8_head = Int8Linear(lm_head.weight, lm_head.bias)
