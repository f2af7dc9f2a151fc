"""FlashAttention on sequences laid end to end, for a GPU.

Padded attention costs twice as much there, and cuDNN compiles a kernel for each new shape of it.
"""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from cgm_core.kernels.tensors import joined

LARGEST_HEAD = 256


def has_flash(device: torch.device, dtype: torch.dtype, head_size: int) -> bool:
    return (
        device.type == "cuda"
        and dtype in (torch.float16, torch.bfloat16)
        and head_size % 8 == 0
        and head_size <= LARGEST_HEAD
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(device) >= (8, 0)
    )


class Flash:
    """Takes how many queries and keys each sequence has. Causal queries are its last tokens."""

    def __init__(
        self, queries: Sequence[int], keys: Sequence[int], device: torch.device, is_causal: bool
    ) -> None:
        starts = joined((accumulate(sizes, initial=0) for sizes in (queries, keys)), device)
        self._layout = (*starts.int().chunk(2), max(queries), max(keys))
        self._is_causal = is_causal

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, scale: float | None = None
    ) -> Tensor:
        """Each is [tokens, heads, head size]. Several query heads may share a key head."""
        return torch.ops.aten._flash_attention_forward.default(
            query, key, value, *self._layout, 0.0, self._is_causal, False, scale=scale
        )[0]
