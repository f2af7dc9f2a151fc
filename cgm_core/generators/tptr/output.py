"""From the decoder's states to symbols: T-Ptr-lambda, and its ablations. S counts the symbols."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from cgm_core.generators.cgm.heads import attend
from cgm_core.generators.search.tokens import Segment
from schemas.checkpoint import TransformerShape

CLUES = 4


class Output(nn.Module):
    def __init__(self, shape: TransformerShape, generated: int) -> None:
        super().__init__()
        self._pointer, self._generated = shape.pointer, generated
        if generated:
            self.vocabulary = nn.Linear(shape.width, 1 + generated)
        if shape.pointer != "none":
            self.query = nn.Linear(shape.width, shape.width)
            self.clue_weights = nn.Linear(shape.width, CLUES)
            self.shares = nn.Linear(3 * shape.width, 2)  # of the text (lambda), and of generating

    def forward(
        self,
        states: Tensor,  # D [B, T, W]
        contexts: Tensor,  # C_H and C_U [B, T, 2W]
        clues: Tensor,  # [B, T, P, CLUES]
        encoded: Tensor,  # [B, P, W]
        segments: Tensor,  # [B, P]
        symbols: Tensor,  # [B, P]
    ) -> Tensor:
        """Probabilities [B, T, S]."""
        positions = symbols.shape[1]
        if self._generated:
            generating = pad(self.vocabulary(states).softmax(-1), (0, positions))
        if self._pointer == "none":
            return generating

        scores = self.query(states) @ encoded.mT / states.shape[-1] ** 0.5  # [B, T, P]
        scores = scores + (clues * self.clue_weights(states)[:, :, None]).sum(-1)
        text_share, p_gen = self.shares(torch.cat([states, contexts], -1)).sigmoid().chunk(2, -1)
        if self._pointer == "joint":
            attention = attend(scores, segments != Segment.FRAME)
        else:
            in_history = segments == Segment.HISTORY
            text_share = torch.where(in_history.any(-1)[:, None, None], text_share, 1.0)
            on_text = attend(scores, segments == Segment.TEXT)
            attention = text_share * on_text + (1 - text_share) * attend(scores, in_history)

        nothing = states.new_zeros(*states.shape[:2], 1 + self._generated + positions)
        copying = nothing.scatter_add(2, symbols[:, None].expand_as(attention), attention)
        return p_gen * generating + (1 - p_gen) * copying if self._generated else copying
