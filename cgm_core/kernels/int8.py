"""int8 linear layers for the CPU, on the oneDNN kernels that torch ships.

A language model's activations have a few huge channels, which leave 8 bits little room for the
rest. Rotating inputs and weights alike by a Hadamard matrix spreads them out, and leaves the
product as it was. Each token then gets a scale of its own, so that no row depends on its batch.
"""

import math
from functools import cache, reduce

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from schemas.errors import InputError

BLOCK = 64
ZERO = 128
# Without VNNI, a CPU adds pairs of products in 16 bits, which full-range weights would overflow.
LARGEST_WEIGHT = 63


def has_int8() -> bool:
    return "onednn" in torch.backends.quantized.supported_engines


@cache
def _hadamard(size: int) -> Tensor:
    pair = torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2)
    return reduce(torch.kron, [pair] * int(math.log2(size)), torch.ones(1, 1))


def _rotate(rows: Tensor) -> Tensor:
    size = math.gcd(BLOCK, rows.shape[-1])
    return (rows.reshape(-1, size) @ _hadamard(size)).view(-1, rows.shape[-1])


def _scales(rows: Tensor, largest: int) -> Tensor:
    peak = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True))
    return peak.clamp_(min=1e-12) / largest


class Int8Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        if not has_int8():
            raise InputError("precision int8 needs a build of torch with oneDNN, which this lacks")
        weight = _rotate(weight)  # [out, in]
        scales = _scales(weight, LARGEST_WEIGHT)
        packed = torch.ops.onednn.qlinear_prepack((weight / scales).round().to(torch.int8), None)
        self._weight = (packed, scales.flatten(), torch.zeros(len(scales), dtype=torch.long))
        self._bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows = _rotate(inputs)
        scales = _scales(rows, ZERO - 1)
        codes = rows.div_(scales).add_(ZERO + 0.5).to(torch.uint8)
        output = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, ZERO, *self._weight, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scales)
        if self._bias is not None:
            output += self._bias
        return output.unflatten(0, inputs.shape[:-1])


def quantise(model: nn.Module) -> None:
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Linear):
            model.set_submodule(name, Int8Linear(layer.weight, layer.bias))
        elif isinstance(layer, Conv1D):
            model.set_submodule(name, Int8Linear(layer.weight.T, layer.bias))
