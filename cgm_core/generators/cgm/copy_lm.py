"""A causal language model with a copy head: what every CGM shares. Shapes are named in `heads`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from cgm_core.checkpoint.adapters import add_adapter, merge_adapter
from cgm_core.generators.cgm.heads import HEADS, Memory, mix, normalise
from cgm_core.generators.search.tokens import Prompt
from cgm_core.kernels.frozen import layers_of
from cgm_core.kernels.fused import FusedLlama, can_fuse, fuse
from cgm_core.kernels.int8 import Int8Linear, quantise
from cgm_core.kernels.memory import release_freed_memory, widen
from cgm_core.kernels.precision import HALF_TYPES, to_half
from cgm_core.kernels.products import Product
from cgm_core.kernels.tensors import Ragged, padded
from schemas.checkpoint import GeneratorShape


class CopyLM(nn.Module):
    def __init__(self, lm: Any, shape: GeneratorShape) -> None:
        super().__init__()
        add_adapter(lm, shape.lora_rank, shape.adapted_layers)
        self.lm = lm
        self.context: int = getattr(lm.config, "max_position_embeddings", 2048)
        usual = lm.config.hidden_size // lm.config.num_attention_heads
        self.head_size: int = getattr(lm.config, "head_dim", None) or usual
        self.head = HEADS[shape.head](lm.get_output_embeddings().in_features)
        # Faster stand-ins for the layers and the LM head, which `prepare` may set.
        self.fused: FusedLlama | None = None
        self.int8_head: Product | None = None

    @property
    def device(self) -> torch.device:
        return self.lm.get_input_embeddings().weight.device

    def prepare(self, where: torch.device, precision: str) -> None:
        """A layer at a time, so that a large backbone is never all in fp32.

        The copy head stays in fp32: it is small.
        """

        def finish(part: nn.Module) -> None:
            widen(part)
            merge_adapter(part)
            if precision in HALF_TYPES:
                to_half(part, precision)
            part.to(where)

        self.requires_grad_(False).eval()
        in_int8, layers, fused = precision == "int8", layers_of(self.lm), []
        with _emptied(layers):
            finish(self.lm)
            if in_int8:
                lm_head = self.lm.get_output_embeddings()
                self.int8_head = Int8Linear(lm_head.weight, lm_head.bias)
                quantise(self.lm.base_model)
        for layer in layers:
            finish(layer)
            if can_fuse(self.lm.config):
                fused.append(fuse(layer, in_int8))
            elif in_int8:
                quantise(layer)
            release_freed_memory()
        self.to(where)
        self.fused = FusedLlama(self.lm.base_model, fused) if fused else None

    def embed(self, ids: Tensor) -> Tensor:
        return self.lm.get_input_embeddings()(ids)

    def read(self, ids: Tensor, **options: Any) -> Any:
        """Run the backbone without its LM head."""
        return self.lm.base_model(inputs_embeds=self.embed(ids), **options)

    def read_packed(self, ids: Tensor, positions: Tensor, attention: str, **options: Any) -> Tensor:
        """The states [N, H] of N tokens, which the registered `attention` keeps apart."""
        config = self.lm.config
        usual, config._attn_implementation = config._attn_implementation, attention
        try:
            output = self.read(ids[None], position_ids=positions[None], use_cache=False, **options)
            return output.last_hidden_state[0]
        finally:
            config._attn_implementation = usual

    def remember(self, hidden: Tensor, ids: Tensor, segments: Tensor) -> Memory:
        memory = Memory.of(ids, segments, hidden[..., :0].float())
        if self.head is None:
            return memory
        embeddings = self.lm.get_output_embeddings().weight[memory.ids].float()
        return memory._replace(keys=self.head.keys(normalise(hidden), embeddings))

    def memory_of(self, prompts: Sequence[Prompt], hidden: Tensor) -> Memory:
        """From the states [B, P, H] of the prompts' tokens."""
        ids = padded([prompt.ids for prompt in prompts], self.device)
        return self.remember(hidden, ids, padded([p.segments for p in prompts], self.device))

    def probabilities(self, hidden: Tensor, memory: Memory, sizes: Sequence[int]) -> Tensor:
        """Next-token probabilities [N, V] from the states [B, T, H] of rows of these `sizes`."""
        wanted = Ragged(sizes, hidden.device)
        lm_head = self.int8_head or self.lm.get_output_embeddings()
        logits = lm_head(wanted.unpad(hidden)).float()
        # Fresh memory for a table this large costs more than the arithmetic on it.
        reused = None if torch.is_grad_enabled() else logits
        p_vocab = torch.softmax(logits, -1, out=reused)  # (3)
        if self.head is None:
            return p_vocab
        p_gen, attention = map(wanted.unpad, self.head(normalise(hidden), memory))
        return mix(p_vocab, p_gen, attention, memory.ids[wanted.owners], reused)


@contextmanager
def _emptied(layers: nn.ModuleList) -> Iterator[None]:
    """Within this, a backbone is only what lies outside its layers."""
    taken = list(layers)
    del layers[:]
    try:
        yield
    finally:
        layers.extend(taken)
