"""A BERT encoder's layers for inference, on sequences laid end to end with no padding.

Shapes: N tokens in all, R sequences, L the longest of them, H hidden size.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, linear, scaled_dot_product_attention

from cgm_core.kernels.flash import Flash, has_flash
from cgm_core.kernels.int8 import Int8Linear
from cgm_core.kernels.precision import has_bf16_kernels
from cgm_core.kernels.products import Product, prepacked_product
from cgm_core.kernels.tensors import Ragged, rounded_up

# From the embeddings [N, H] and the sequences' lengths, the last hidden states [N, H] in fp32.
Encode = Callable[[Tensor, Sequence[int]], Tensor]

# Enough to fill a CPU's products. More would take memory, and gain no speed.
CPU_TOKENS = 1024
# An encoder's outliers are milder than a language model's, and a small rotation is cheaper.
ROTATION = 16


class Layer(NamedTuple):
    query_key_value: Product
    attention_output: Product
    attention_norm: Callable[[Tensor], Tensor]
    up: Product
    down: Product
    mlp_norm: Callable[[Tensor], Tensor]


def can_speed_up(config: Any) -> bool:
    return config.model_type in ("bert", "roberta", "xlm-roberta") and (
        config.hidden_act == "gelu" and not config.is_decoder
    )


def fast_encoder(encoder: Any, precision: str) -> Encode:
    """Takes an encoder that is merged, in fp32 and on its device, and leaves it as it is."""
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    heads = encoder.config.num_attention_heads

    def product(*stacked: nn.Linear) -> Product:
        weight = torch.cat([layer.weight.detach() for layer in stacked]).to(dtype)
        bias = torch.cat([layer.bias.detach() for layer in stacked]).to(dtype)
        if precision == "int8":
            return Int8Linear(weight, bias, ROTATION)
        if precision == "bf16" and weight.is_cpu and has_bf16_kernels():
            return prepacked_product(weight, bias, CPU_TOKENS)
        return partial(linear, weight=weight, bias=bias)

    def norm(module: nn.LayerNorm) -> Callable[[Tensor], Tensor]:
        weight, bias = module.weight.detach().to(dtype), module.bias.detach().to(dtype)
        return lambda hidden: layer_norm(hidden, weight.shape, weight, bias, module.eps)

    layers = [
        Layer(
            product(attention.self.query, attention.self.key, attention.self.value),
            product(attention.output.dense),
            norm(attention.output.LayerNorm),
            product(layer.intermediate.dense),
            product(layer.output.dense),
            norm(layer.output.LayerNorm),
        )
        for layer in encoder.encoder.layer
        for attention in [layer.attention]
    ]

    @torch.no_grad()
    def encode(embedded: Tensor, lengths: Sequence[int]) -> Tensor:
        hidden = embedded.to(dtype)
        if has_flash(hidden.device, dtype, hidden.shape[1] // heads):
            flash = Flash(lengths, lengths, hidden.device, is_causal=False)
            return _run(layers, hidden, heads, lambda p: flash(p[:, 0], p[:, 1], p[:, 2])).float()
        if hidden.is_cuda:
            return _run(layers, hidden, heads, _padded(lengths, hidden.device)).float()
        groups = list(_groups(lengths))
        states = [
            _run(layers, share, heads, partial(_one_by_one, group))
            for group, share in zip(groups, hidden.split(list(map(sum, groups))), strict=True)
        ]
        return torch.cat(states).float()

    return encode


def _run(
    layers: Sequence[Layer], hidden: Tensor, heads: int, attend: Callable[[Tensor], Tensor]
) -> Tensor:
    """`attend` takes queries, keys and values as [N, 3, heads, size], to [N, heads, size]."""
    tokens, hidden = len(hidden), rounded_up(hidden)
    for layer in layers:
        projected = layer.query_key_value(hidden)[:tokens].unflatten(1, (3, heads, -1))
        context = rounded_up(attend(projected).flatten(1))
        hidden = layer.attention_norm(layer.attention_output(context).add_(hidden))
        hidden = layer.mlp_norm(layer.down(torch.ops.aten.gelu_(layer.up(hidden))).add_(hidden))
    return hidden[:tokens]


def _groups(lengths: Sequence[int]) -> Iterator[list[int]]:
    group: list[int] = []
    for length in lengths:
        if group and sum(group) + length > CPU_TOKENS:
            yield group
            group = []
        group.append(length)
    yield group


def _attend(projected: Tensor, mask: Tensor | None = None) -> Tensor:
    """[R, L, 3, heads, size] to [R, L, heads, size]."""
    query, key, value = projected.permute(2, 0, 3, 1, 4)
    return scaled_dot_product_attention(query, key, value, mask).transpose(1, 2)


def _one_by_one(lengths: list[int], projected: Tensor) -> Tensor:
    """Padding costs a CPU more than a call for each sequence does; on a GPU it is the reverse."""
    return torch.cat([_attend(share)[0] for share in projected[None].split(lengths, 1)])


def _padded(lengths: Sequence[int], device: torch.device) -> Callable[[Tensor], Tensor]:
    rows = Ragged(lengths, device)
    return lambda projected: rows.unpad(_attend(rows.pad(projected), rows.present[:, None, None]))
