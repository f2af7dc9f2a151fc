"""Fit a checkpoint's chances and thresholds to its behaviour on dev dialogues."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from cgm_core.metrics import Prediction
from cgm_core.metrics.on_target import is_fixed, is_on_target
from cgm_core.rewriting.confidence import Evidence, Features, confidence, need, need_features
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.rewriter import Rewriter
from cgm_core.text.edits import find_edits
from cgm_core.training.data.samples import Dialogue
from schemas import Turn
from schemas.checkpoint import Calibration
from schemas.recipe import Thresholds
from schemas.settings import Policy, RewriteSettings

# With fewer labelled turns the fit is mostly noise, and the checkpoint keeps what it had.
FEWEST_TRIALS = 50
# In units of one right rewrite: a wrong rewrite is worse than none.
COST_OF_A_NEEDLESS_REWRITE = 2.0
# The gate passes over as many turns as it can at this share of the best result.
KEPT_BY_THE_GATE = 0.99
# An edit that was insisted on, and is wildly unlikely, stays out of later trials' history.
LEAST_PROBABILITY_IN_A_TRIAL = 0.01
RIDGE = 1.0
THRESHOLDS = [0.0, 0.01, 0.02, *(step / 20 for step in range(1, 19))]


@dataclass(frozen=True)
class Trial:
    """A labelled turn that the generator ran on."""

    evidence: Evidence
    needed: bool
    right: bool  # on target, or rightly left alone
    fixed: bool = False
    usable: bool = True  # it passed the faithfulness rule

    @classmethod
    def of(cls, turn: Turn, rewrite: str | None, evidence: Evidence) -> "Trial":
        needed = bool(find_edits(turn.text, turn.reference or ""))
        if rewrite is None or not evidence.changed:
            return cls(
                evidence, needed, not (needed or evidence.changed), False, rewrite is not None
            )
        prediction = Prediction(turn.text, rewrite, turn.reference or "")
        right = prediction.is_right or bool(is_on_target(prediction))
        return cls(evidence, needed, right, prediction.is_right or bool(is_fixed(prediction)))


def run_trials(
    checkpoint: Checkpoint,
    policy: Policy,
    insist_below: float,
    dev: Sequence[Dialogue],
    on_progress: Callable[[int], object] | None = None,
) -> list[Trial]:
    """Rewrite `dev` with the gate open."""
    trials = []

    def observe(turn: Turn, rewrite: str | None, evidence: Evidence) -> None:
        if turn.reference:
            trials.append(Trial.of(turn, rewrite, evidence))

    opened = Calibration(
        min_same_domain=0,
        insist_below=insist_below,
        min_confidence=LEAST_PROBABILITY_IN_A_TRIAL if insist_below else 0,
    )
    config = checkpoint.config.with_calibration(policy, opened)
    rewriter = Rewriter(replace(checkpoint, config=config), RewriteSettings(policy=policy), observe)
    rewriter.rewrite_dialogues(dev, on_progress)
    return trials


def calibrate(trials: Sequence[Trial], goals: Thresholds) -> Calibration:
    """Weights by logistic regression, and then the thresholds."""
    usable = [(trial.evidence, trial.right) for trial in trials if trial.usable]
    calibration = Calibration(
        with_gate=_fit([(e.features(), right) for e, right in usable if e.need is not None]),
        without_gate=_fit([(e._replace(need=None).features(), right) for e, right in usable]),
        need=_fit([(features, t.needed) for t in trials for features in _cases(t.evidence)]),
    )
    return calibration.model_copy(update=_thresholds(trials, calibration, goals))


def _cases(evidence: Evidence) -> list[Features]:
    """What `need` would be judged by, with each set of models that may have run."""
    gate, unchanged = evidence.need, evidence.unchanged
    cases = dict.fromkeys([(gate, None), (None, unchanged), (gate, unchanged)])
    return [need_features(*case) for case in cases if case != (None, None)]


def _thresholds(
    trials: Sequence[Trial], calibration: Calibration, goals: Thresholds
) -> dict[str, float]:
    """Those that fix most turns within the goals; with no goals, those that are worth most."""
    edits = [trial for trial in trials if trial.usable and trial.evidence.changed]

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


def _fit(rows: Sequence[tuple[Features, bool]]) -> dict[str, float]:
    """Ridge logistic regression by Newton's method, drawn towards the models' own odds."""
    if not rows:
        return {}
    names = sorted({name for features, _ in rows for name in features})
    table = torch.tensor([[features.get(name, 0.0) for name in names] for features, _ in rows])
    table = table.double()
    labels = table.new_tensor([label for _, label in rows])
    prior = table.new_tensor([name.endswith((".sequence", ".gate")) for name in names])
    weights = torch.zeros_like(prior)
    for _ in range(25):
        chances = (table @ weights).sigmoid()
        gradient = table.T @ (chances - labels) + RIDGE * (weights - prior)
        curvature = table.T * (chances * (1 - chances)) @ table
        weights -= torch.linalg.solve(curvature + RIDGE * torch.eye(len(names)), gradient)
    return {name: round(weight, 4) for name, weight in zip(names, weights.tolist(), strict=True)}
