"""A DeBERTa-v3 encoder's layers on sequences laid end to end, each with its own mask and positions.

The library's forward pass pads, and projects 512 relative positions in every layer, which costs
more than a short sequence does. Shapes: N tokens in all, L those of one sequence, A heads.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

# Tokens further apart than this all count as this far.
REACH = 64


class Layout(NamedTuple):
    positions: Tensor  # [L]
    visible: Tensor  # [L, L], True where the row's token may attend to the column's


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
    sizes = [len(layout.positions) for layout in layouts]
    distances = [(p[:, None] - p).clamp(-REACH, REACH) + REACH for p, _ in layouts]
    for layer in encoder.layer:
        own, merged = layer.attention.self, layer.attention.output
        both = torch.cat([hidden, relative])
        *queries, by_query = _heads(own.query_proj(both), own).split([*sizes, len(relative)], 1)
        *keys, by_key = _heads(own.key_proj(both), own).split([*sizes, len(relative)], 1)
        values = _heads(own.value_proj(hidden), own).split(sizes, 1)
        contexts = []
        for query, key, value, distance, layout in zip(
            queries, keys, values, distances, layouts, strict=True
        ):
            index = distance.expand(len(query), -1, -1)  # [A, L, L]
            scores = query @ key.mT + (query @ by_key.mT).gather(2, index)
            scores = scores + (key @ by_query.mT).gather(2, index.mT).mT
            scores = (scores / (3 * query.shape[-1]) ** 0.5).masked_fill(
                ~layout.visible, -torch.inf
            )
            contexts.append((scores.softmax(-1) @ value).transpose(0, 1).flatten(1))
        hidden = merged.LayerNorm(merged.dense(torch.cat(contexts)) + hidden)
        hidden = layer.output.LayerNorm(layer.output.dense(layer.intermediate(hidden)) + hidden)
    return hidden


def _heads(states: Tensor, attention: Any) -> Tensor:
    """[N, H] as [A, N, head size]."""
    return states.unflatten(1, (attention.num_attention_heads, -1)).transpose(0, 1)
