"""What happens to a turn before and after the generator. Each step may settle it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cgm_core.gate.classifier import Verdict
from cgm_core.generators.protocol import Candidate, Request
from cgm_core.kernels.isolation import in_isolation
from cgm_core.rewriting.confidence import Evidence, confidence, need
from cgm_core.rewriting.history import History
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.outcome import Outcome
from cgm_core.text.checks.possessives import turn_possessives
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.text.faithfulness import is_acceptable
from cgm_core.text.focus import Focus
from cgm_core.text.words import content_stems
from schemas import Edit, Example, Turn
from schemas.settings import RewriteSettings

# Hears of each candidate, as the rewrite that it would give: None if it may not be used.
Observer = Callable[[Turn, str | None, Evidence], None]

PROBABLY = 0.5


@dataclass(frozen=True)
class Job:
    """A turn on its way to the generator."""

    turn: Turn
    history: History
    focus: Focus
    request: Request
    same_domain: bool | None = None
    gate_need: float | None = None

    @property
    def example(self) -> Example:
        return self.request.example


class Steps:
    def __init__(self, checkpoint: Checkpoint, settings: RewriteSettings, observe: Observer):
        self._settings, self._observe = settings, observe
        self._config, self._generator = checkpoint.config, checkpoint.generator
        self._gate = checkpoint.gate if settings.gate else None
        self._calibration = checkpoint.config.calibration_of(settings.policy)
        least = settings.min_confidence
        self._min_confidence = self._calibration.min_confidence if least is None else least

    def begin(self, turn: Turn, history: History) -> Job | Outcome:
        """Settle a turn that needs no model."""
        if turn.role not in self._settings.rewrite_roles:
            return Outcome("skipped", "role")
        focus = history.focus_on(turn.text)
        if not focus.text.strip():
            # A handle or a link alone has no words to complete.
            return (
                Outcome("unchanged", "complete")
                if turn.text.strip()
                else Outcome("skipped", "empty")
            )
        try:
            example = self._generator.fit(history.example(focus.text))
            if not self._generator.takes(example):
                return Outcome("skipped", "too_long")
        except Exception as error:
            return Outcome.failure(error)
        if not example.history and self._config.faithfulness.enforce:
            return Outcome("unchanged", "no_history")
        policy = self._config.told(self._settings.policy)
        return Job(turn, history, focus, Request(example, policy, self._calibration.insist_below))

    def screen(self, jobs: Sequence[Job]) -> list[Job | Outcome]:
        """Settle the turns that the gate finds complete."""
        if self._gate is None:
            return list(jobs)
        judge = partial(self._gate.judge, policy=self._settings.policy)
        verdicts = iter(in_isolation(judge, [job.example for job in jobs if job.example.history]))
        return [self._gated(job, next(verdicts)) if job.example.history else job for job in jobs]

    def _gated(self, job: Job, verdict: Verdict | Exception) -> Job | Outcome:
        if isinstance(verdict, Exception):
            return Outcome.failure(verdict)
        same_domain = verdict.same_domain >= self._calibration.min_same_domain
        job = replace(job, same_domain=same_domain, gate_need=verdict.need)
        if not same_domain:
            job = replace(job, request=job.request._replace(example=Example((), job.example.text)))
        if verdict.need < self._calibration.min_need:
            return self._unchanged(job)
        if not same_domain and self._config.faithfulness.enforce:
            # With nothing to copy, no rewrite could be faithful.
            return replace(self._unchanged(job), reason="no_history")
        return job

    def conclude(self, job: Job, candidate: Candidate | Exception) -> Outcome:
        """Turn a candidate into edits, and keep them or withhold them."""
        if isinstance(candidate, Exception):
            return Outcome.failure(candidate)
        if math.isnan(sum(candidate.probabilities)):
            return Outcome.failure(FloatingPointError("the model's output is not a number"))

        text = job.example.text
        edits = find_edits(text, candidate.text, self._generator.is_visible)
        dialogue = job.history.uncut(text, job.turn.role)
        edits = turn_possessives(dialogue, edits)
        rewrite = apply_edits(text, edits)
        is_faithful = not edits or (
            candidate.ended and is_acceptable(dialogue, rewrite, self._config.faithfulness)
        )
        edits = job.focus.widen(edits)
        added = len(content_stems(rewrite) - content_stems(text))
        evidence = Evidence(
            candidate.probabilities, bool(edits), job.gate_need, candidate.unchanged, added
        )
        usable = apply_edits(job.turn.text, edits) if is_faithful or not edits else None
        self._observe(job.turn, usable, evidence)
        return self._decided(job, edits, is_faithful, evidence)

    def _decided(
        self, job: Job, edits: tuple[Edit, ...], is_faithful: bool, evidence: Evidence
    ) -> Outcome:
        unchanged = self._unchanged(job, evidence.unchanged)
        outcome = replace(unchanged, confidence=confidence(evidence, self._calibration))
        chance = need(job.gate_need, evidence.unchanged, self._calibration)
        if not edits:
            return outcome
        if chance is not None and chance < self._calibration.min_need_to_edit:
            return replace(unchanged, confidence=1 - chance)
        outcome = replace(outcome, edits=edits, rewritten_by=self._config.generator.kind)
        if not is_faithful:
            return replace(outcome, status="abstained", reason="unfaithful")
        if (outcome.confidence or 0.0) < self._min_confidence:
            return replace(outcome, status="abstained", reason="low_confidence")
        edits = job.history.with_sources(edits)
        return replace(outcome, status="rewritten", reason=None, edits=edits)

    def _unchanged(self, job: Job, unchanged: float | None = None) -> Outcome:
        chance = need(job.gate_need, unchanged, self._calibration)
        reason = "unresolved" if (chance or 0.0) >= PROBABLY else "complete"
        told = None if job.gate_need is None else chance
        return Outcome("unchanged", reason, job.example.history, job.same_domain, told)
