"""Where a model runs, and in which type of number."""

import torch
from torch import nn

from schemas.errors import InputError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name} was asked for, but torch sees no such GPU")
    return device


def choose_precision(name: str, device: torch.device) -> str:
    if name == "int8" and device.type != "cpu":
        raise InputError("precision int8 is for CPUs: choose device cpu, or another precision")
    if name != "auto":
        return name
    has_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return "bf16" if has_bf16 else "fp32"


def to_bf16(model: nn.Module) -> None:
    """Buffers keep fp32: rotary frequencies would lose too much."""
    for weight in model.parameters():
        weight.data = weight.data.bfloat16()
