"""CGM: a causal language model with a copy head. Shapes are named in `heads`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from cgm_core.checkpoint.adapters import add_adapter
from cgm_core.generators.cgm.heads import HEADS, Memory, mix, normalise
from cgm_core.generators.cgm.prompter import SPELLINGS, Marker, Prompter
from cgm_core.generators.search.stepwise import Lesson
from cgm_core.generators.search.tokens import Prompt
from cgm_core.kernels.fused import FusedLlama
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


class CGM(nn.Module):
    def __init__(self, lm: Any, tokenizer: Any, shape: GeneratorShape) -> None:
        super().__init__()
        embeddings = lm.get_input_embeddings()
        self.vocabulary = embeddings.num_embeddings
        context = getattr(lm.config, "max_position_embeddings", 2048)
        self.prompter = Prompter(tokenizer, shape, self.vocabulary, context)
        add_adapter(lm, shape.lora_rank)
        self.lm = lm
        # Faster stand-ins for the layers and the LM head, which `CGMGenerator.prepare` may set.
        self.fused: FusedLlama | None = None
        self.int8_head: nn.Module | None = None
        self.head = HEADS[shape.head](lm.get_output_embeddings().in_features)
        with torch.no_grad():
            spelt = (torch.tensor(self.prompter.encode(SPELLINGS[marker])) for marker in Marker)
            self.markers = nn.Parameter(torch.stack([embeddings(ids).mean(0) for ids in spelt]))

    @property
    def device(self) -> torch.device:
        return self.markers.device

    @property
    def end_id(self) -> int:
        return self.prompter.end_id

    def embed(self, ids: Tensor) -> Tensor:
        words = self.lm.get_input_embeddings()(ids.clamp(max=self.vocabulary - 1))
        markers = self.markers[(ids - self.vocabulary).clamp(min=0)].to(words.dtype)
        return torch.where((ids >= self.vocabulary)[..., None], markers, words)

    def read(self, ids: Tensor, **options: Any) -> Any:
        """Run the backbone without its LM head."""
        return self.lm.base_model(inputs_embeds=self.embed(ids), **options)

    def remember(self, hidden: Tensor, ids: Tensor, segments: Tensor) -> Memory:
        memory = Memory.of(ids, segments, hidden[..., :0].float())
        if self.head is None:
            return memory
        embeddings = self.lm.get_output_embeddings().weight[memory.ids].float()
        return memory._replace(keys=self.head.keys(normalise(hidden), embeddings))

    def probabilities(self, hidden: Tensor, memory: Memory, wanted: Tensor) -> Tensor:
        """Next-token probabilities [N, V] at the N `wanted` [B, T] places of `hidden` [B, T, H]."""
        lm_head = self.int8_head or self.lm.get_output_embeddings()
        logits = lm_head(hidden[wanted]).float()
        # Fresh memory for a table this large costs more than the arithmetic on it.
        reused = None if torch.is_grad_enabled() else logits
        p_vocab = torch.softmax(logits, -1, out=reused)  # (3)
        if self.head is None:
            return p_vocab
        p_gen, attention = self.head(normalise(hidden), memory)
        ids = memory.ids[:, None].expand_as(attention)
        return mix(p_vocab, p_gen[wanted], attention[wanted], ids[wanted], out=reused)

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
        return self.probabilities(predicting, memory, presence(spans, self.device))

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
        return self.probabilities(last, state.memory, state.attended[:, -1:])
