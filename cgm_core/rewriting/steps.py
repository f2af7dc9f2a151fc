"""What happens to a turn before and after the generator. Each step may settle it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cgm_core.gate.classifier import Verdict
from cgm_core.generators.editor.editor import Editor, Review
from cgm_core.generators.editor.proposing import Proposal
from cgm_core.generators.protocol import Candidate, Request
from cgm_core.kernels.isolation import in_isolation
from cgm_core.rewriting.attempts import Attempt, attempt
from cgm_core.rewriting.confidence import Evidence, confidence, doubt, merit, need
from cgm_core.rewriting.excerpt import excerpt
from cgm_core.rewriting.history import History
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.outcome import Outcome
from cgm_core.text.edits import apply_edits
from cgm_core.text.focus import Focus
from schemas import Example, Turn
from schemas.settings import RewriteSettings

# Hears of a turn's candidates, each as the rewrite that it would give: None if it may not be used.
Observer = Callable[[Turn, list[tuple[str | None, Evidence]]], None]

PROBABLY = 0.5


@dataclass(frozen=True)
class Job:
    """A turn on its way through the models."""

    turn: Turn
    history: History
    focus: Focus
    uncut: Example  # before any model has fitted its history
    request: Request
    same_domain: bool | None = None
    gate_need: float | None = None
    proposal: Proposal | None = None
    edited: Attempt | None = None  # the proposal, checked
    shown: tuple[str, ...] = ()  # the row's history, of which the request may hold an excerpt

    @property
    def example(self) -> Example:
        return self.request.example

    def reading(self, example: Example) -> "Job":
        return replace(self, request=self.request._replace(example=example))


class Steps:
    def __init__(self, checkpoint: Checkpoint, settings: RewriteSettings, observe: Observer | None):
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
            example = uncut = history.example(focus.text)
            if self._generator:
                example = self._generator.fit(uncut)
                if not self._generator.takes(example):
                    return Outcome("skipped", "too_long")
        except Exception as error:
            return Outcome.failure(error)
        if not example.history and (self._config.faithfulness.enforce or not self._generator):
            return Outcome("unchanged", "no_history")
        policy = self._config.told(self._settings.policy)
        request = Request(example, policy, self._calibration.insist_below)
        return Job(turn, history, focus, uncut, request)

    def screen(self, jobs: Sequence[Job]) -> list[Job | Outcome]:
        """Settle the turns that the gate finds complete, and those that are left to the editor."""
        if self._gate is None:
            return list(jobs)
        judged, policy = [job for job in jobs if job.example.history], self._settings.policy
        if isinstance(self._gate, Editor):
            review = partial(self._gate.review, policy=policy, min_need=self._calibration.min_need)
            reviews = in_isolation(review, [job.uncut for job in judged])
            results = map(self._reviewed, judged, reviews)
        else:
            judge = partial(self._gate.judge, policy=policy)
            results = map(self._gated, judged, in_isolation(judge, [j.example for j in judged]))
        return [next(results) if job.example.history else job for job in jobs]

    def _gated(self, job: Job, verdict: Verdict | Exception) -> Job | Outcome:
        if isinstance(verdict, Exception):
            return Outcome.failure(verdict)
        same_domain = verdict.same_domain >= self._calibration.min_same_domain
        job = replace(job, same_domain=same_domain, gate_need=verdict.need)
        if not same_domain:
            job = job.reading(Example((), job.example.text))
        if verdict.need < self._calibration.min_need:
            return self._unchanged(job)
        if not same_domain and (self._config.faithfulness.enforce or not self._generator):
            # With nothing to copy, no rewrite could be faithful.
            return replace(self._unchanged(job), reason="no_history")
        return job

    def _reviewed(self, job: Job, review: Review | Exception) -> Job | Outcome:
        if isinstance(review, Exception):
            return Outcome.failure(review)
        read = self._gated(job.reading(review.example), review.verdict)
        if isinstance(read, Outcome) or not (read.same_domain and review.proposal):
            return read
        read = replace(read, proposal=review.proposal)
        edited = self._attempt(read, review.proposal.candidate, by_editor=True)
        sureness = confidence(edited.evidence, self._calibration) if edited.is_usable else 0.0
        if self._settings.effort == "fast" or (
            self._settings.effort == "balanced"
            and doubt(review.verdict.need, sureness) < self._calibration.min_doubt
        ):
            return self._decided(read, [edited])
        request = job.request._replace(draft=review.proposal.candidate.text)
        read = replace(read, shown=job.example.history)
        if self._settings.effort == "balanced":
            history = excerpt(job.example.history, review.proposal.relevance, edited.added)
            request = request._replace(example=Example(history, job.example.text))
        return replace(read, request=request, edited=edited)

    def conclude(self, job: Job, candidate: Candidate | Exception) -> Outcome:
        """Turn the generator's candidate into edits, and keep them, the editor's, or none."""
        if isinstance(candidate, Exception):
            return Outcome.failure(candidate)
        if math.isnan(sum(candidate.probabilities)):
            return Outcome.failure(FloatingPointError("the model's output is not a number"))
        made = self._attempt(job, candidate)
        if job.edited is None:
            return self._decided(job, [made])
        return self._decided(job, [made.beside(job.edited), job.edited.beside(made)])

    def _attempt(self, job: Job, candidate: Candidate, by_editor: bool = False) -> Attempt:
        generator = None if by_editor else self._generator
        made = attempt(
            job.history.uncut(job.example.text, job.turn.role),
            candidate,
            self._config.faithfulness,
            by_editor=by_editor,
            may_salvage=self._calibration.salvage,
            is_visible=generator.is_visible if generator else lambda word: True,
        )
        return made.given(job.gate_need, job.proposal.relevance if job.proposal else None)

    def _decided(self, job: Job, attempts: list[Attempt]) -> Outcome:
        """The surest rewrite counts; where there is none, the first attempt says why."""
        if self._observe:
            self._observe(job.turn, [(_rewrite(job, made), made.evidence) for made in attempts])
        best = max(
            (made for made in attempts if made.is_usable),
            key=lambda made: merit(made.evidence, self._calibration),
            default=attempts[0],
        )
        evidence, edits = best.evidence, job.focus.widen(best.edits)
        unchanged = self._unchanged(job, evidence.unchanged)
        outcome = replace(unchanged, confidence=confidence(evidence, self._calibration))
        chance = need(job.gate_need, evidence.unchanged, self._calibration)
        if not edits:
            return outcome
        if chance is not None and chance < self._calibration.min_need_to_edit:
            return replace(unchanged, confidence=1 - chance)
        maker = Editor.kind if evidence.by_editor else self._config.generator.kind
        outcome = replace(outcome, edits=edits, rewritten_by=maker)
        if not best.is_faithful:
            return replace(outcome, status="abstained", reason="unfaithful")
        if (outcome.confidence or 0.0) < self._min_confidence:
            return replace(outcome, status="abstained", reason="low_confidence")
        edits = job.history.with_sources(edits)
        return replace(outcome, status="rewritten", reason=None, edits=edits)

    def _unchanged(self, job: Job, unchanged: float | None = None) -> Outcome:
        chance = need(job.gate_need, unchanged, self._calibration)
        reason = "unresolved" if (chance or 0.0) >= PROBABLY else "complete"
        told = None if job.gate_need is None else chance
        return Outcome("unchanged", reason, job.shown or job.example.history, job.same_domain, told)


def _rewrite(job: Job, made: Attempt) -> str | None:
    return apply_edits(job.turn.text, job.focus.widen(made.edits)) if made.is_faithful else None
