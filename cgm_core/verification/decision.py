"""The one decision on a turn's findings, for its row and for calibration alike."""

from collections.abc import Sequence
from typing import NamedTuple

from cgm_core.verification.confidence import confidence, need
from cgm_core.verification.examination import Finding
from cgm_core.verification.rules import COPIES_A_SECRET
from schemas.checkpoint import Calibration
from schemas.records import Status

# Without a verifier nothing measures wording, at which the generator is the better model.
EDITORS_HANDICAP = 0.05
# Of two sound rewrites, one that leaves the turn vague is worth this much less.
COST_OF_A_PARTIAL_REWRITE = 0.2


class Decision(NamedTuple):
    status: Status
    finding: Finding
    confidence: float
    need: float | None


def choose(findings: Sequence[Finding], calibration: Calibration) -> Finding:
    """The most promising rewrite. Where there is none, the first finding says why."""

    def merit(finding: Finding) -> float:
        evidence = finding.evidence
        worth = 1 - COST_OF_A_PARTIAL_REWRITE * (1 - evidence.completes_turn)
        is_handicapped = evidence.by_editor and evidence.verifier is None
        return confidence(evidence, calibration) * worth - EDITORS_HANDICAP * is_handicapped

    return max((one for one in findings if one.is_usable), key=merit, default=findings[0])


def decide(findings: Sequence[Finding], calibration: Calibration) -> Decision:
    best = choose(findings, calibration)
    needed = need(best.evidence.need, best.evidence.unchanged, calibration)
    chance = 0.0 if best.fault else confidence(best.evidence, calibration)
    # Even a withheld candidate is stored, so one that copies a secret is dropped.
    if not best.edits or best.fault == COPIES_A_SECRET:
        return Decision("unchanged", best, chance, needed)
    if needed is not None and needed < calibration.min_need_to_edit:
        return Decision("unchanged", best, 1 - needed, needed)
    is_withheld = best.fault or chance < calibration.min_confidence
    return Decision("abstained" if is_withheld else "rewritten", best, chance, needed)
