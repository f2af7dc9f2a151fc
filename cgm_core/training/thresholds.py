"""Choose the thresholds at which rewrites count."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from cgm_core.training.trials import Trial
from cgm_core.verification.confidence import confidence, need
from cgm_core.verification.evidence import Evidence
from schemas.checkpoint import Calibration
from schemas.recipe import Thresholds

# In units of one right rewrite: a wrong rewrite is worse than none.
COST_OF_A_NEEDLESS_REWRITE = 2.0
# The gate passes over as many turns as it can at this share of the best result.
KEPT_BY_THE_GATE = 0.99
THRESHOLDS = [
    0.0,
    0.01,
    0.02,
    *(step / 20 for step in range(1, 14)),
    *(step / 50 for step in range(35, 49)),
]


class _Rewrite(NamedTuple):
    evidence: Evidence
    needed: bool
    right: bool
    fixed: bool


def choose_thresholds(
    trials: Sequence[Trial], calibration: Calibration, goals: Thresholds
) -> dict[str, float]:
    """Those that fix most turns within the goals; with no goals, those that are worth most."""
    edits = [
        _Rewrite(finding.evidence, trial.needed, *grade)
        for trial in trials
        for finding, grade in [trial.chosen(calibration)]
        if finding.is_usable and grade
    ]
    least_right = goals.sound or goals.on_target

    def passing(chances: list[float | None]) -> Tensor:
        """[thresholds, edits]"""
        known = torch.tensor([1.0 if chance is None else chance for chance in chances])
        return (known >= torch.tensor(THRESHOLDS)[:, None]).float()

    passed = (
        passing([trial.evidence.need for trial in edits]),
        passing([need(t.evidence.need, t.evidence.unchanged, calibration) for t in edits]),
        passing([confidence(trial.evidence, calibration) for trial in edits]),
    )

    def count(holds: Callable[[_Rewrite], bool]) -> Tensor:
        """Of the rewrites, under every choice of the three thresholds."""
        return torch.einsum(
            "ae,be,ce,e->abc", *passed, torch.tensor([float(holds(t)) for t in edits])
        )

    rewrites, right = count(lambda t: True), count(lambda t: t.right)
    needless = count(lambda t: not t.needed)
    if goals.left_alone is None and least_right is None:
        worth = right - (rewrites - right - needless) - COST_OF_A_NEEDLESS_REWRITE * needless
    else:
        complete = sum(not trial.needed for trial in trials)
        within = needless <= (1 - (goals.left_alone or 0)) * complete
        within &= right >= (least_right or 0) * rewrites
        worth = torch.where(within, count(lambda t: t.fixed), right - rewrites - needless - 1)

    best = worth.flatten(1).amax(1)  # for each of the gate's thresholds
    enough = best.max() - (1 - KEPT_BY_THE_GATE) * best.max().abs()
    # Where the gate's threshold decides nothing, dev data gives no ground for raising it.
    gate = 0 if best.min() >= enough else int((best >= enough).nonzero().max())
    to_edit, sure = divmod(int(worth[gate].argmax()), len(THRESHOLDS))
    chosen = {"min_need": gate, "min_need_to_edit": to_edit, "min_confidence": sure}
    return {name: THRESHOLDS[index] for name, index in chosen.items()}
