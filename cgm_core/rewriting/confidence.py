"""The chance that the generator's output is exactly right: a logistic model of a few signs."""

import math
from typing import NamedTuple

from schemas.checkpoint import Calibration

_EDGE = 1e-4


class Evidence(NamedTuple):
    probabilities: tuple[float, ...]  # of each output token
    changed: bool
    need: float | None  # the gate's, where it ran

    def features(self) -> dict[str, float]:
        """A change and a turn left alone are right at different rates, so each has its weights."""
        signs = {
            "bias": 1.0,
            "sequence": _logit(math.prod(self.probabilities)),
            "weakest_token": _logit(min(self.probabilities)),
        }
        if self.need is not None:
            signs["need"] = _logit(self.need)
        kind = "changed" if self.changed else "unchanged"
        return {f"{kind}.{name}": value for name, value in signs.items()}


def confidence(evidence: Evidence, calibration: Calibration) -> float:
    weights = calibration.without_gate if evidence.need is None else calibration.with_gate
    if not weights:
        return math.prod(evidence.probabilities)
    score = sum(weights[name] * value for name, value in evidence.features().items())
    return (1 + math.tanh(score / 2)) / 2


def _logit(probability: float) -> float:
    probability = min(max(probability, _EDGE), 1 - _EDGE)
    return math.log(probability / (1 - probability))
