"""A Llama backbone's layers in fewer and larger operations, for packed passes.

Projections that read one input are one product, and the rest is done in place. N is the tokens.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, silu

from cgm_core.kernels.tensors import rounded_up

Product = Callable[[Tensor], Tensor]
# From a layer's index, [N, heads, head size] queries, keys and values, and the scale.
Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]


class Layer(NamedTuple):
    attention_norm: Tensor
    query_key_value: Product
    attention_output: Product
    mlp_norm: Tensor
    gate_up: Product
    down: Product


def can_fuse(config: Any) -> bool:
    return config.model_type == "llama" and (
        config.hidden_act == "silu" and not (config.attention_bias or config.mlp_bias)
    )


def plain_product(weight: Tensor) -> Product:
    return partial(linear, weight=weight)


class FusedLlama:
    """Takes a backbone that is final: merged, on its device, and of its type."""

    def __init__(self, backbone: Any, product: Callable[[Tensor], Product]) -> None:
        self._config, self._rotary = backbone.config, backbone.rotary_emb
        self._last_norm = backbone.norm.weight
        self._layers = [
            Layer(
                layer.input_layernorm.weight,
                product(_stacked([attention.q_proj, attention.k_proj, attention.v_proj])),
                product(_stacked([attention.o_proj])),
                layer.post_attention_layernorm.weight,
                product(_stacked([layer.mlp.gate_proj, layer.mlp.up_proj])),
                product(_stacked([layer.mlp.down_proj])),
            )
            for layer in backbone.layers
            for attention in [layer.self_attn]
        ]

    def __call__(self, hidden: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """The last hidden states [N, H], from embeddings in `hidden` that may be written over."""
        config, size = self._config, self._config.head_dim
        queries, keys = config.num_attention_heads, config.num_key_value_heads
        cos, sin = (table[0, :, None] for table in self._rotary(hidden, positions[None]))
        sin[..., : size // 2] *= -1
        tokens, hidden = len(hidden), rounded_up(hidden)
        for index, layer in enumerate(self._layers):
            projected = layer.query_key_value(self._norm(hidden, layer.attention_norm))[:tokens]
            turning, value = projected.unflatten(1, (-1, size)).split([queries + keys, keys], 1)
            turned = turning.roll(size // 2, -1).mul_(sin).addcmul_(turning, cos)
            query, key = turned.split([queries, keys], 1)
            context = attend(index, query, key, value, size**-0.5).flatten(1)
            hidden += layer.attention_output(rounded_up(context))

            gate, up = layer.gate_up(self._norm(hidden, layer.mlp_norm)).chunk(2, 1)
            hidden += layer.down(silu(gate).mul_(up))
        return self._norm(hidden[:tokens], self._last_norm)

    def _norm(self, hidden: Tensor, weight: Tensor) -> Tensor:
        wide = hidden.to(torch.float32, copy=True)
        length = torch.linalg.vector_norm(wide, dim=-1, keepdim=True)
        scale = length.square_().div_(hidden.shape[-1]).add_(self._config.rms_norm_eps).rsqrt_()
        return wide.mul_(scale).to(hidden.dtype).mul_(weight)


def _stacked(layers: Sequence[nn.Linear]) -> Tensor:
    """One matrix, of which the layers' own weights become views: it takes no more memory."""
    weight = torch.cat([layer.weight for layer in layers])
    if weight.is_cpu and weight.dtype == torch.bfloat16:
        weight = weight.T.contiguous().T  # the layout that oneDNN reads quickest
    shares = weight.split([layer.out_features for layer in layers])
    for layer, share in zip(layers, shares, strict=True):
        layer.weight.data = share
    return weight
