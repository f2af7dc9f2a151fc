"""How much work and memory a decoder spends on one pass."""

import sys
from dataclasses import dataclass

import torch

from cgm_core.generators.cgm.copy_lm import CopyLM


@dataclass(frozen=True)
class Budget:
    pass_tokens: int
    draft_tokens: int
    cache_bytes: int
    # A wide backbone would otherwise cache too few turns to fill a pass.
    least_cells: int = 0
    # More turns than this go in several passes, so that the host and the device work at once.
    pass_turns: int = sys.maxsize

    @classmethod
    def of(cls, device: torch.device) -> "Budget":
        """A CPU pays for each token of a wrong draft; a GPU pays for each pass."""
        if device.type == "cuda":
            memory = torch.cuda.get_device_properties(device).total_memory
            return cls(pass_tokens=16384, draft_tokens=6, cache_bytes=memory // 4, pass_turns=256)
        return cls(pass_tokens=768, draft_tokens=2, cache_bytes=240 * 2**20, least_cells=1280)

    def draft_size(self, rows: int) -> int:
        """With few rows the pass itself is the cost, so a longer draft comes nearly free."""
        return max(self.draft_tokens, self.pass_tokens // (32 * max(1, rows)))

    def cells(self, model: CopyLM) -> int:
        """How many tokens the cache may hold."""
        return max(self.cache_bytes // _bytes_in_a_cell(model), self.least_cells)


def _bytes_in_a_cell(model: CopyLM) -> int:
    config = model.lm.config
    width = model.head_size * getattr(config, "num_key_value_heads", config.num_attention_heads)
    return int(2 * config.num_hidden_layers * width * model.lm.dtype.itemsize)
