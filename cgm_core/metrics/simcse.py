"""The cosine of two sentence embeddings. It is called SimCSE only for a SimCSE checkpoint."""

from collections.abc import Sequence
from itertools import chain
from pathlib import PurePath

import torch

from cgm_core.metrics.embedder import BATCH_SIZE, load_embedder


class SentenceCosine:
    def __init__(self, name: str) -> None:
        short_name = "-".join(PurePath(name).name.lower().split())
        if "simcse" in short_name:
            # SimCSE's unsupervised checkpoints use their pooler only in training.
            self.metric, self._pooling = "simcse", "cls" if "unsup" in short_name else "pooler"
        else:
            self.metric, self._pooling = f"cosine_{short_name}", "mean"
        self.signature = f"{name}|pooling:{self._pooling}"
        self._model, self._tokenizer = load_embedder(name)

    def score(self, rewrites: Sequence[str], references: Sequence[str]) -> list[float]:
        sentences = sorted({*chain(rewrites, references)}, key=lambda text: (len(text), text))
        vectors: dict[str, torch.Tensor] = {}
        for start in range(0, len(sentences), BATCH_SIZE):
            batch = sentences[start : start + BATCH_SIZE]
            vectors.update(zip(batch, self._embed(batch), strict=True))
        return [float(vectors[a] @ vectors[b]) for a, b in zip(rewrites, references, strict=True)]

    @torch.inference_mode()
    def _embed(self, sentences: list[str]) -> torch.Tensor:
        inputs = self._tokenizer(sentences, padding=True, truncation=True, return_tensors="pt")
        output = self._model(**inputs.to(self._model.device))
        if self._pooling == "pooler":
            pooled = output.pooler_output
        elif self._pooling == "cls":
            pooled = output.last_hidden_state[:, 0]
        else:  # a sum points the way the mean does
            pooled = (output.last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
        return torch.nn.functional.normalize(pooled, dim=-1).cpu()
