"""Faster training under LoRA, where nearly all the work is products with frozen weights.

Those need no gradient of their own, so both passes can run on a cheaper copy of the weights.
Adapters, attention and the loss stay in fp32.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.nn.functional import linear

from cgm_core.kernels.int8 import Int8Linear
from cgm_core.kernels.precision import choose_precision
from cgm_core.kernels.products import Product, plain_product


def _bf16_product(weight: Tensor) -> Product:
    weight = weight.bfloat16()
    return lambda inputs: linear(inputs.bfloat16(), weight).float()


PRODUCTS: dict[str, Callable[[Tensor], Product]] = {
    "fp32": plain_product,
    "bf16": _bf16_product,
    "int8": Int8Linear,
}


class _Adapted(torch.autograd.Function):
    """W x + B A x, for rows x [N, in], with each sum made in place."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, down: Tensor, up: Tensor, products: Any) -> Tensor:
        low = rows @ down.T  # [N, rank]
        ctx.save_for_backward(rows, low, down, up)
        product, ctx.transposed = products
        return product(rows).addmm_(low, up.T)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, low, down, up = ctx.saved_tensors
        at_low = gradient @ up
        at_rows = ctx.transposed(gradient).addmm_(at_low, down) if ctx.needs_input_grad[0] else None
        return at_rows, at_low.T @ rows, gradient.T @ low, None


def _forward(layer: Any, products: tuple[Product, Product], inputs: Tensor) -> Tensor:
    [(name, scale)] = layer.scaling.items()
    down, up = layer.lora_A[name].weight, scale * layer.lora_B[name].weight
    output = _Adapted.apply(inputs.flatten(0, -2), down, up, products)
    if layer.bias is not None:
        output = output + layer.bias
    return output.unflatten(0, inputs.shape[:-1])


@contextmanager
def sped_up(model: Any, precision: str, frozen_layers: int = 0) -> Iterator[None]:
    """Within this, `model` trains in `precision`, and its lowest layers get no backward pass."""
    if precision == "auto":
        precision = choose_precision(precision, next(model.parameters()).device)
    # In fp16, small gradients would round to 0.
    product = PRODUCTS["fp32" if precision == "fp16" else precision]
    with ExitStack() as undo:
        for layer in model.modules():
            if isinstance(layer, LoraLayer):
                weight = layer.weight.T if layer.fan_in_fan_out else layer.weight  # [out, in]
                products = product(weight), product(weight.T.contiguous())
                layer.forward = partial(_forward, layer, products)
                undo.callback(delattr, layer, "forward")
        layers = layers_of(model)
        for layer in layers:
            if not any(weight.requires_grad for weight in layer.parameters()):
                _speed_up_unadapted(layer, product, undo)
        if frozen_layers:
            lowest_trained = layers[min(frozen_layers, len(layers) - 1)]
            undo.enter_context(lowest_trained.register_forward_pre_hook(_detached))
        yield


def layers_of(model: nn.Module) -> nn.ModuleList:
    """A backbone's stack of layers, whatever its family calls it."""
    stacks = (module for module in model.modules() if isinstance(module, nn.ModuleList))
    return max(stacks, key=len, default=nn.ModuleList())


def _speed_up_unadapted(
    layer: nn.Module, product: Callable[[Tensor], Product], undo: ExitStack
) -> None:
    """Layers below the adapters run forward only."""
    for module in layer.modules():
        if isinstance(module, nn.Linear) and module.bias is None:
            # A module would be taken for a child of that name, and never be called.
            module.forward = partial(product(module.weight))
            undo.callback(delattr, module, "forward")


def _detached(layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return inputs[0].detach(), *inputs[1:]
