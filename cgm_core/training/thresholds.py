"""Choose the thresholds at which rewrites count, and at which a turn goes on to a dearer model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

import torch
from torch import Tensor

from cgm_core.rewriting.confidence import confidence, doubt, need
from cgm_core.training.trials import Trial
from schemas.checkpoint import Calibration
from schemas.recipe import Thresholds

# In units of one right rewrite: a wrong rewrite is worse than none.
COST_OF_A_NEEDLESS_REWRITE = 2.0
# The gate passes over as many turns as it can at this share of the best result.
KEPT_BY_THE_GATE = 0.99
# The editor keeps as many turns from the generator as it can at this share.
KEPT_BY_THE_EDITOR = 0.98
THRESHOLDS = [0.0, 0.01, 0.02, *(step / 20 for step in range(1, 19))]


def choose_thresholds(
    trials: Sequence[Trial], calibration: Calibration, goals: Thresholds
) -> dict[str, float]:
    """Those that fix most turns within the goals; with no goals, those that are worth most."""
    edits = [trial for trial in trials if trial.is_a_rewrite]

    def passing(chances: list[float | None]) -> Tensor:
        """[thresholds, edits]"""
        known = torch.tensor([1.0 if chance is None else chance for chance in chances])
        return (known >= torch.tensor(THRESHOLDS)[:, None]).float()

    passed = (
        passing([trial.evidence.need for trial in edits]),
        passing([need(t.evidence.need, t.evidence.unchanged, calibration) for t in edits]),
        passing([confidence(trial.evidence, calibration) for trial in edits]),
    )

    def count(holds: Callable[[Trial], bool]) -> Tensor:
        """Of the rewrites, under every choice of the three thresholds."""
        return torch.einsum(
            "ae,be,ce,e->abc", *passed, torch.tensor([float(holds(t)) for t in edits])
        )

    rewrites, right = count(lambda t: True), count(lambda t: t.right)
    needless = count(lambda t: not t.needed)
    if goals.left_alone is None and goals.on_target is None:
        worth = right - (rewrites - right - needless) - COST_OF_A_NEEDLESS_REWRITE * needless
    else:
        complete = sum(not trial.needed for trial in trials)
        within = needless <= (1 - (goals.left_alone or 0)) * complete
        within &= right >= (goals.on_target or 0) * rewrites
        worth = torch.where(within, count(lambda t: t.fixed), -needless - 1)

    best = worth.flatten(1).amax(1)  # for each of the gate's thresholds
    enough = best.max() - (1 - KEPT_BY_THE_GATE) * best.max().abs()
    # Where the gate's threshold decides nothing, dev data gives no ground for raising it.
    gate = 0 if best.min() >= enough else int((best >= enough).nonzero().max())
    to_edit, sure = divmod(int(worth[gate].argmax()), len(THRESHOLDS))
    chosen = {"min_need": gate, "min_need_to_edit": to_edit, "min_confidence": sure}
    return {name: THRESHOLDS[index] for name, index in chosen.items()}


def choose_min_doubt(trials: Sequence[Trial], calibration: Calibration) -> float:
    """The highest at which `balanced` is nearly as good as `best`, by the F1 of fixed turns."""

    def kept(trial: Trial, least: float) -> Trial:
        if not (edited := trial.editor):
            return trial
        alone = replace(edited, evidence=edited.evidence.alone())
        sureness = confidence(alone.evidence, calibration) if alone.is_a_rewrite else 0.0
        return (
            trial.surest(calibration)
            if doubt(alone.evidence.need or 0, sureness) >= least
            else alone
        )

    def worth(least: float) -> float:
        rewrites = [t for trial in trials if _passes(t := kept(trial, least), calibration)]
        needed = sum(trial.needed for trial in trials)
        return sum(t.fixed + t.right for t in rewrites) / max(1, len(rewrites) + needed)

    if not any(trial.editor for trial in trials):
        return 0.0
    enough = KEPT_BY_THE_EDITOR * worth(0.0)
    return max(takewhile(lambda least: worth(least) >= enough, THRESHOLDS))


def _passes(trial: Trial, calibration: Calibration) -> bool:
    evidence = trial.evidence
    chance = need(evidence.need, evidence.unchanged, calibration)
    return (
        trial.is_a_rewrite
        and (evidence.need or 0) >= calibration.min_need
        and (chance or 0) >= calibration.min_need_to_edit
        and confidence(evidence, calibration) >= calibration.min_confidence
    )
