"""Su et al.'s baselines: LSTMs in place of the Transformer. Shapes are named in `layers`."""

import torch
from torch import Tensor, nn

from cgm_core.generators.tptr.layers import DROPOUT, Attention, LayerMemory
from cgm_core.generators.tptr.pieces import HASHED_WORDS, Splitter
from cgm_core.generators.tptr.symbols import TURNS_TOLD_APART
from schemas.checkpoint import TransformerShape

USUAL_ENCODER_LAYERS = 2


class BothWays(nn.Module):
    """A bidirectional layer that never reads padding before a word.

    `nn.LSTM` needs packed rows for that, which a CPU's fused kernel does not take.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ahead, self.back = (nn.LSTM(width, width // 2, batch_first=True) for _ in range(2))

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        places = torch.arange(present.shape[1], device=present.device)
        mirror = torch.where(present, present.sum(1, keepdim=True) - 1 - places, places)
        mirror = mirror[..., None].expand_as(states)
        ahead, back = self.ahead(states)[0], self.back(states.gather(1, mirror))[0]
        return torch.cat([ahead, back.gather(1, mirror[..., : back.shape[2]])], -1)


class LstmEncoder(nn.Module):
    """A token's input is its word's and its turn's embedding."""

    context = 510  # as long as the Transformer's

    def __init__(self, shape: TransformerShape) -> None:
        super().__init__()
        self.splitter = Splitter(None)
        self.words = nn.Embedding(HASHED_WORDS + 2, shape.width)
        self.turns = nn.Embedding(TURNS_TOLD_APART, shape.width)
        # Small and then normalised, as BERT's are, so that a few steps can move them.
        for embedding in (self.words, self.turns):
            nn.init.normal_(embedding.weight, std=0.02)
        layers = shape.encoder_layers or USUAL_ENCODER_LAYERS
        self.layers = nn.ModuleList(BothWays(shape.width) for _ in range(layers))
        self.first_norm, self.last_norm = nn.LayerNorm(shape.width), nn.LayerNorm(shape.width)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, ids: Tensor, turns: Tensor, present: Tensor) -> Tensor:
        """Encodings [B, P, W] from three [B, P] tensors, padded on the right."""
        states = self.first_norm(self.words(ids) + self.turns(turns))
        for layer in self.layers:
            states = layer(self.dropout(states), present)
        return self.last_norm(states)


class LstmDecoder(nn.Module):
    """Stands for all the `DecoderLayer`s: an LSTM whose top state attends (Luong et al. 2015)."""

    def __init__(self, shape: TransformerShape) -> None:
        super().__init__()
        self.lstm = nn.LSTM(shape.width, shape.width, shape.decoder_layers, batch_first=True)
        self.on_history, self.on_text = Attention(shape.width), Attention(shape.width)
        self.join = nn.Linear(3 * shape.width, shape.width)
        self.dropout = nn.Dropout(DROPOUT)

    def remember(self, history: Tensor, text: Tensor) -> LayerMemory:
        """What was written is kept as the LSTM's states and cells [B, 2, layers, W]."""
        nothing = text.new_zeros(len(text), 2, self.lstm.num_layers, text.shape[2])
        return LayerMemory(nothing, self.on_history.memorise(history), self.on_text.memorise(text))

    def forward(
        self, states: Tensor, memory: LayerMemory, in_history: Tensor, in_text: Tensor
    ) -> tuple[Tensor, Tensor, LayerMemory]:
        """Gives D [B, T, W], C_H and C_U side by side [B, T, 2W], and the memory after `states`."""
        before = memory.written.permute(1, 2, 0, 3).contiguous().unbind()
        states, after = self.lstm(self.dropout(states), before)
        from_history = self.on_history(states, memory.history, in_history[:, None, None])
        from_text = self.on_text(states, memory.text, in_text[:, None, None])
        contexts = torch.cat([from_history, from_text], -1)
        joined = self.join(self.dropout(torch.cat([states, contexts], -1))).tanh()
        return joined, contexts, memory._replace(written=torch.stack(after).permute(2, 0, 1, 3))
