"""Texts as unit vectors, from a sentence encoder."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch

from cgm_core.metrics.embedder import BATCH_SIZE, load_embedder

MOST_TOKENS = 128
# Logs repeat themselves, and a small one is embedded for the fit and again to be assigned.
REMEMBERED_TEXTS = 20_000


class SentenceEncoder:
    """The mean of the tokens' states, as sentence-transformers' models are trained to give it."""

    def __init__(self, name: str) -> None:
        self._model, self._tokenizer = load_embedder(name)
        self._known: dict[str, np.ndarray] = {}

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width]. An empty text is all zeros."""
        width, known = self._model.config.hidden_size, self._known
        vectors = {text: known[text] for text in texts if text in known}
        vectors[""] = np.zeros(width, np.float32)
        # Batches of like lengths waste little on padding.
        new = sorted(set(texts) - vectors.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), BATCH_SIZE):
            batch = new[start : start + BATCH_SIZE]
            vectors.update(zip(batch, self._embed(batch), strict=True))
        if len(known) < REMEMBERED_TEXTS:
            known.update((text, vectors[text].copy()) for text in new[:REMEMBERED_TEXTS])
        return np.array([vectors[text] for text in texts], np.float32).reshape(len(texts), width)

    @torch.inference_mode()
    def _embed(self, texts: list[str]) -> np.ndarray:
        longest = min(MOST_TOKENS, self._tokenizer.model_max_length)
        inputs = self._tokenizer(
            texts, padding=True, truncation=True, max_length=longest, return_tensors="pt"
        ).to(self._model.device)
        states = self._model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
        return torch.nn.functional.normalize(states.sum(1), dim=-1).cpu().numpy()


@lru_cache(maxsize=1)
def load_encoder(name: str) -> SentenceEncoder:
    """Once for each process."""
    return SentenceEncoder(name)
