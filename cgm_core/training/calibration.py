"""Fit a checkpoint's chances and thresholds to its behaviour on dev dialogues."""

from collections.abc import Sequence

import torch

from cgm_core.training.thresholds import choose_thresholds
from cgm_core.training.trials import Trial
from cgm_core.verification.evidence import Evidence, Features, need_features
from schemas.checkpoint import Calibration
from schemas.recipe import Thresholds

# With fewer labelled turns the fit is mostly noise, and the checkpoint keeps what it had.
FEWEST_TRIALS = 50
RIDGE = 1.0


def calibrate(
    trials: Sequence[Trial], goals: Thresholds, previous: Calibration, fit_confidence: bool = True
) -> Calibration:
    """Weights by logistic regression, and then the thresholds. The rest stays as it was."""
    weights = _confidence_weights(trials) if fit_confidence else {}
    # Such trials omit the turns that the gate passed over, so `need` cannot be fitted on them.
    is_gated = bool(goals.sound and previous.need)
    if not is_gated:
        rows = [(row, t.needed) for t in trials for row in _cases(t.findings[0].evidence)]
        weights["need"] = _fit(rows)
    calibration = previous.model_copy(update=weights)
    chosen = choose_thresholds(trials, calibration, goals)
    if is_gated:
        chosen["min_need"] = max(chosen["min_need"], previous.min_need)
    return calibration.model_copy(update=chosen)


def _confidence_weights(trials: Sequence[Trial]) -> dict[str, dict[str, float]]:
    graded = [
        (finding.evidence, grade.right)
        for trial in trials
        for finding, grade in zip(trial.findings, trial.grades, strict=True)
        if grade and (finding.edits or not finding.evidence.by_editor)
    ]
    gated = [(evidence, right) for evidence, right in graded if evidence.need is not None]
    alone = [(evidence.alone(), right) for evidence, right in graded]
    gated += [(evidence, right) for evidence, right in alone if evidence.by_editor]
    return {
        "with_gate": _fit([(evidence.features(), right) for evidence, right in gated]),
        "without_gate": _fit([(e.features(), right) for e, right in alone if not e.by_editor]),
    }


def _cases(evidence: Evidence) -> list[Features]:
    """What `need` would be judged by, with each set of models that may have run."""
    gate, unchanged = evidence.need, evidence.unchanged
    cases = dict.fromkeys([(gate, None), (None, unchanged), (gate, unchanged)])
    return [need_features(*case) for case in cases if case != (None, None)]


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
