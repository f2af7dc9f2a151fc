"""What the transcript model is trained on: references, and verdicts on candidate rewrites."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cgm_core.generators.search.tokens import Prompt
from cgm_core.generators.transcript.tree import Tree

MOST_TURNS = 12


class Branch(NamedTuple):
    """A rewrite of one turn."""

    prompt: Prompt
    target: tuple[int, ...]
    is_right: bool = True  # the generator should learn to write it
    is_sound: bool | None = None  # the verifier's label, if it has one
    is_anchor: bool = False  # the verifier should go on scoring it as it did at the start
    copied_weight: float = 1.0  # in the loss, of a token that the text has too

    @property
    def tokens(self) -> tuple[int, ...]:
        """All that is read. Only the verifier reads a rewrite's end token."""
        is_verified = self.is_anchor or self.is_sound is not None
        return (*self.prompt.ids, *self.target[: None if is_verified else -1])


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


def branch_loss(branches: Sequence[Branch], log_chances: Tensor, soundness: Tensor) -> Tensor:
    """A mean over turns, from each branch's log-probability and verifier's logit.

    The right rewrites of a turn should be likely, and likelier than its harmful ones.
    """
    turns: dict[Prompt, list[int]] = {}
    for index, branch in enumerate(branches):
        turns.setdefault(branch.prompt, []).append(index)
    loss = log_chances.new_zeros(())
    for own in turns.values():
        right = [index for index in own if branches[index].is_right]
        harmful = [index for index in own if branches[index].is_sound is False]
        if right:
            of_right = log_chances[right].logsumexp(0)
            loss = loss - of_right + (log_chances[right + harmful].logsumexp(0) - of_right)
    if judged := [index for index, b in enumerate(branches) if b.is_sound is not None]:
        labels = torch.tensor([float(bool(branches[i].is_sound)) for i in judged]).to(soundness)
        loss = loss + binary_cross_entropy_with_logits(soundness[judged], labels, reduction="sum")
    return loss / len(turns)
