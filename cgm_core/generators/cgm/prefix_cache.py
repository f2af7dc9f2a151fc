"""Keys, values and states by token prefix, so that no prefix is read twice.

One mechanism serves a dialogue's later turns, the candidates of a turn, and accepted drafts.
"""

from array import array
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from torch import Tensor

from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.cgm.packed import Cache, Feed, Pass, cell_table
from cgm_core.kernels.tensors import concatenated, padded

# Finding the stalest cells takes a pass over them all, so many go at once.
LEAST_SHARE_EVICTED = 0.1

_ROOT = -1
# A key is parent * _MOST_IDS + token. Pairs would keep the garbage collector busy.
_MOST_IDS = 2**24

Ids = tuple[int, ...]
# A prompt, and the tokens that follow it.
Continued = tuple[Ids, Ids]
# A sequence's cells. Each pass copies them several times, which an array makes cheap.
Path: TypeAlias = "array[int]"


class PrefixCache:
    """The sequences of one call must fit in `size` cells together. The stalest cells give way."""

    def __init__(self, model: CopyLM, size: int) -> None:
        self._model, self.size = model, size
        self._clear()

    def _clear(self) -> None:
        self._store = Cache(self.size)
        # A token's cell, by the key of its parent's cell and its id; and each cell's key.
        self._cells: dict[int, int] = {}
        self._keys = [0] * self.size
        # When each cell was last used, or 0. A parent is always fresher than its child.
        self._used, self._clock = np.zeros(self.size, np.int64), 0
        # A prompt is read again in each pass of its turn, so its cells are looked up only once.
        self._prompts: dict[Ids, Path] = {}

    def unread(self, prompt: Ids) -> int:
        """How many of its tokens are not cached. The cells of the rest are noted for `read`."""
        if path := self._follow(array("q"), prompt):
            self._prompts[prompt] = path
        return len(prompt) - len(path)

    def read(self, sequences: Sequence[Continued]) -> list[Path]:
        """Each sequence's cells, after one pass over the tokens that were not cached."""
        try:
            return self._read(sequences)
        except BaseException:
            self._clear()  # the new cells may not have been filled
            raise

    def states(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """The last hidden states [rows, longest row, H] in these cells."""
        return self._store.read("states", cell_table(rows, self._model.device))

    def _read(self, sequences: Sequence[Continued]) -> list[Path]:
        wholes = [prompt + rest for prompt, rest in sequences]
        paths = [
            self._follow(array("q", self._prompts.get(prompt, ())), whole)
            for (prompt, _), whole in zip(sequences, wholes, strict=True)
        ]
        self._make_room(sum(map(len, wholes)) - sum(map(len, paths)), paths)
        feeds = []
        for (prompt, _), whole, path in zip(sequences, wholes, paths, strict=True):
            # An earlier sequence of this call may have added more of it.
            if new := whole[len(self._follow(path, whole)) :]:
                self._add(path, new)
                feeds.append(Feed(new, path))
            self._prompts[prompt] = path[: len(prompt)]
        self._refresh(paths)
        if feeds:
            one = Pass(sorted(feeds, key=lambda feed: feed.group), self._store, self._model)
            self._store.write("states", one.written, one.run(self._model))
        return paths

    def _follow(self, path: Path, sequence: Ids) -> Path:
        """Extends `path`, the cells of the sequence's start, as far as the cache goes."""
        cell = path[-1] if path else _ROOT
        for token in sequence[len(path) :]:
            if (cell := self._cells.get(cell * _MOST_IDS + token, _ROOT)) == _ROOT:
                break
            path.append(cell)
        return path

    def _add(self, path: Path, tokens: Ids) -> None:
        parent = path[-1] if path else _ROOT
        cells = self._store.take(len(tokens))
        for cell, token in zip(cells, tokens, strict=True):
            self._keys[cell] = key = parent * _MOST_IDS + token
            self._cells[key] = cell
            parent = cell
        path.fromlist(cells)

    def _refresh(self, paths: list[Path]) -> None:
        """Times fall along each path, since a parent must outlive its child."""
        cells = concatenated(paths)
        self._clock += len(cells)
        np.maximum.at(self._used, cells, self._clock - np.arange(len(cells)))

    def _make_room(self, wanted: int, kept: list[Path]) -> None:
        if wanted <= self._store.room:
            return
        spare = self._used > 0
        spare[concatenated(kept)] = False
        cells = np.flatnonzero(spare)
        count = max(wanted - self._store.room, int(LEAST_SHARE_EVICTED * self.size))
        if count < len(cells):
            cells = cells[self._used[cells].argpartition(count)[:count]]
        self._used[cells] = 0
        self._store.release(stalest := cells.tolist())
        for cell in stalest:
            del self._cells[self._keys[cell]]
        self._prompts = {ids: path for ids, path in self._prompts.items() if self._used[path[-1]]}


class Rereader(PrefixCache):
    """For a backbone whose attention cannot be packed: every call reads its sequences whole."""

    def read(self, sequences: Sequence[Continued]) -> list[Path]:
        wholes = [prompt + rest for prompt, rest in sequences]
        # Padding is on the right, where causal attention never looks.
        ids = padded(wholes, self._model.device)
        self._states = self._model.read(ids, use_cache=False).last_hidden_state.flatten(0, 1)
        starts = range(0, ids.numel(), ids.shape[1])
        return [
            array("q", range(at, at + len(one))) for at, one in zip(starts, wholes, strict=True)
        ]

    def states(self, rows: Sequence[Sequence[int]]) -> Tensor:
        return self._states[cell_table(rows, self._model.device)]
