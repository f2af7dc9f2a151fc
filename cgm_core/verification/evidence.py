"""What is known of a candidate, as the features from which its confidence is worked out."""

import math
from typing import NamedTuple

Features = dict[str, float]

_EDGE = 1e-4


class Evidence(NamedTuple):
    probabilities: tuple[float, ...]  # of each choice that made the candidate
    changed: bool
    need: float | None  # the gate's, where it ran
    unchanged: float | None = None  # the generator's chance of the text as it stands
    added_words: int = 0  # content words
    by_editor: bool = False
    text_words: int = 0
    edits: int = 0
    replaced_words: int = 0
    opens_turn: bool = False  # the first edit is at the very start
    # By the editor's chance of each word: how much of the insert is wanted, and how much of what
    # is wanted it holds.
    aim: float | None = None
    reach: float | None = None
    agreement: float | None = None  # with the other model's candidate, where both made one
    rescored: float | None = None  # the generator's chance of the editor's candidate
    verifier: float | None = None  # the cross-encoder's logit of being sound
    completes_turn: float = 1.0  # the cross-encoder's chance of that, if the rewrite is sound

    def features(self) -> Features:
        """Each kind of candidate has its own weights, so its name prefixes each feature."""
        sequence = math.prod(self.probabilities)
        features = {
            "bias": 1.0,
            "sequence": logit(sequence),
            "weakest_token": logit(min(self.probabilities)),
            "need": None if self.need is None else logit(self.need),
        }
        if self.changed:
            features |= {
                "added_words": math.log1p(self.added_words),
                "text_words": math.log1p(self.text_words),
                "further_edits": max(self.edits - 1, 0),
                "replaces": float(self.replaced_words > 0),
                "replaced_words": math.log1p(self.replaced_words),
                "opens_turn": float(self.opens_turn),
                "aim": self.aim,
                "reach": self.reach,
                "agreement": self.agreement,
                "verifier": self.verifier,
            }
        if self.changed and self.unchanged is not None:
            features["any_edit"] = logit(1 - self.unchanged)
            if (chance := self.rescored if self.by_editor else sequence) is not None:
                features["among_edits"] = logit(chance / max(1 - self.unchanged, _EDGE))
        return {
            f"{self._case}.{name}": value for name, value in features.items() if value is not None
        }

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
            return self._replace(unchanged=None, agreement=None, rescored=None)
        return self._replace(need=None, aim=None, reach=None, agreement=None)


def need_features(gate: float | None, unchanged: float | None) -> Features:
    """Each set of models that may have run has its weights."""
    chances = {"gate": gate, "generator": None if unchanged is None else 1 - unchanged}
    features = {name: logit(chance) for name, chance in chances.items() if chance is not None}
    return {
        f"{'+'.join(features)}.{name}": value for name, value in {"bias": 1.0, **features}.items()
    }


def logit(probability: float) -> float:
    probability = min(max(probability, _EDGE), 1 - _EDGE)
    return math.log(probability / (1 - probability))
