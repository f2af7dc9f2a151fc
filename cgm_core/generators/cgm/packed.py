"""Run a backbone on many sequences laid end to end, so that its layers see no padding.

Shapes: R rows, N tokens in the pass, Q the most tokens that a row feeds, L the longest row.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.kernels.flash import Flash, has_flash
from cgm_core.kernels.tensors import Ragged, joined, padded

# Families whose layers mix tokens through plain causal attention and in no other way.
FAMILIES = ("gpt2", "llama")
SHORT_FEED = 8
_IMPLEMENTATION = "cgm_packed"


class Feed(NamedTuple):
    """A row's tokens for this pass. `cells` are its places in the cache, these tokens' last."""

    ids: Sequence[int]
    cells: Sequence[int]

    @property
    def positions(self) -> range:
        return range(len(self.cells) - len(self.ids), len(self.cells))

    @property
    def is_first(self) -> bool:
        return len(self.ids) == len(self.cells)

    @property
    def group(self) -> tuple[bool, bool]:
        """Rows that attend in one call are padded to one length, so long ones are kept apart."""
        return self.is_first, self.is_first or len(self.ids) > SHORT_FEED


class Cache:
    """One cell a token, shared by all rows, so that a finished row's room is reused at once."""

    def __init__(self, size: int) -> None:
        self.room = self._size = size
        self._opened = 0
        self._released: list[int] = []
        self._stores: dict[object, Tensor] = {}

    def take(self, count: int) -> list[int]:
        left = max(0, len(self._released) - count)
        cells, self._released[left:] = self._released[left:], []
        first, self._opened = self._opened, self._opened + count - len(cells)
        self.room -= count
        return [*cells, *range(first, self._opened)]

    def release(self, cells: list[int]) -> None:
        self._released += cells
        self.room += len(cells)

    def write(self, name: object, cells: Tensor, values: Tensor) -> None:
        """A store grows with its use, so that a small call takes little memory."""
        store = self._stores.get(name)
        if store is None or len(store) < self._opened:
            grown = values.new_empty(min(2 * self._opened, self._size), *values.shape[1:])
            if store is not None:
                grown[: len(store)] = store
            self._stores[name] = store = grown
        store.index_copy_(0, cells, values)

    def read(self, name: object, cells: Tensor) -> Tensor:
        if cells.dim() == 1:
            return self._stores[name].index_select(0, cells)
        return self.read(name, cells.flatten()).unflatten(0, cells.shape)


def cell_table(rows: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    """[R, L]. Short rows repeat their last cell, as an unwritten one might hold NaN."""
    return Ragged(list(map(len, rows)), device).pad(joined(rows, device))


class _PaddedGroup:
    """Rows that attend in one call: all in their first pass, or all in a later one."""

    def __init__(self, feeds: Sequence[Feed], device: torch.device) -> None:
        self.sizes = [len(feed.ids) for feed in feeds]
        # Padding costs a CPU more than a call for each row does; on a GPU it is the reverse.
        self._row_by_row = device.type == "cpu" and feeds[0].is_first
        self._cells = cell_table([feed.cells for feed in feeds], device)
        self._fed = Ragged(self.sizes, device)
        positions = padded([feed.positions for feed in feeds], device)
        places = torch.arange(self._cells.shape[1], device=device)
        self._mask = places <= positions[:, None, :, None]  # [R, 1, Q, L]

    def attend(self, layer: int, cache: Cache, qkv: Sequence[Tensor], scale: float) -> Tensor:
        if self._row_by_row:
            rows = zip(*(tensor[None].split(self.sizes, 1) for tensor in qkv), strict=True)
            return torch.cat([_attend_causally(q, k, v, scale)[0] for q, k, v in rows])
        keys, values = (cache.read((layer, name), self._cells) for name in ("keys", "values"))
        output = _attend_masked(self._fed.pad(qkv[0]), keys, values, self._mask, scale)
        return self._fed.unpad(output)


class _FlashGroup:
    """All the rows of a pass, with no padding."""

    def __init__(self, feeds: Sequence[Feed], device: torch.device) -> None:
        self.sizes = [len(feed.ids) for feed in feeds]
        self._cells = joined((feed.cells for feed in feeds), device)
        self._flash = Flash(self.sizes, [len(feed.cells) for feed in feeds], device, is_causal=True)

    def attend(self, layer: int, cache: Cache, qkv: Sequence[Tensor], scale: float) -> Tensor:
        keys, values = (cache.read((layer, name), self._cells) for name in ("keys", "values"))
        return self._flash(qkv[0], keys, values, scale)


class Pass:
    """The index tensors of one forward pass, made once and used by every layer."""

    def __init__(self, feeds: Sequence[Feed], cache: Cache, model: CopyLM) -> None:
        self._cache, device = cache, model.device
        self._groups: list[_FlashGroup | _PaddedGroup] = (
            [_FlashGroup(feeds, device)]
            if has_flash(device, model.lm.dtype, model.head_size)
            else [_PaddedGroup(list(g), device) for _, g in groupby(feeds, lambda f: f.group)]
        )
        self.ids = joined((feed.ids for feed in feeds), device)
        self.positions = joined((feed.positions for feed in feeds), device)
        self.written = joined((feed.cells[-len(feed.ids) :] for feed in feeds), device)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Takes [N, heads, head size] and gives the same."""
        self._cache.write((layer, "keys"), self.written, key)
        self._cache.write((layer, "values"), self.written, value)
        if len(self._groups) == 1:
            return self._groups[0].attend(layer, self._cache, (query, key, value), scale)
        sizes = [sum(group.sizes) for group in self._groups]
        shares = zip(self._groups, *(t.split(sizes) for t in (query, key, value)), strict=True)
        return torch.cat([group.attend(layer, self._cache, qkv, scale) for group, *qkv in shares])

    def run(self, model: CopyLM) -> Tensor:
        """The last hidden states, [N, H]."""
        if model.fused:
            return model.fused(model.embed(self.ids), self.positions, self.attend)
        return model.read_packed(self.ids, self.positions, _IMPLEMENTATION, packed=self)


def _attend_causally(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """Attention on [R, tokens, heads, head size]."""
    q, k, v = (tensor.transpose(1, 2) for tensor in (query, key, value))
    output = scaled_dot_product_attention(q, k, v, scale=scale, is_causal=True, enable_gqa=True)
    return output.transpose(1, 2)


def _attend_masked(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float) -> Tensor:
    """The same with a mask, beside which `enable_gqa` would send CUDA to its slow math kernel.

    So the G query heads that share a key head pass as further tokens of one head.
    """
    rows, tokens, heads, size = query.shape
    shared = heads // key.shape[2]
    query = query.reshape(rows, tokens, -1, shared, size).permute(0, 2, 3, 1, 4).flatten(2, 3)
    output = scaled_dot_product_attention(
        query, key.transpose(1, 2), value.transpose(1, 2), mask.repeat(1, 1, shared, 1), scale=scale
    )  # [R, key heads, G * Q, head size]
    return output.unflatten(2, (shared, tokens)).permute(0, 3, 1, 2, 4).flatten(2, 3)


def _layer_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    output = options["packed"].attend(module.layer_idx, query, key, value, options.get("scaling"))
    return output[None], None


AttentionInterface.register(_IMPLEMENTATION, _layer_attention)
