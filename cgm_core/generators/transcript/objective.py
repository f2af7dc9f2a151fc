"""A batch's loss for the transcript model, in parts whose memory is bounded."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn.functional import huber_loss

from cgm_core.checkpoint.weights import trained_weights
from cgm_core.generators.search.tokens import Prompt
from cgm_core.generators.transcript.network import TranscriptCGM
from cgm_core.generators.transcript.teaching import Branch, Lesson, branch_loss
from cgm_core.generators.transcript.tree import Tree

# A backward pass keeps about a megabyte for each token of a 360M backbone.
PART_TOKENS = {"cpu": 768, "cuda": 4096}


class Objective:
    """The parts add up to the model's `loss`, and to a penalty for moving an anchor's score.

    Make it before training: anchors are held to the model's weights as they are then.
    """

    def __init__(self, model: TranscriptCGM) -> None:
        self._model = model
        self._start = {name: weight.clone() for name, weight in trained_weights(model).items()}

    def __call__(self, batch: Sequence[Lesson]) -> Iterator[Tensor]:
        turns: dict[Prompt, list[Branch]] = {}
        for lesson in batch:
            for branch in lesson.branches:
                turns.setdefault(branch.prompt, []).append(branch)
        for part in _parts(list(turns.values()), PART_TOKENS[self._model.device.type]):
            branches = [branch for turn in part for branch in turn]
            anchors = [index for index, branch in enumerate(branches) if branch.is_anchor]
            before = self._scores_at_the_start([branches[index] for index in anchors])
            log_chances, soundness = self._model(branches)
            loss = len(part) * branch_loss(branches, log_chances, soundness)
            if anchors:
                loss = loss + huber_loss(soundness[anchors], before, reduction="sum")
            yield loss / len(turns)

    @torch.no_grad()
    def _scores_at_the_start(self, anchors: list[Branch]) -> Tensor:
        if not anchors:
            return torch.empty(0)
        was_training = self._model.training
        _, soundness = functional_call(self._model.eval(), self._start, (anchors,))
        self._model.train(was_training)
        return soundness


def _parts(turns: list[list[Branch]], most_tokens: int) -> Iterator[list[list[Branch]]]:
    """A part overruns rather than end where the next turn would have to read its history again."""
    part: list[list[Branch]] = []
    tree = Tree()
    for turn in turns:
        size, prompt = len(tree), turn[0].prompt.ids
        tree.add(prompt)
        if part and len(tree) > most_tokens and len(tree) - size > len(prompt) / 2:
            yield part
            part, tree = [], Tree()
        part.append(turn)
        for branch in turn:
            tree.add(branch.tokens)
    yield part
