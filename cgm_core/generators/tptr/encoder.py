"""The encoder: the lower layers of a pretrained BERT-like model, or a new one."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import AutoModel, BertConfig, BertModel

from cgm_core.checkpoint.adapters import add_adapter
from cgm_core.checkpoint.backbones import load_backbone
from cgm_core.generators.tptr.layers import HEAD_WIDTH
from cgm_core.generators.tptr.pieces import HASHED_WORDS, Splitter
from cgm_core.generators.tptr.symbols import TURNS_TOLD_APART
from schemas.checkpoint import GeneratorConfig, TransformerShape
from schemas.errors import CheckpointError

LAYERS_FROM_SCRATCH = 6
ROWS_ON_A_CPU = 12


class Encoder(nn.Module):
    """A token's input is its word's, its position's and its turn's embedding."""

    def __init__(self, config: GeneratorConfig, shape: TransformerShape) -> None:
        super().__init__()
        if config.backbone is None:
            self.bert, tokenizer = _new_bert(shape), None
        else:
            self.bert, tokenizer = load_backbone(config.backbone, AutoModel, shape.encoder_layers)
            if tokenizer.cls_token_id is None or tokenizer.sep_token_id is None:
                raise CheckpointError(f"{config.backbone.name} is not a BERT-like encoder")
            self.bert.pooler = None
            add_adapter(self.bert, config.lora_rank)
        self.splitter = Splitter(tokenizer)
        # RoBERTa's positions start at 2.
        self.context: int = self.bert.config.max_position_embeddings - 2
        self.turns = nn.Embedding(TURNS_TOLD_APART, self.bert.get_input_embeddings().embedding_dim)
        nn.init.normal_(self.turns.weight, std=0.02)
        size = self.bert.config.hidden_size
        self.projection = nn.Sequential(nn.Linear(size, shape.width), nn.LayerNorm(shape.width))

    def forward(self, ids: Tensor, turns: Tensor, present: Tensor) -> Tensor:
        """Encodings [B, P, W] from three [B, P] tensors, padded on the right."""
        if self.training or ids.is_cuda:
            return self._encode(ids, turns, present)
        # The decoder gains by many rows, but a CPU pays here for every padded position.
        encoded = []
        for rows in zip(*(t.split(ROWS_ON_A_CPU) for t in (ids, turns, present)), strict=True):
            longest = int(rows[2].sum(1).max())
            states = self._encode(*(tensor[:, :longest] for tensor in rows))
            encoded.append(pad(states, (0, 0, 0, ids.shape[1] - longest)))
        return torch.cat(encoded)

    def _encode(self, ids: Tensor, turns: Tensor, present: Tensor) -> Tensor:
        words = self.bert.get_input_embeddings()(ids)
        inputs = words + self.turns(turns).to(words.dtype)
        hidden = self.bert(inputs_embeds=inputs, attention_mask=present).last_hidden_state
        return self.projection(hidden.float())


def _new_bert(shape: TransformerShape) -> Any:
    sizes: dict[str, Any] = {
        "vocab_size": HASHED_WORDS + 2,
        "pad_token_id": None,
        "hidden_size": shape.width,
        "intermediate_size": 4 * shape.width,
        "num_attention_heads": max(1, shape.width // HEAD_WIDTH),
        "num_hidden_layers": shape.encoder_layers or LAYERS_FROM_SCRATCH,
    }
    return BertModel(BertConfig(**sizes), add_pooling_layer=False)
