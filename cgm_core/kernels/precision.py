"""Where a model runs, and in which type of number."""

import torch
from torch import Tensor, nn

from cgm_core.kernels.int8 import has_int8
from schemas.errors import InputError

HALF_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}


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
    if name == "fp16" and device.type != "cuda":
        raise InputError("precision fp16 is for GPUs: choose device cuda, or another precision")
    return native_precisions(device)[0] if name == "auto" else name


def native_precisions(device: torch.device) -> list[str]:
    """The types for which `device` has instructions, the one that `auto` takes first."""
    if device.type == "cuda":
        native = {
            "bf16": torch.cuda.is_bf16_supported(including_emulation=False),
            # Older GPUs have no tensor cores, and some run fp16 far slower than fp32.
            "fp16": torch.cuda.get_device_capability(device) >= (7, 0),
        }
    else:
        features = torch.cpu.get_capabilities()
        bf16 = {"bf16": features.get("avx512_bf16", False) or features.get("amx_bf16", False)}
        int8 = {"int8": features.get("avx2", False) and has_int8()}
        # Without AMX, int8 products are nearly twice as fast as those in bf16.
        native = bf16 | int8 if features.get("amx_bf16") else int8 | bf16
    return [*(name for name, is_native in native.items() if is_native), "fp32"]


def has_bf16_kernels() -> bool:
    """Whether oneDNN can run bf16 products on this CPU."""
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def to_half(model: nn.Module, precision: str) -> None:
    """Buffers keep fp32: rotary frequencies would lose too much."""
    for weight in model.parameters():
        weight.data = weight.data.to(HALF_TYPES[precision])


class Bf16Linear(nn.Module):
    """A product in bf16, within a model that is otherwise in fp32."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer.bfloat16()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layer(inputs.bfloat16()).float()


def to_bf16_products(model: nn.Module) -> None:
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Linear):
            model.set_submodule(name, Bf16Linear(layer))
