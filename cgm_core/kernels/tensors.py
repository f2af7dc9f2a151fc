"""Lists of numbers as tensors. Shapes: R rows, L the longest of them, N numbers in all."""

from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from cgm_core.kernels.transfers import sent

TINY = 1e-12  # keeps a log finite
ROUND_ROWS, ROUND_FEW_ROWS = 64, 8


def joined(rows: Iterable[Iterable[int]], device: torch.device) -> Tensor:
    """[N]"""
    return sent(concatenated(rows), device)


def padded(rows: Sequence[Sequence[int]], device: torch.device, *, left: bool = False) -> Tensor:
    """[R, L], filled with 0."""
    present = _present(list(map(len, rows)), left)
    table = np.zeros(present.shape, np.int64)
    table[present] = concatenated(rows)
    return sent(table, device)


def presence(rows: Sequence[Sequence[int]], device: torch.device, *, left: bool = False) -> Tensor:
    """True where `padded` holds a row's own value."""
    return sent(_present(list(map(len, rows)), left), device)


class Ragged:
    """Moves between rows laid end to end, [N, ...], and padded on the right, [R, L, ...].

    The indices come from the host, since a boolean mask would wait for the device.
    """

    def __init__(self, sizes: Sequence[int], device: torch.device) -> None:
        self._present, self._device = _present(sizes), device

    @cached_property
    def present(self) -> Tensor:
        return sent(self._present, self._device)

    @cached_property
    def owners(self) -> Tensor:
        """[N], the row of each."""
        return self._gather // self._present.shape[1]

    def pad(self, flat: Tensor) -> Tensor:
        """A short row repeats its last value."""
        return flat.index_select(0, self._spread).unflatten(0, self._present.shape)

    def unpad(self, table: Tensor) -> Tensor:
        return table[:, : self._present.shape[1]].flatten(0, 1).index_select(0, self._gather)

    @cached_property
    def _spread(self) -> Tensor:
        return self.present.flatten().cumsum(0) - 1

    @cached_property
    def _gather(self) -> Tensor:
        return sent(np.flatnonzero(self._present), self._device)


def rounded_up(rows: Tensor) -> Tensor:
    """oneDNN compiles and keeps a kernel for each shape, which costs more than spare rows do."""
    spare = -len(rows) % (ROUND_ROWS if len(rows) > ROUND_ROWS else ROUND_FEW_ROWS)
    return pad(rows, (0, 0, 0, spare)) if spare and rows.is_cpu else rows


def concatenated(rows: Iterable[Iterable[int]]) -> np.ndarray:
    """[N], on the host. Rows that are arrays of type "q" are copied as bytes."""
    numbers = array("q")
    for row in rows:
        numbers += row if isinstance(row, array) else array("q", row)
    return np.frombuffer(numbers, np.int64)


def _present(sizes: Sequence[int], left: bool = False) -> np.ndarray:
    places = np.arange(max(sizes))
    return (places[::-1] if left else places) < np.array(sizes)[:, None]
