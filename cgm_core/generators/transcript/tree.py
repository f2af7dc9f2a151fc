"""Sequences merged into a tree by their common prefixes, so that one pass reads each token once.

A dialogue is the trunk, and each rewrite a branch that no later turn sees. N is the tokens.
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor


class Tree:
    def __init__(self, sequences: Iterable[Sequence[int]] = ()) -> None:
        self._nodes: dict[tuple[int, int], int] = {}  # by parent and token
        self.ids: list[int] = []
        self.positions: list[int] = []
        self.paths = [self.add(sequence) for sequence in sequences]

    def __len__(self) -> int:
        return len(self.ids)

    def add(self, sequence: Sequence[int]) -> list[int]:
        path, node = [], -1
        for position, token in enumerate(sequence):
            node = self._nodes.setdefault((node, token), len(self.ids))
            if node == len(self.ids):
                self.ids.append(token)
                self.positions.append(position)
            path.append(node)
        return path

    def ancestry(self) -> Tensor:
        """[N, N], True where the row's token may attend to the column's."""
        visible = torch.eye(len(self), dtype=torch.bool)
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        return visible
