"""A pretrained model that embeds text, as BERTScore and SimCSE need it."""

from typing import Any

from transformers import AutoModel

from cgm_core.checkpoint.hub import Pretrained
from cgm_core.kernels.precision import choose_device

BATCH_SIZE = 64


def load_embedder(name: str, layers: int | None = None) -> tuple[Any, Any]:
    """The model, on a GPU if there is one, and a tokenizer that cuts to what it can take."""
    pretrained = Pretrained(name)
    # RoBERTa keeps two of its positions for padding.
    longest = min(getattr(pretrained.config(), "max_position_embeddings", 514) - 2, 512)
    model = pretrained.model(AutoModel, layers).to(choose_device("auto")).eval()
    return model, pretrained.tokenizer(model_max_length=longest)
