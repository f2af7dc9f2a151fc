"""int8 linear layers for the CPU, on the oneDNN kernels that torch ships.

A language model's activations have a few huge channels, which leave 8 bits little room for the
rest. Rotating inputs and weights alike by a Hadamard matrix spreads them out, and leaves the
product as it was. Each token then gets a scale of its own, so that no row depends on its batch.
"""

import math
from functools import cache, reduce

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers.pytorch_utils import Conv1D

from cgm_core.kernels.products import Product, plain_product
from schemas.errors import InputError

BLOCK = 32
# The bytes after a row's codes, which hold its step and lowest value. They meet weights of 0.
TRAILER = 8
# Torch adds 1e-8 to a row's range, which would shrink a row of gradients that was not scaled up.
GAIN = 2.0**24
# Without VNNI, a CPU adds pairs of products in 16 bits, which full-range weights would overflow.
LARGEST_WEIGHT = 63


def has_int8() -> bool:
    return "onednn" in torch.backends.quantized.supported_engines


@cache
def _hadamard(size: int) -> Tensor:
    pair = torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2)
    return reduce(torch.kron, [pair] * int(math.log2(size)), torch.ones(1, 1))


def _rotation(matrix: Tensor) -> Product:
    """Of each block of a row's channels. A Hadamard matrix is its own transpose."""
    product = plain_product(matrix)
    return lambda rows: product(rows.reshape(-1, len(matrix))).view(-1, rows.shape[-1])


class Int8Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None = None, block: int = BLOCK) -> None:
        """`weight` is [out, in]. A rotation mixes `block` channels, and costs in proportion."""
        super().__init__()
        if not has_int8():
            raise InputError("precision int8 needs a build of torch with oneDNN, which this lacks")
        rotation = _hadamard(math.gcd(block, weight.shape[1]))
        weight = _rotation(rotation)(weight.detach())
        peaks = torch.maximum(weight.amax(1), -weight.amin(1))
        scales = peaks.clamp_(min=1e-12) / LARGEST_WEIGHT
        codes = weight.div_(scales[:, None]).round_()
        packed = torch.ops.onednn.qlinear_prepack(pad(codes.to(torch.int8), (0, TRAILER)), None)
        self._rotate, scales = _rotation(rotation * GAIN), scales / GAIN
        self._weight = (packed, scales, torch.zeros(len(scales), dtype=torch.long))
        self._sums = codes.sum(1) * scales
        self._bias = None if bias is None else bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        # One pass finds each row's range and codes it as lowest + step * code.
        codes = torch.ops.quantized.embedding_bag_byte_prepack(self._rotate(inputs))
        trailers = codes[:, -TRAILER:].clone(memory_format=torch.contiguous_format)
        step, lowest = trailers.view(torch.float32).split(1, 1)
        output = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 0, *self._weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        if self._bias is None:
            output.mul_(step)
        else:
            torch.addcmul(self._bias, output, step, out=output)
        return output.addcmul_(lowest, self._sums).unflatten(0, inputs.shape[:-1])


def quantise(model: nn.Module) -> None:
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Linear):
            model.set_submodule(name, Int8Linear(layer.weight, layer.bias))
        elif isinstance(layer, Conv1D):
            model.set_submodule(name, Int8Linear(layer.weight.T, layer.bias))
