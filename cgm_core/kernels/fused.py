"""A Llama backbone's layers in fewer and larger operations, for packed passes.

Projections that read one input are one product, and the rest is done in place. N is the tokens.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm, silu

from cgm_core.kernels.int8 import Int8Linear
from cgm_core.kernels.products import Product, plain_product
from cgm_core.kernels.rotary import rotation
from cgm_core.kernels.tensors import rounded_up

# From a layer's index, [N, heads, head size] queries, keys and values, and the scale.
Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]


class Layer(NamedTuple):
    attention_norm: Tensor
    query_key_value: Product
    attention_output: Product
    mlp_norm: Tensor
    gate_and_up: Callable[[Tensor], Sequence[Tensor]]
    down: Product


def can_fuse(config: Any) -> bool:
    return config.model_type == "llama" and (
        config.hidden_act == "silu" and not (config.attention_bias or config.mlp_bias)
    )


def fuse(layer: Any, in_int8: bool) -> Layer:
    """Takes a layer that is final: merged, on its device, and of its type.

    The layer itself, which padded batches use, goes on working from the same weights.
    """
    product = _quantised if in_int8 else _plain
    return Layer(
        layer.input_layernorm.weight,
        product(layer.self_attn, ["q_proj", "k_proj", "v_proj"]),
        product(layer.self_attn, ["o_proj"]),
        layer.post_attention_layernorm.weight,
        _gate_and_up(layer.mlp, product),
        product(layer.mlp, ["down_proj"]),
    )


class FusedLlama:
    def __init__(self, backbone: Any, layers: Sequence[Layer]) -> None:
        self._config, self._rotary = backbone.config, backbone.rotary_emb
        self._last_norm, self._layers = backbone.norm.weight, layers

    def __call__(self, hidden: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """The last hidden states [N, H], from embeddings in `hidden` that may be written over."""
        config, size = self._config, self._config.head_dim
        queries, keys = config.num_attention_heads, config.num_key_value_heads
        cos, sin = (table[0, :, None] for table in self._rotary(hidden, positions[None]))
        rotate = rotation(cos, sin, [queries, keys])
        tokens, hidden = len(hidden), rounded_up(hidden)
        for index, layer in enumerate(self._layers):
            projected = layer.query_key_value(self._norm(hidden, layer.attention_norm))[:tokens]
            turning, value = projected.unflatten(1, (-1, size)).split([queries + keys, keys], 1)
            query, key = rotate(turning)
            context = attend(index, query, key, value, size**-0.5).flatten(1)
            hidden += layer.attention_output(rounded_up(context))

            gate, up = layer.gate_and_up(self._norm(hidden, layer.mlp_norm))
            hidden += layer.down(silu(gate).mul_(up))
        return self._norm(hidden[:tokens], self._last_norm)

    def _norm(self, hidden: Tensor, weight: Tensor) -> Tensor:
        if hidden.is_cuda:  # only there is it one kernel
            return rms_norm(hidden, weight.shape, weight, self._config.rms_norm_eps)
        wide = hidden.to(torch.float32, copy=True)
        length = torch.linalg.vector_norm(wide, dim=-1, keepdim=True)
        scale = length.square_().div_(hidden.shape[-1]).add_(self._config.rms_norm_eps).rsqrt_()
        return wide.mul_(scale).to(hidden.dtype).mul_(weight)


def _gate_and_up(
    mlp: Any, product: Callable[[nn.Module, Sequence[str]], Product]
) -> Callable[[Tensor], Sequence[Tensor]]:
    """On a GPU the halves of one product would take the slow, strided path of each operation."""
    if mlp.gate_proj.weight.is_cuda:
        gate, up = product(mlp, ["gate_proj"]), product(mlp, ["up_proj"])
        return lambda hidden: (gate(hidden), up(hidden))
    both = product(mlp, ["gate_proj", "up_proj"])
    return lambda hidden: both(hidden).chunk(2, 1)


def _plain(parent: nn.Module, names: Sequence[str]) -> Product:
    """One matrix, of which the layers' own weights become views: it takes no more memory."""
    layers = [getattr(parent, name) for name in names]
    weight = torch.cat([layer.weight for layer in layers])
    if weight.is_cpu and weight.dtype == torch.bfloat16:
        weight = weight.T.contiguous().T  # the layout that oneDNN reads quickest
    shares = weight.split([layer.out_features for layer in layers])
    for layer, share in zip(layers, shares, strict=True):
        layer.weight.data = share
    return plain_product(weight)


def _quantised(parent: nn.Module, names: Sequence[str]) -> Product:
    """One product, whose parts take the layers' places."""
    weights = [getattr(parent, name).weight for name in names]
    product = Int8Linear(torch.cat(weights))
    shared = _SharedProduct(product, [len(weight) for weight in weights])
    for index, name in enumerate(names):
        setattr(parent, name, _Part(shared, index))
    return product


class _SharedProduct:
    """Projections of one input ask in turn, and the product is made once for them all."""

    def __init__(self, product: Product, sizes: list[int]) -> None:
        self._product, self._sizes = product, sizes
        self._latest: tuple[Tensor, Sequence[Tensor]] | None = None

    def part(self, index: int, inputs: Tensor) -> Tensor:
        latest = self._latest
        if latest is None or latest[0] is not inputs:
            latest = inputs, self._product(inputs).split(self._sizes, -1)
        self._latest = latest if index + 1 < len(self._sizes) else None
        return latest[1][index]


class _Part(nn.Module):
    def __init__(self, shared: _SharedProduct, index: int) -> None:
        super().__init__()
        self._shared, self._index = shared, index

    def forward(self, inputs: Tensor) -> Tensor:
        return self._shared.part(self._index, inputs)
