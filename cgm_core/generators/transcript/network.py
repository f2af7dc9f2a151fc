"""CGM on the transcript prompt, trained on trees of tokens. Shapes are named in `cgm.heads`."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.search.stepwise import token_weights
from cgm_core.generators.search.tokens import Prompt
from cgm_core.generators.transcript.attention import TREE_ATTENTION, stretches_of
from cgm_core.generators.transcript.prompter import TranscriptPrompter
from cgm_core.generators.transcript.teaching import Branch, Lesson, branch_loss, in_parts, tree_of
from cgm_core.kernels.tensors import TINY, padded, presence
from schemas.checkpoint import GeneratorShape

# p_gen starts at 0.998, so an untrained copy head leaves the backbone's output as it is.
NO_COPYING = 6.0
# A backward pass keeps about a megabyte for each token of a 360M backbone.
PART_TOKENS = {"cpu": 768, "cuda": 4096}


class TranscriptCGM(CopyLM):
    def __init__(self, lm: Any, tokenizer: Any, shape: GeneratorShape) -> None:
        super().__init__(lm, shape)
        self.prompter = TranscriptPrompter(tokenizer, shape, self.context)
        if self.head:
            nn.init.constant_(self.head.generate.bias, NO_COPYING)

    def losses(self, batch: Sequence[Lesson]) -> Iterator[Tensor]:
        """The mean loss of a turn, in parts whose memory is bounded."""
        turns: dict[Prompt, list[Branch]] = {}
        for lesson in batch:
            for branch in lesson.branches:
                turns.setdefault(branch.prompt, []).append(branch)
        for part in in_parts(turns.values(), PART_TOKENS[self.device.type]):
            yield branch_loss(part, self(part)) / len(turns)

    def forward(self, branches: Sequence[Branch]) -> Tensor:
        """Each branch's log-probability, by equation (7)."""
        tree, device = tree_of(branches), self.device
        ids, positions = torch.tensor([tree.ids, tree.positions], device=device)
        stretches = stretches_of(tree.ancestry(), device)
        hidden = self.read_packed(ids, positions, TREE_ATTENTION, stretches=stretches)  # [N, H]

        prompts, before = [], []
        for branch, path in zip(branches, tree.paths, strict=True):
            start = len(branch.prompt.ids)
            prompts.append(path[:start])
            before.append(path[start - 1 :][: len(branch.target)])
        memory = self.memory_of([b.prompt for b in branches], hidden[padded(prompts, device)])
        wanted = presence(before, device)
        table = self.probabilities(hidden[padded(before, device)], memory, list(map(len, before)))
        targets = padded([branch.target for branch in branches], device)[wanted]
        chances = table.gather(1, targets[:, None])[:, 0]
        logs = chances.new_zeros(wanted.shape).masked_scatter(wanted, (chances + TINY).log())
        if any(branch.copied_weight != 1 for branch in branches):
            weights = [token_weights(b.prompt, b.target, b.copied_weight) for b in branches]
            logs = logs * pad_sequence(list(map(logs.new_tensor, weights)), batch_first=True)
        return logs.sum(1)
