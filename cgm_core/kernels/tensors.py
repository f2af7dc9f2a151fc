"""Lists of token ids as tensors."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

TINY = 1e-12  # keeps a log finite
ROUND_ROWS, ROUND_FEW_ROWS = 64, 8


def padded(rows: Sequence[Sequence[int]], device: torch.device, *, left: bool = False) -> Tensor:
    """[rows, longest row], filled with 0."""
    width = max(map(len, rows))
    fills = ([0] * (width - len(row)) for row in rows)
    filled = [[*f, *row] if left else [*row, *f] for row, f in zip(rows, fills, strict=True)]
    return torch.tensor(filled, dtype=torch.long, device=device)


def presence(rows: Sequence[Sequence[int]], device: torch.device, *, left: bool = False) -> Tensor:
    """True where `padded` holds a row's own value."""
    return padded([[1] * len(row) for row in rows], device, left=left).bool()


def rounded_up(rows: Tensor) -> Tensor:
    """oneDNN compiles and keeps a kernel for each shape, which costs more than spare rows do."""
    spare = -len(rows) % (ROUND_ROWS if len(rows) > ROUND_ROWS else ROUND_FEW_ROWS)
    return pad(rows, (0, 0, 0, spare)) if spare else rows
