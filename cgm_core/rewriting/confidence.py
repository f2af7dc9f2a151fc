"""A row's two chances, `need` and `confidence`: logistic models of a few signs."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from schemas.checkpoint import Calibration

Features = dict[str, float]

_EDGE = 1e-4
# The generator words a rewrite better, which being on target does not measure.
EDITORS_HANDICAP = 0.05


class Evidence(NamedTuple):
    probabilities: tuple[float, ...]  # of each output token
    changed: bool
    need: float | None  # the gate's, where it ran
    unchanged: float | None = None  # the generator's chance of the text as it stands
    added_words: int = 0  # content words
    by_editor: bool = False
    salvaged: bool = False  # cut down to its faithful edits
    # By the editor's chance of each word: how much of the insert is wanted, and how much of what
    # is wanted it holds.
    aim: float | None = None
    reach: float | None = None
    agreement: float | None = None  # with the other model's candidate, where both made one

    def features(self) -> Features:
        """A change and a turn left alone are right at different rates, so each has its weights."""
        sequence = math.prod(self.probabilities)
        signs = {
            "bias": 1.0,
            "sequence": _logit(sequence),
            "weakest_token": _logit(min(self.probabilities)),
        }
        if self.need is not None:
            signs["need"] = _logit(self.need)
        if self.changed:
            signs["added_words"] = math.log1p(self.added_words)
        if self.changed and self.unchanged is not None:
            signs["any_edit"] = _logit(1 - self.unchanged)
        if self.changed and self.unchanged is not None and not self.by_editor:
            signs["among_edits"] = _logit(sequence / max(1 - self.unchanged, _EDGE))
        if self.changed and self.aim is not None and self.reach is not None:
            signs |= {"aim": self.aim, "reach": self.reach}
        if self.changed and self.agreement is not None:
            signs["agreement"] = self.agreement
        if self.salvaged:
            signs["salvaged"] = 1.0
        return _prefixed(self._case, signs)

    @property
    def _case(self) -> str:
        if not self.changed:
            return "unchanged"
        if not self.by_editor:
            return "changed"
        return "editor" if self.agreement is None else "editor+generator"

    def alone(self) -> "Evidence":
        """As it would be, had the other model not run."""
        if self.by_editor:
            return self._replace(unchanged=None, agreement=None)
        return self._replace(need=None, aim=None, reach=None, agreement=None)


def need_features(gate: float | None, unchanged: float | None) -> Features:
    """Each set of models that may have run has its weights."""
    chances = {"gate": gate, "generator": None if unchanged is None else 1 - unchanged}
    signs = {name: _logit(chance) for name, chance in chances.items() if chance is not None}
    return _prefixed("+".join(signs), {"bias": 1.0, **signs})


def need(gate: float | None, unchanged: float | None, calibration: Calibration) -> float | None:
    """The chance that a turn does not stand alone."""
    features = need_features(gate, unchanged)
    return (
        _chance(features, calibration.need) if features.keys() <= calibration.need.keys() else gate
    )


def confidence(evidence: Evidence, calibration: Calibration) -> float:
    """The chance that a rewrite is on target, or that a turn was rightly left alone."""
    weights = calibration.without_gate if evidence.need is None else calibration.with_gate
    return _chance(evidence.features(), weights) if weights else math.prod(evidence.probabilities)


def merit(evidence: Evidence, calibration: Calibration) -> float:
    """Of two rewrites of a turn, the one with more counts."""
    return confidence(evidence, calibration) - EDITORS_HANDICAP * evidence.by_editor


def doubt(gate: float, sureness: float) -> float:
    """The chance that a turn needs a rewrite, and that the editor's is not it."""
    return gate * (1 - sureness)


def _chance(features: Features, weights: Mapping[str, float]) -> float:
    score = sum(weights.get(name, 0.0) * value for name, value in features.items())
    return (1 + math.tanh(score / 2)) / 2


def _prefixed(case: str, signs: Features) -> Features:
    return {f"{case}.{name}": value for name, value in signs.items()}


def _logit(probability: float) -> float:
    probability = min(max(probability, _EDGE), 1 - _EDGE)
    return math.log(probability / (1 - probability))
