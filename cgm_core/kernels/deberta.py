"""A DeBERTa-v3 encoder's layers on sequences laid end to end, each with its own mask and positions.

The library's forward pass pads, and projects 512 relative positions in every layer, which costs
more than a short sequence does. Shapes: N tokens, R sequences of up to L tokens, A heads.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cgm_core.kernels.tensors import Ragged, joined

# Tokens further apart than this all count as this far.
REACH = 64


class Layout(NamedTuple):
    """A token sees those of its own branch, and those of branch 0."""

    positions: Sequence[int]
    branches: Sequence[int]


# From queries, keys and values [N, A, size], and the queries and keys of the distances, the
# contexts [N, A, size].
Attend = Callable[[Sequence[Tensor], Sequence[Tensor]], Tensor]


def is_deberta_v3(config: Any) -> bool:
    return (
        config.model_type == "deberta-v2"
        and config.relative_attention
        and getattr(config, "share_att_key", False)
        and not config.position_biased_input
        and not getattr(config, "conv_kernel_size", 0)
    )


def encode(encoder: Any, hidden: Tensor, layouts: Sequence[Layout]) -> Tensor:
    """The last hidden states [N, H], from the embeddings [N, H]. There is no dropout."""
    table = encoder.get_rel_embedding()
    middle = len(table) // 2
    relative = table[middle - REACH : middle + REACH + 1]
    # Padding costs a CPU more than a call for each sequence does; on a GPU it is the reverse.
    groups = [[layout] for layout in layouts] if hidden.is_cpu else [list(layouts)]
    sizes = [sum(len(layout.positions) for layout in group) for group in groups]
    attentions = [_attention(group, hidden.device) for group in groups]
    for layer in encoder.layer:
        own, merged = layer.attention.self, layer.attention.output
        both, heads = torch.cat([hidden, relative]), (own.num_attention_heads, -1)
        *queries, by_query = own.query_proj(both).unflatten(1, heads).split([*sizes, len(relative)])
        *keys, by_key = own.key_proj(both).unflatten(1, heads).split([*sizes, len(relative)])
        values = own.value_proj(hidden).unflatten(1, heads).split(sizes)
        shares = zip(attentions, queries, keys, values, strict=True)
        context = torch.cat([attend(qkv, (by_query, by_key)) for attend, *qkv in shares])
        hidden = merged.LayerNorm(merged.dense(context.flatten(1)) + hidden)
        hidden = layer.output.LayerNorm(layer.output.dense(layer.intermediate(hidden)) + hidden)
    return hidden


def _attention(layouts: Sequence[Layout], device: torch.device) -> Attend:
    rows = Ragged([len(layout.positions) for layout in layouts], device)
    positions, branches = (
        rows.pad(joined(column, device))[:, None, None] for column in zip(*layouts, strict=True)
    )  # each [R, 1, 1, L]
    distances = (positions.mT - positions).clamp(-REACH, REACH) + REACH  # [R, 1, L, L]
    unseen = (branches != 0) & (branches != branches.mT) | ~rows.present[:, None, None]

    def attend(qkv: Sequence[Tensor], relative: Sequence[Tensor]) -> Tensor:
        query, key, value = (rows.pad(tensor).transpose(1, 2) for tensor in qkv)  # [R, A, L, size]
        by_query, by_key = (tensor.permute(1, 2, 0) for tensor in relative)
        index = distances.expand(-1, query.shape[1], -1, -1)
        scores = query @ key.mT + (query @ by_key).gather(3, index)
        scores = scores + (key @ by_query).gather(3, index.mT).mT
        scores = (scores / (3 * query.shape[-1]) ** 0.5).masked_fill(unseen, -torch.inf)
        return rows.unpad((scores.softmax(-1) @ value).transpose(1, 2))

    return attend
