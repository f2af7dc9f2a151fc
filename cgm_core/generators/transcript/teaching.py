"""What the transcript model is trained on: references, and verdicts on candidate rewrites."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from random import Random
from typing import NamedTuple

from torch import Tensor

from cgm_core.generators.search.tokens import Prompt
from cgm_core.generators.transcript.tree import Tree

MOST_TURNS = 12


class Branch(NamedTuple):
    """A rewrite of one turn."""

    prompt: Prompt
    target: tuple[int, ...]
    is_right: bool = True  # else it is harmful
    copied_weight: float = 1.0  # in the loss, of a token that the text has too

    @property
    def tokens(self) -> tuple[int, ...]:
        """All that is read, which is all but the end token."""
        return (*self.prompt.ids, *self.target[:-1])


@dataclass(frozen=True)
class Lesson:
    """The labelled turns of one dialogue."""

    branches: tuple[Branch, ...]


def as_lessons(branches: Iterable[Branch]) -> list[Lesson]:
    """A long dialogue is split between turns, since attention's cost is quadratic in a tree."""
    turns = [tuple(own) for _, own in groupby(branches, lambda branch: branch.prompt)]
    starts = range(0, len(turns), MOST_TURNS)
    return [Lesson(sum(turns[start : start + MOST_TURNS], ())) for start in starts]


def tree_of(branches: Sequence[Branch]) -> Tree:
    return Tree(branch.tokens for branch in branches)


def packed(lessons: Sequence[Lesson], turns: int, seed: int) -> list[list[Lesson]]:
    """Shuffled batches of whole dialogues, each with at least `turns` labelled turns."""
    batches: list[list[Lesson]] = []
    for lesson in Random(seed).sample(lessons, len(lessons)):
        if not batches or len({b.prompt for one in batches[-1] for b in one.branches}) >= turns:
            batches.append([])
        batches[-1].append(lesson)
    return batches


def in_parts(turns: Iterable[Sequence[Branch]], most_tokens: int) -> Iterator[list[Branch]]:
    """A part overruns rather than end where the next turn would have to read its history again."""
    part: list[Branch] = []
    tree = Tree()
    for turn in turns:
        size, prompt = len(tree), turn[0].prompt.ids
        tree.add(prompt)
        if part and len(tree) > most_tokens and len(tree) - size > len(prompt) / 2:
            yield part
            part, tree = [], Tree()
        part += turn
        for branch in turn:
            tree.add(branch.tokens)
    yield part


def branch_loss(branches: Sequence[Branch], log_chances: Tensor) -> Tensor:
    """A sum over turns, from each branch's log-probability.

    The right rewrites of a turn should be likely, and likelier than its harmful ones.
    """
    turns: dict[Prompt, list[int]] = {}
    for index, branch in enumerate(branches):
        turns.setdefault(branch.prompt, []).append(index)
    loss = log_chances.new_zeros(())
    for own in turns.values():
        of_right = log_chances[[index for index in own if branches[index].is_right]].logsumexp(0)
        loss = loss - of_right + (log_chances[own].logsumexp(0) - of_right)
    return loss
