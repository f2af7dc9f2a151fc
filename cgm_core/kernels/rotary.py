"""Llama's rotary positions, in the form that each device does quickest. N is the tokens."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

# From queries and keys side by side, [N, heads, head size], the two rotated and apart.
Rotate = Callable[[Tensor], Sequence[Tensor]]


def rotation(cos: Tensor, sin: Tensor, heads: list[int]) -> Rotate:
    """`cos` and `sin` are [N, 1, head size]. `heads` counts the queries' and the keys'."""
    half = sin.shape[-1] // 2
    signed = torch.cat([-sin[..., :half], sin[..., half:]], -1)

    def turned(rows: Tensor) -> Tensor:
        return (rows.roll(half, -1) * signed).addcmul_(rows, cos)

    if not cos.is_cuda or cos.dtype == torch.float32:
        return lambda both: turned(both).split(heads, 1)
    # On tensor cores, a small product for each token beats three passes over strided memory.
    matrices = turned(torch.eye(2 * half, dtype=cos.dtype, device=cos.device))
    return lambda both: [torch.bmm(one, matrices) for one in both.split(heads, 1)]
