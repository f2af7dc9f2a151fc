"""Fit a checkpoint's confidence and thresholds to its behaviour on dev dialogues."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import torch

from cgm_core.rewriting.confidence import Evidence, confidence
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.rewriter import Rewriter
from cgm_core.text.words import plain_words
from cgm_core.training.data.samples import Dialogue
from schemas import Rewrite
from schemas.checkpoint import Calibration
from schemas.settings import RewriteSettings

# With fewer labelled turns the fit is mostly noise, and the checkpoint keeps what it had.
FEWEST_TRIALS = 50
# In units of one exactly right rewrite: a wrong rewrite is worse than none.
COST_OF_A_NEEDLESS_REWRITE = 2.0
RIDGE = 1.0
THRESHOLDS = [0.0, 0.01, 0.02, *(step / 20 for step in range(1, 19))]


@dataclass(frozen=True)
class Trial:
    """A labelled turn that the generator ran on."""

    evidence: Evidence
    right: bool
    worth: float  # of letting the output through, against keeping the text

    @classmethod
    def of(cls, result: Rewrite, evidence: Evidence) -> "Trial":
        text, reference = plain_words(result.text), plain_words(result.reference or "")
        output = plain_words(result.candidate or result.rewrite)
        if result.status != "rewritten":
            worth = 0.0
        elif reference == text:
            worth = -COST_OF_A_NEEDLESS_REWRITE
        else:
            added, wanted = Counter(output) - Counter(text), Counter(reference) - Counter(text)
            f1 = 2 * (added & wanted).total() / max(1, added.total() + wanted.total())
            worth = 2 * f1 - 1
        return cls(evidence, output == reference, worth)


def run_trials(
    checkpoint: Checkpoint, dev: Sequence[Dialogue], on_progress: Callable[[int], object] | None
) -> list[Trial]:
    """Rewrite `dev` with every threshold open."""
    trials = []

    def observe(result: Rewrite, evidence: Evidence) -> None:
        if result.reference:
            trials.append(Trial.of(result, evidence))

    config = checkpoint.config.model_copy(update={"calibration": Calibration(min_same_domain=0)})
    rewriter = Rewriter(replace(checkpoint, config=config), RewriteSettings(), observe)
    rewriter.rewrite_dialogues(dev, on_progress)
    return trials


def calibrate(trials: Sequence[Trial]) -> Calibration:
    """Weights by logistic regression, then the thresholds at which the rewrites are worth most."""
    gated = [trial for trial in trials if trial.evidence.need is not None]
    ungated = [replace(trial, evidence=trial.evidence._replace(need=None)) for trial in trials]
    calibration = Calibration(with_gate=_fit(gated), without_gate=_fit(ungated))
    scored = [(t.evidence.need, confidence(t.evidence, calibration), t.worth) for t in trials]

    def worth(thresholds: tuple[float, float]) -> float:
        min_need, min_confidence = thresholds
        return sum(
            worth
            for need, sureness, worth in scored
            if sureness >= min_confidence and (need is None or need >= min_need)
        )

    # Of equals, the lowest thresholds win: dev data gives no ground for withholding more.
    min_need, min_confidence = max(product(THRESHOLDS if gated else [0.0], THRESHOLDS), key=worth)
    return calibration.model_copy(update={"min_need": min_need, "min_confidence": min_confidence})


def _fit(trials: Sequence[Trial]) -> dict[str, float]:
    """Ridge logistic regression by Newton's method, drawn towards the generator's own odds."""
    if not trials:
        return {}
    example = trials[0].evidence
    names = [name for c in (True, False) for name in example._replace(changed=c).features()]
    rows = [trial.evidence.features() for trial in trials]
    features = torch.tensor([[row.get(name, 0.0) for name in names] for row in rows]).double()
    labels = features.new_tensor([trial.right for trial in trials])
    prior = features.new_tensor([name.endswith(".sequence") for name in names])
    weights = torch.zeros_like(prior)
    for _ in range(25):
        chances = (features @ weights).sigmoid()
        gradient = features.T @ (chances - labels) + RIDGE * (weights - prior)
        curvature = features.T * (chances * (1 - chances)) @ features
        weights -= torch.linalg.solve(curvature + RIDGE * torch.eye(len(names)), gradient)
    return {name: round(weight, 4) for name, weight in zip(names, weights.tolist(), strict=True)}
