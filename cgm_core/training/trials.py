"""What the models make of dev dialogues, for calibration to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cgm_core.metrics import Prediction
from cgm_core.metrics.on_target import is_fixed, is_on_target
from cgm_core.rewriting.confidence import Evidence, merit
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.rewriter import Rewriter
from cgm_core.text.edits import find_edits
from cgm_core.training.data.samples import Dialogue
from schemas import Turn
from schemas.checkpoint import Calibration
from schemas.settings import Policy, RewriteSettings

# An edit that was insisted on, and is wildly unlikely, stays out of later trials' history.
LEAST_PROBABILITY_IN_A_TRIAL = 0.01


@dataclass(frozen=True)
class Trial:
    """A labelled turn that the generator ran on."""

    evidence: Evidence
    needed: bool
    right: bool  # on target, or rightly left alone
    fixed: bool = False
    usable: bool = True  # it passed the faithfulness rule
    editor: "Trial | None" = None  # its proposal for the same turn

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

    @property
    def is_a_rewrite(self) -> bool:
        return self.usable and self.evidence.changed

    def surest(self, calibration: Calibration) -> "Trial":
        """The generator's or the editor's, as `Steps` would choose."""
        rewrites = (trial for trial in (self, self.editor) if trial and trial.is_a_rewrite)
        return max(rewrites, key=lambda t: merit(t.evidence, calibration), default=self)


def run_trials(
    checkpoint: Checkpoint,
    policy: Policy,
    given: Calibration,
    dev: Sequence[Dialogue],
    on_progress: Callable[[int], object] | None = None,
) -> list[Trial]:
    """Rewrite `dev` with the gate open."""
    trials = []

    def observe(turn: Turn, attempts: list[tuple[str | None, Evidence]]) -> None:
        if turn.reference:
            generated, *edited = (Trial.of(turn, *attempt) for attempt in attempts)
            trials.append(replace(generated, editor=edited[0] if edited else None))

    opened = Calibration(
        min_same_domain=0,
        insist_below=given.insist_below,
        salvage=given.salvage,
        min_confidence=LEAST_PROBABILITY_IN_A_TRIAL if given.insist_below else 0,
    )
    config = checkpoint.config.with_calibration(policy, opened)
    settings = RewriteSettings(policy=policy, effort="best")
    Rewriter(replace(checkpoint, config=config), settings, observe).rewrite_dialogues(
        dev, on_progress
    )
    return trials
