"""Keys, values and states by token prefix, so that no prefix is read twice.

One mechanism serves a dialogue's later turns, the candidates of a turn, and accepted drafts.
"""

from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor

from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.cgm.packed import Cache, Feed, Pass, cell_table
from cgm_core.kernels.tensors import padded

_ROOT = -1


class PrefixCache:
    """The sequences of one call must fit in `size` cells together. The stalest cells give way."""

    def __init__(self, model: CopyLM, size: int) -> None:
        self._model, self.size = model, size
        self._clear()

    def _clear(self) -> None:
        self._store = Cache(self.size)
        # A token's cell, by its parent's cell and its id. A parent is never staler than its child.
        self._cells: OrderedDict[tuple[int, int], int] = OrderedDict()

    def unread(self, sequence: Sequence[int]) -> int:
        return len(sequence) - len(self._known(sequence))

    def read(self, sequences: Sequence[Sequence[int]]) -> list[list[int]]:
        """Each sequence's cells, after one pass over the tokens that were not cached."""
        for sequence in sequences:
            self._refresh(sequence, self._known(sequence))
        paths, feeds = [], []
        for sequence in sequences:
            path = self._known(sequence)
            if new := sequence[len(path) :]:
                for token in new:
                    path.append(self._add(path[-1] if path else _ROOT, token))
                feeds.append(Feed(new, path))
            self._refresh(sequence, path)
            paths.append(path)
        if feeds:
            self._run(feeds)
        return paths

    def states(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """The last hidden states [rows, longest row, H] in these cells."""
        return self._store.read("states", cell_table(rows, self._model.device))

    def _run(self, feeds: list[Feed]) -> None:
        device = self._model.device
        feeds.sort(key=lambda feed: feed.group)
        written = [cell for feed in feeds for cell in feed.cells[-len(feed.ids) :]]
        try:
            hidden = Pass(feeds, self._store, device).run(self._model)
            self._store.write("states", torch.tensor(written, device=device), hidden)
        except BaseException:
            self._clear()  # the new cells were not filled
            raise

    def _known(self, sequence: Sequence[int]) -> list[int]:
        path, cell = [], _ROOT
        for token in sequence:
            if (cell := self._cells.get((cell, token), _ROOT)) == _ROOT:
                break
            path.append(cell)
        return path

    def _add(self, parent: int, token: int) -> int:
        if not self._store.room:
            self._store.release([self._cells.popitem(last=False)[1]])
        [cell] = self._store.take(1)
        self._cells[parent, token] = cell
        return cell

    def _refresh(self, sequence: Sequence[int], path: list[int]) -> None:
        for key in reversed(list(zip([_ROOT, *path], sequence[: len(path)], strict=False))):
            self._cells.move_to_end(key)


class Rereader(PrefixCache):
    """For a backbone whose attention cannot be packed: every call reads its sequences whole."""

    def read(self, sequences: Sequence[Sequence[int]]) -> list[list[int]]:
        # Padding is on the right, where causal attention never looks.
        ids = padded(sequences, self._model.device)
        self._states = self._model.read(ids, use_cache=False).last_hidden_state.flatten(0, 1)
        starts = range(0, ids.numel(), ids.shape[1])
        return [list(range(at, at + len(one))) for at, one in zip(starts, sequences, strict=True)]

    def states(self, rows: Sequence[Sequence[int]]) -> Tensor:
        return self._states[cell_table(rows, self._model.device)]
