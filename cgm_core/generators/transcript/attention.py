"""Attention over a tree of tokens, at the cost of what each token sees and not of the whole tree.

Shapes: N tokens in the tree, Q of them in a stretch, and S that the stretch sees.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

TREE_ATTENTION = "cgm_tree"
# A CPU pays for each masked pair of tokens; a GPU pays for each call.
STRETCH_TOKENS = {"cpu": 64, "cuda": 4096}


class Stretch(NamedTuple):
    """Consecutive tokens of a tree, which mostly share their ancestors."""

    seen: Tensor  # [S], into N
    mask: Tensor  # [Q, S]


def stretches_of(ancestry: Tensor, device: torch.device) -> list[Stretch]:
    stretches = []
    for rows in ancestry.split(STRETCH_TOKENS.get(device.type, len(ancestry))):
        seen = rows.any(0).nonzero()[:, 0]
        stretches.append(Stretch(seen.to(device), rows[:, seen].to(device)))
    return stretches


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    """Takes [1, heads, N, head size], and gives [1, N, heads, head size]."""
    stretches: list[Stretch] = options["stretches"]
    queries = query.split([len(stretch.mask) for stretch in stretches], 2)
    outputs = [
        scaled_dot_product_attention(
            own,
            key.index_select(2, stretch.seen),
            value.index_select(2, stretch.seen),
            stretch.mask,
            scale=options.get("scaling"),
            enable_gqa=True,
        ).transpose(1, 2)
        for own, stretch in zip(queries, stretches, strict=True)
    ]
    return torch.cat(outputs, 1), None


AttentionInterface.register(TREE_ATTENTION, _attend)
