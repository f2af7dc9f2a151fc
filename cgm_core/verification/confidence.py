"""A row's two chances, `need` and `confidence`: logistic models of the evidence."""

import math
from collections.abc import Mapping

from cgm_core.verification.evidence import Evidence, Features, need_features
from schemas.checkpoint import Calibration


def need(gate: float | None, unchanged: float | None, calibration: Calibration) -> float | None:
    """The chance that a turn does not stand alone."""
    features = need_features(gate, unchanged)
    return (
        _chance(features, calibration.need) if features.keys() <= calibration.need.keys() else gate
    )


def confidence(evidence: Evidence, calibration: Calibration) -> float:
    """The chance that a rewrite is sound, or that a turn was rightly left alone."""
    weights = calibration.without_gate if evidence.need is None else calibration.with_gate
    return _chance(evidence.features(), weights) if weights else math.prod(evidence.probabilities)


def sigmoid(score: float) -> float:
    return (1 + math.tanh(score / 2)) / 2


def _chance(features: Features, weights: Mapping[str, float]) -> float:
    return sigmoid(sum(weights.get(name, 0.0) * value for name, value in features.items()))
