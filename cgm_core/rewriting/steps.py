"""What happens to a turn before and after the generator. Each step may settle it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cgm_core.gate.classifier import Verdict
from cgm_core.generators.protocol import Candidate, Request
from cgm_core.kernels.isolation import in_isolation
from cgm_core.rewriting.confidence import Evidence, confidence
from cgm_core.rewriting.history import History
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.outcome import Outcome
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.text.faithfulness import is_acceptable
from schemas import Example, Rewrite, Turn
from schemas.settings import RewriteSettings

Observer = Callable[[Rewrite, Evidence], None]


@dataclass(frozen=True)
class Job:
    """A turn on its way to the generator."""

    turn: Turn
    history: History
    example: Example
    same_domain: bool | None = None
    need: float | None = None

    @property
    def request(self) -> Request:
        return Request(self.example)


class Steps:
    def __init__(self, checkpoint: Checkpoint, settings: RewriteSettings, observe: Observer):
        self._settings, self._observe = settings, observe
        self._config, self._generator = checkpoint.config, checkpoint.generator
        self._gate = checkpoint.gate if settings.gate else None

    def begin(self, turn: Turn, history: History) -> Job | Outcome:
        """Settle a turn that needs no model."""
        if turn.role not in self._settings.rewrite_roles:
            return Outcome("skipped", "role")
        if not turn.text.strip():
            return Outcome("skipped", "empty")
        try:
            example = self._generator.fit(history.example(turn.text))
            if not self._generator.takes(example):
                return Outcome("skipped", "too_long")
        except Exception as error:
            return Outcome.failure(error)
        if not example.history and self._config.faithfulness.enforce:
            return Outcome("unchanged", "no_history")
        return Job(turn, history, example)

    def screen(self, jobs: Sequence[Job]) -> list[Job | Outcome]:
        """Settle the turns that the gate finds complete."""
        if self._gate is None:
            return list(jobs)
        judged = [job.example for job in jobs if job.example.history]
        verdicts = iter(in_isolation(self._gate.judge, judged))
        return [self._gated(job, next(verdicts)) if job.example.history else job for job in jobs]

    def _gated(self, job: Job, verdict: Verdict | Exception) -> Job | Outcome:
        if isinstance(verdict, Exception):
            return Outcome.failure(verdict)
        calibration = self._config.calibration
        same_domain = verdict.same_domain >= calibration.min_same_domain
        example = job.example if same_domain else Example((), job.example.text)
        if verdict.need < calibration.min_need:
            return Outcome("unchanged", "complete", example.history, same_domain)
        if not same_domain and self._config.faithfulness.enforce:
            # With nothing to copy, no rewrite could be faithful.
            return Outcome("unchanged", "no_history", example.history, same_domain)
        return replace(job, example=example, same_domain=same_domain, need=verdict.need)

    def conclude(self, job: Job, candidate: Candidate | Exception) -> Outcome:
        """Turn a candidate into edits, and keep them or withhold them."""
        if isinstance(candidate, Exception):
            return Outcome.failure(candidate)
        if math.isnan(sum(candidate.probabilities)):
            return Outcome.failure(FloatingPointError("the model's output is not a number"))

        text = job.turn.text
        edits = find_edits(text, candidate.text, self._generator.is_visible)
        evidence = Evidence(candidate.probabilities, bool(edits), job.need)
        sureness = confidence(evidence, self._config.calibration)
        least = self._settings.min_confidence
        least = self._config.calibration.min_confidence if least is None else least
        outcome = Outcome("abstained", None, job.example.history, job.same_domain, sureness, edits)
        # The rule reads the uncut history, where every id is whole.
        dialogue, rule = job.history.example(text, job.turn.role), self._config.faithfulness
        if not edits:
            outcome = replace(outcome, status="unchanged", reason="complete")
        elif not (candidate.ended and is_acceptable(dialogue, apply_edits(text, edits), rule)):
            outcome = replace(outcome, reason="unfaithful")
        elif sureness < least:
            outcome = replace(outcome, reason="low_confidence")
        else:
            edits = tuple(replace(e, source_turn=job.history.source_of(e.insert)) for e in edits)
            outcome = replace(outcome, status="rewritten", edits=edits)
        self._observe(outcome.row(job.turn), evidence)
        return outcome
