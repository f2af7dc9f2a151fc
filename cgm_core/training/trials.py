"""What the models make of dev dialogues, for calibration to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cgm_core.metrics import Prediction
from cgm_core.metrics.on_target import is_fixed, is_on_target
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.rewriter import Rewriter
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.training.data.samples import Dialogue
from cgm_core.training.data.verdicts import Verdicts
from cgm_core.verification.decision import choose
from cgm_core.verification.examination import Finding
from schemas import Turn
from schemas.checkpoint import Calibration
from schemas.settings import Policy, RewriteSettings
from schemas.verdicts import SOUND

# A forced edit that is wildly unlikely stays out of later trials' history.
LEAST_PROBABILITY_IN_A_TRIAL = 0.01


class Grade(NamedTuple):
    right: bool  # sound or, with no verdicts, on target; or rightly left alone
    fixed: bool = False  # the turn now stands alone


@dataclass(frozen=True)
class Trial:
    """A labelled turn's findings. A faulty one has no grade, nor has one that nobody judged."""

    needed: bool
    findings: tuple[Finding, ...]
    grades: tuple[Grade | None, ...]

    @classmethod
    def of(cls, turn: Turn, findings: Sequence[Finding], verdicts: Verdicts | None) -> "Trial":
        reference = turn.reference or ""
        needed = bool(find_edits(turn.text, reference))

        def grade(finding: Finding) -> Grade | None:
            if not finding.is_usable:
                return None if finding.fault else Grade(not needed)
            prediction = Prediction(turn.text, apply_edits(turn.text, finding.edits), reference)
            if prediction.is_right:
                return Grade(True, True)
            if verdicts is None:
                return Grade(bool(is_on_target(prediction)), bool(is_fixed(prediction)))
            verdict = verdicts.on(turn).get(prediction.rewrite)
            return Grade(verdict in SOUND, needed and verdict == "good") if verdict else None

        return cls(needed, tuple(findings), tuple(map(grade, findings)))

    def chosen(self, calibration: Calibration) -> tuple[Finding, Grade | None]:
        best = choose(self.findings, calibration)
        return best, self.grades[self.findings.index(best)]


def run_trials(
    checkpoint: Checkpoint,
    policy: Policy,
    previous: Calibration,
    dev: Sequence[Dialogue],
    verdicts: Verdicts | None = None,
    on_progress: Callable[[int], object] | None = None,
) -> list[Trial]:
    """Rewrite `dev` with the gate open.

    Verdicts are on what the models made of the raw history, in the turns that passed the gate.
    With them, the trials are run in the same way.
    """
    trials = []

    def observe(turn: Turn, findings: list[Finding]) -> None:
        if turn.reference:
            trials.append(Trial.of(turn, findings, verdicts))

    opened = Calibration(
        min_same_domain=Calibration().min_same_domain if verdicts else 0,
        min_need=previous.min_need if verdicts and previous.need else 0,
        insist_below=previous.insist_below,
        min_confidence=LEAST_PROBABILITY_IN_A_TRIAL if previous.insist_below else 0,
    )
    config = checkpoint.config.with_calibration(policy, opened)
    settings = RewriteSettings(policy=policy, history="raw" if verdicts else None)
    Rewriter(replace(checkpoint, config=config), settings, observe).rewrite_dialogues(
        dev, on_progress
    )
    return trials
