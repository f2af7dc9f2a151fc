"""What the editor's heads are taught, and their loss. Shapes are named in `heads`."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from cgm_core.gate.classifier import GateScores
from cgm_core.generators.editor.heads import BARRED, Heads, Scene, span_index
from cgm_core.generators.editor.reading import Reading
from cgm_core.generators.editor.splices import Span, Target
from cgm_core.kernels.tensors import padded
from schemas.settings import Policy

UNTAUGHT = -100  # cross_entropy passes over it
RELEVANCE_WEIGHT = 0.5


@dataclass(frozen=True)
class Lesson:
    reading: Reading
    policy: Policy
    scores: GateScores
    targets: list[Target]  # none for a complete turn
    wanted: list[bool]

    def __len__(self) -> int:
        return len(self.reading)


def editing_loss(
    heads: Heads, scene: Scene, batch: Sequence[Lesson], phrases: Sequence[str]
) -> Tensor:
    """Summed over `batch`, whose turns all need a rewrite: whether one does is the gate's job."""
    device = scene.words.device
    wanted = padded([lesson.wanted or [0] for lesson in batch], device).float()
    loss = RELEVANCE_WEIGHT * binary_cross_entropy_with_logits(
        scene.relevance, wanted, scene.is_new.float(), reduction="sum"
    )

    # Each place is judged alone, and against the others: some place must be chosen.
    edited, names = torch.zeros_like(scene.place_scores), torch.zeros_like(scene.place_scores)
    for row, lesson in enumerate(batch):
        for target in lesson.targets:
            edited[row, target.place], names[row, target.place] = 1, target.spans != ()
    loss += binary_cross_entropy_with_logits(scene.place_scores, edited, reduction="sum") / 2
    shares = names / names.sum(1, keepdim=True).clamp(min=1)
    loss += cross_entropy(scene.place_scores, shares, reduction="sum") / 2

    taught = [
        (row, target)
        for row, lesson in enumerate(batch)
        for target in lesson.targets
        if target.removed is not None
    ]
    return loss + _splicing_loss(heads, scene, taught, phrases) if taught else loss


def _splicing_loss(
    heads: Heads, scene: Scene, taught: list[tuple[int, Target]], phrases: Sequence[str]
) -> Tensor:
    columns = [(row, target.place, target.removed) for row, target in taught]
    rows, places, removed = torch.tensor(columns, device=scene.words.device).T
    loss = cross_entropy(heads.removals(scene, rows, places), removed, reduction="sum")

    states = [heads.opened(scene, rows, places, removed)]
    for slot in range(2):
        right = [_occurrences(target.spans, slot) for _, target in taught]
        chances = heads.spans(scene, rows, states[-1]).log_softmax(-1)
        allowed = torch.zeros_like(chances, dtype=torch.bool)
        for index, choices in enumerate(right):
            allowed[index, choices or slice(None)] = True
        loss -= chances.masked_fill(~allowed, BARRED).logsumexp(-1).sum()
        latest = rows.new_tensor([max(choices, default=0) for choices in right])
        states.append(heads.after(scene, rows, states[-1], latest))

    ids: dict[str | None, int] = {phrase: index for index, phrase in enumerate(phrases)}
    said = rows.new_tensor([ids.get(p, UNTAUGHT) for _, target in taught for p in target.phrases])
    return loss + cross_entropy(heads.phrases(*states[1:]).flatten(0, 1), said, reduction="sum")


def _occurrences(spans: tuple[list[Span], ...] | None, slot: int) -> list[int]:
    """The right choices for a slot; none where that is not known."""
    if spans is None or slot > len(spans):
        return []
    return [span_index(*span) for span in spans[slot]] if slot < len(spans) else [0]
