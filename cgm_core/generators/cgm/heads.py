"""Copy heads. Equation numbers are those of the CGM paper; docs/method.md lists them.

Shapes: B rows, P prompt positions, T output positions, H hidden size, V vocabulary.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad

from cgm_core.generators.search.tokens import Segment
from schemas.checkpoint import HeadName


class Memory(NamedTuple):
    """What a head keeps of the prompts."""

    ids: Tensor  # [B, P], 0 on the frame
    segments: Tensor  # [B, P]
    keys: Tensor  # [B, P, the head's own width]

    @classmethod
    def of(cls, ids: Tensor, segments: Tensor, keys: Tensor) -> "Memory":
        """Markers lie outside the vocabulary, so they must not index it."""
        return cls(ids.masked_fill(segments == Segment.FRAME, 0), segments, keys)

    def select(self, rows: Tensor) -> "Memory":
        return Memory(self.ids[rows], self.segments[rows], self.keys[rows])


class Copy(NamedTuple):
    p_gen: Tensor  # [B, T]
    attention: Tensor  # [B, T, P], summing to 1 over the prompt's own tokens


def mix(
    p_vocab: Tensor, p_gen: Tensor, attention: Tensor, ids: Tensor, out: Tensor | None = None
) -> Tensor:
    """Equations (6) and (7): p_gen P_vocab(w) + (1 - p_gen) * the attention on positions of w."""
    p_gen = p_gen[:, None]  # [N, 1] for N positions; p_vocab is [N, V], the other two [N, P]
    return torch.mul(p_gen, p_vocab, out=out).scatter_add_(1, ids, (1 - p_gen) * attention)


def attend(scores: Tensor, allowed: Tensor) -> Tensor:
    """Softmax of [B, T, P] over the `allowed` [B, P] positions; all 0 where there is none."""
    allowed = allowed[:, None]
    return scores.masked_fill(~allowed, torch.finfo(scores.dtype).min).softmax(-1) * allowed


class CopyHead(nn.Module):
    """Backbones differ widely in the scale of their states, so heads read them normalised."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.generate = nn.Linear(size, 1)
        nn.init.zeros_(self.generate.weight)

    def keys(self, hidden: Tensor, output_embeddings: Tensor) -> Tensor:
        """One key for each prompt position, from two [B, P, H] tensors."""
        raise NotImplementedError

    def forward(self, hidden: Tensor, memory: Memory) -> Copy:
        raise NotImplementedError

    def p_gen(self, hidden: Tensor, offset: Tensor | float = 0.0) -> Tensor:
        """Equation (2)."""
        return torch.sigmoid(self.generate(hidden).squeeze(-1) + offset)


def normalise(hidden: Tensor) -> Tensor:
    return layer_norm(hidden.float(), hidden.shape[-1:])


class UniformHead(CopyHead):
    """The 0/1 mask alone: every token of the prompt is as likely as any other."""

    def keys(self, hidden: Tensor, output_embeddings: Tensor) -> Tensor:
        return hidden[..., :0]

    def forward(self, hidden: Tensor, memory: Memory) -> Copy:
        scores = hidden.new_zeros(*hidden.shape[:2], memory.ids.shape[1])
        return Copy(self.p_gen(hidden), attend(scores, memory.segments != Segment.FRAME))


class MaskHead(CopyHead):
    """Equations (4) and (5): a prompt token's output embedding against tanh(W h + b)."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.query = nn.Linear(size, size)

    def keys(self, hidden: Tensor, output_embeddings: Tensor) -> Tensor:
        return output_embeddings

    def attention(self, hidden: Tensor, memory: Memory) -> Tensor:
        scores = torch.tanh(self.query(hidden)) @ memory.keys.mT  # [B, T, P]
        return attend(scores, memory.segments != Segment.FRAME)

    def forward(self, hidden: Tensor, memory: Memory) -> Copy:
        return Copy(self.p_gen(hidden), self.attention(hidden, memory))


class MaskContextHead(MaskHead):
    """PG-GPT: p_gen also sees the mask's context vector."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.context = nn.Linear(size, 1, bias=False)

    def forward(self, hidden: Tensor, memory: Memory) -> Copy:
        attention = self.attention(hidden, memory)
        context = attention @ memory.keys  # [B, T, H]
        return Copy(self.p_gen(hidden, self.context(context).squeeze(-1)), attention)


class PointerHead(CopyHead):
    """Attention over positions, apart for history and text, mixed by Su et al.'s lambda."""

    WIDTH = 128

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.query = nn.Linear(size, self.WIDTH)
        self.key = nn.Linear(2 * size, self.WIDTH, bias=False)
        self.lambda_state = nn.Linear(size, 1)
        self.lambda_context = nn.Linear(size, 2, bias=False)
        with torch.no_grad():
            # Start by pointing just after a position whose state is like the present one.
            self.key.weight[:, size:] = self.query.weight
            self.lambda_state.weight.zero_()
            self.lambda_context.weight.zero_()

    def keys(self, hidden: Tensor, output_embeddings: Tensor) -> Tensor:
        previous = pad(hidden, (0, 0, 1, -1))
        # w.C is the attention's mean of w.h, so two numbers a position stand for the contexts.
        key = self.key(torch.cat([hidden, previous], -1))
        return torch.cat([key, self.lambda_context(hidden)], -1)  # [B, P, WIDTH + 2]

    def forward(self, hidden: Tensor, memory: Memory) -> Copy:
        keys, history_values, text_values = memory.keys.split([self.WIDTH, 1, 1], -1)
        scores = self.query(hidden) @ keys.mT / self.WIDTH**0.5  # [B, T, P]
        in_history = memory.segments == Segment.HISTORY
        on_history = attend(scores, in_history)
        on_text = attend(scores, memory.segments == Segment.TEXT)

        # Not `@`: its gradient is an outer product, for which torch on CUDA needs a C compiler.
        contexts = on_history * history_values.mT + on_text * text_values.mT
        logit = self.lambda_state(hidden) + contexts.sum(-1, keepdim=True)
        text_share = torch.where(in_history.any(-1)[:, None, None], logit.sigmoid(), 1.0)
        return Copy(self.p_gen(hidden), text_share * on_text + (1 - text_share) * on_history)


HEADS: dict[HeadName, Callable[[int], CopyHead | None]] = {
    "none": lambda size: None,
    "mask": MaskHead,
    "mask-context": MaskContextHead,
    "uniform": UniformHead,
    "pointer": PointerHead,
}
