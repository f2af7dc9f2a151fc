"""CGM on the paper's prompts, which are read anew for each turn. Shapes are named in `heads`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.cgm.heads import Memory
from cgm_core.generators.cgm.prompter import SPELLINGS, Marker, Prompter
from cgm_core.generators.search.stepwise import Lesson
from cgm_core.generators.search.tokens import Prompt
from cgm_core.kernels.tensors import TINY, padded, presence
from schemas.checkpoint import GeneratorShape


@dataclass
class State:
    """A batch in the middle of decoding."""

    cache: Any
    attended: Tensor  # [B, positions so far], False on padding
    memory: Memory

    def select(self, rows: Tensor) -> None:
        self.cache.reorder_cache(rows)
        self.attended, self.memory = self.attended[rows], self.memory.select(rows)


class CGM(CopyLM):
    def __init__(self, lm: Any, tokenizer: Any, shape: GeneratorShape) -> None:
        super().__init__(lm, shape)
        embeddings = lm.get_input_embeddings()
        self.vocabulary = embeddings.num_embeddings
        self.prompter = Prompter(tokenizer, shape, self.vocabulary, self.context)
        with torch.no_grad():
            spelt = (torch.tensor(self.prompter.encode(SPELLINGS[marker])) for marker in Marker)
            means = [embeddings(ids).float().mean(0) for ids in spelt]
            self.markers = nn.Parameter(torch.stack(means))

    @property
    def end_id(self) -> int:
        return self.prompter.end_id

    def embed(self, ids: Tensor) -> Tensor:
        words = super().embed(ids.clamp(max=self.vocabulary - 1))
        markers = self.markers[(ids - self.vocabulary).clamp(min=0)].to(words.dtype)
        return torch.where((ids >= self.vocabulary)[..., None], markers, words)

    def loss(self, batch: Sequence[Lesson]) -> Tensor:
        """The negative log of equation (7), a weighted mean over the targets' tokens."""
        right = torch.tensor([[t] for one in batch for t in one.target], device=self.device)
        weights = torch.tensor([w for one in batch for w in one.weights], device=self.device)
        return -(self.along(batch).gather(1, right)[:, 0] + TINY).log() @ weights / weights.sum()

    def along(self, batch: Sequence[Lesson]) -> Tensor:
        """The probabilities [N, V] before each of the targets' N tokens."""
        # Padding is on the right, where causal attention never looks: no mask is needed.
        ids = padded([(*one.prompt.ids, *one.target[:-1]) for one in batch], self.device)
        hidden = self.read(ids, use_cache=False).last_hidden_state
        segments = padded([one.prompt.segments for one in batch], self.device)
        width = segments.shape[1]
        memory = self.remember(hidden[:, :width], ids[:, :width], segments)

        spans = [range(len(one.prompt.ids) - 1, len(one) - 1) for one in batch]
        predicting = hidden.take_along_dim(padded(spans, self.device)[..., None], 1)  # [B, T, H]
        return self.probabilities(predicting, memory, list(map(len, spans)))

    def prefill(self, prompts: Sequence[Prompt]) -> tuple[Tensor, State]:
        """Read the prompts; gives the first token's probabilities [B, V]."""
        ids = padded([prompt.ids for prompt in prompts], self.device, left=True)
        segments = padded([prompt.segments for prompt in prompts], self.device, left=True)
        attended = presence([prompt.ids for prompt in prompts], self.device, left=True)
        output = self._advance(ids, attended, cache=None)
        memory = self.remember(output.last_hidden_state, ids, segments)
        state = State(output.cache, attended, memory)
        return self._next(output, state), state

    def step(self, tokens: Tensor, state: State) -> Tensor:
        """Append `tokens` [B] to `state`; gives the next token's probabilities [B, V]."""
        state.attended = nn.functional.pad(state.attended, (0, 1), value=True)
        return self._next(self._advance(tokens[:, None], state.attended, state.cache), state)

    def _advance(self, ids: Tensor, attended: Tensor, cache: Any) -> Any:
        positions = (attended.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        return self.read(
            ids,
            attention_mask=attended,
            position_ids=positions,
            cache=cache,
            use_cache=True,
        )

    def _next(self, output: Any, state: State) -> Tensor:
        last = output.last_hidden_state[:, -1:]
        return self.probabilities(last, state.memory, [1] * len(last))
