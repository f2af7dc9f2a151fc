"""The decoder's layers. Shapes: B rows, P prompt positions, T output positions, W width."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

DROPOUT = 0.1
HEAD_WIDTH = 64


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = max(1, width // HEAD_WIDTH)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)

    def memorise(self, states: Tensor) -> Tensor:
        """Keys and values [B, 2, heads, positions, W / heads] of `states` [B, positions, W]."""
        return self.key_value(states).unflatten(-1, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def forward(self, states: Tensor, memory: Tensor, allowed: Tensor) -> Tensor:
        query = self.query(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        keys, values = memory.unbind(1)
        context = scaled_dot_product_attention(query, keys, values, attn_mask=allowed)
        return self.output(context.transpose(1, 2).flatten(2))


class LayerMemory(NamedTuple):
    """Keys and values of the output so far, and of the history's and the text's encodings."""

    written: Tensor
    history: Tensor
    text: Tensor


class DecoderLayer(nn.Module):
    """Self-attention (M), attention over history (C_H) and text (C_U), then feed-forward (D)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.on_written, self.on_history, self.on_text = (Attention(width) for _ in range(3))
        self.norms = nn.ModuleList(nn.LayerNorm(size) for size in (width, width, 2 * width))
        self.feed_forward = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(DROPOUT)

    def remember(self, history: Tensor, text: Tensor) -> LayerMemory:
        nothing = self.on_written.memorise(text[:, :0])
        return LayerMemory(nothing, self.on_history.memorise(history), self.on_text.memorise(text))

    def forward(
        self, states: Tensor, memory: LayerMemory, in_history: Tensor, in_text: Tensor
    ) -> tuple[Tensor, Tensor, LayerMemory]:
        """Gives D [B, T, W], C_H and C_U side by side [B, T, 2W], and the memory with `states`."""
        normed = self.norms[0](states)
        written = torch.cat([memory.written, self.on_written.memorise(normed)], 3)
        new, total = states.shape[1], written.shape[3]
        causal = in_text.new_ones(new, total).tril(total - new)
        states = states + self.dropout(self.on_written(normed, written, causal))

        normed = self.norms[1](states)
        from_history = self.on_history(normed, memory.history, in_history[:, None, None])
        from_text = self.on_text(normed, memory.text, in_text[:, None, None])
        contexts = torch.cat([from_history, from_text], -1)
        joined = self.norms[2](states.repeat(1, 1, 2) + self.dropout(contexts))
        states = states + self.dropout(self.feed_forward(joined))
        return states, contexts, memory._replace(written=written)
