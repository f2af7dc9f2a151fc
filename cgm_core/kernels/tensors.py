"""Lists of token ids as tensors, and where those tensors live."""

from collections.abc import Sequence

import torch
from torch import Tensor

from schemas.errors import InputError


def padded(rows: Sequence[Sequence[int]], device: torch.device, *, left: bool = False) -> Tensor:
    """[rows, longest row], filled with 0."""
    width = max(map(len, rows))
    fills = ([0] * (width - len(row)) for row in rows)
    filled = [[*f, *row] if left else [*row, *f] for row, f in zip(rows, fills, strict=True)]
    return torch.tensor(filled, dtype=torch.long, device=device)


def presence(rows: Sequence[Sequence[int]], device: torch.device, *, left: bool = False) -> Tensor:
    """True where `padded` holds a row's own value."""
    return padded([[1] * len(row) for row in rows], device, left=left).bool()


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name} was asked for, but torch sees no such GPU")
    return device
