"""CGM with a verifier's head, trained on trees of tokens. Shapes are named in `cgm.heads`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.cgm.heads import normalise
from cgm_core.generators.search.stepwise import token_weights
from cgm_core.generators.transcript.attention import TREE_ATTENTION, stretches_of
from cgm_core.generators.transcript.prompter import TranscriptPrompter
from cgm_core.generators.transcript.teaching import Branch, Lesson, branch_loss, tree_of
from cgm_core.kernels.tensors import TINY, padded, presence
from schemas.checkpoint import GeneratorShape

# p_gen starts at 0.998, so an untrained copy head leaves the backbone's output as it is.
NO_COPYING = 6.0
# So that a rewrite of twenty tokens starts at even odds.
RARE_FAULT = -3.0


class VerifierHead(nn.Module):
    """Scores each token of a rewrite as a fault. One fault is enough to make it unsound."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.fault = nn.Linear(size, 1)
        nn.init.zeros_(self.fault.weight)
        nn.init.constant_(self.fault.bias, RARE_FAULT)

    def forward(self, hidden: Tensor, present: Tensor) -> Tensor:
        """The logits [B] of being sound, from the states [B, T, H] after each token."""
        # Unscaled, one step of Adam on all H weights would move a logit by whole units.
        faults = self.fault(normalise(hidden) * (8 / hidden.shape[-1] ** 0.5))[..., 0]
        return -faults.masked_fill(~present, -torch.inf).logsumexp(1)


class TranscriptCGM(CopyLM):
    def __init__(self, lm: Any, tokenizer: Any, shape: GeneratorShape) -> None:
        super().__init__(lm, shape)
        self.prompter = TranscriptPrompter(tokenizer, shape, self.context)
        self.verifier = VerifierHead(lm.get_output_embeddings().in_features)
        if self.head:
            nn.init.constant_(self.head.generate.bias, NO_COPYING)

    def loss(self, batch: Sequence[Lesson]) -> Tensor:
        branches = [branch for lesson in batch for branch in lesson.branches]
        return branch_loss(branches, *self(branches))

    def forward(self, branches: Sequence[Branch]) -> tuple[Tensor, Tensor]:
        """Each branch's log-probability by equation (7), and its verifier's logit."""
        tree, device = tree_of(branches), self.device
        ids, positions = torch.tensor([tree.ids, tree.positions], device=device)
        stretches = stretches_of(tree.ancestry(), device)
        hidden = self.read_packed(ids, positions, TREE_ATTENTION, stretches=stretches)  # [N, H]

        prompts, before, after = [], [], []
        for branch, path in zip(branches, tree.paths, strict=True):
            start = len(branch.prompt.ids)
            prompts.append(path[:start])
            before.append(path[start - 1 :][: len(branch.target)])
            after.append(path[start:] or path[-1:])
        memory = self.memory_of([b.prompt for b in branches], hidden[padded(prompts, device)])
        wanted = presence(before, device)
        table = self.probabilities(hidden[padded(before, device)], memory, list(map(len, before)))
        targets = padded([branch.target for branch in branches], device)[wanted]
        chances = table.gather(1, targets[:, None])[:, 0]
        logs = chances.new_zeros(wanted.shape).masked_scatter(wanted, (chances + TINY).log())
        if any(branch.copied_weight != 1 for branch in branches):
            weights = [token_weights(b.prompt, b.target, b.copied_weight) for b in branches]
            logs = logs * pad_sequence(list(map(logs.new_tensor, weights)), batch_first=True)
        assert self.verifier
        return logs.sum(1), self.verifier(hidden[padded(after, device)], presence(after, device))
