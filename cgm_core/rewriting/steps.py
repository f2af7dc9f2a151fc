"""What happens to a turn before and after the generator. Each step may settle it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cgm_core.candidates import Candidate
from cgm_core.gate.classifier import Review
from cgm_core.generators.protocol import Answer, Queue, Request
from cgm_core.kernels.isolation import in_isolation
from cgm_core.rewriting.context import find_context
from cgm_core.rewriting.history import History
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.outcome import Outcome
from cgm_core.text.focus import Focus
from cgm_core.text.language import is_foreign
from cgm_core.verification.confidence import need
from cgm_core.verification.decision import decide
from cgm_core.verification.examination import Case, Examiner, Finding
from schemas import Example, Term, Turn
from schemas.settings import Effort, RewriteSettings

# Hears of each turn that has candidates, with their edits as edits to its whole text.
Observer = Callable[[Turn, list[Finding]], None]

# The most that the generator proposes. Only a verifier can choose well among several.
CANDIDATES: dict[Effort, int] = {"fast": 1, "balanced": 2, "best": 4}
LEAST_NEED_IF_UNRESOLVED = 0.5


@dataclass(frozen=True)
class Job:
    """A turn on its way through the models."""

    turn: Turn
    history: History
    focus: Focus
    example: Example  # with the history that the generator reads
    review: Review | None = None
    same_domain: bool | None = None
    context: tuple[Term, ...] = ()


class Steps:
    def __init__(self, checkpoint: Checkpoint, settings: RewriteSettings, observe: Observer | None):
        self._settings, self._observe, self._config = settings, observe, checkpoint.config
        self._gate = checkpoint.gate if settings.gate else None
        is_left_to_editor = settings.effort == "fast" and checkpoint.config.has_editor
        self._generator = None if is_left_to_editor else checkpoint.generator
        self._calibration = checkpoint.config.calibration_of(settings.policy)
        if settings.min_confidence is not None:
            least = {"min_confidence": settings.min_confidence}
            self._calibration = self._calibration.model_copy(update=least)
        self._candidates = CANDIDATES[settings.effort] if checkpoint.verifier else 1
        self.examiner = Examiner(
            self._config.faithfulness,
            checkpoint.verifier,
            self._generator.is_visible if self._generator else lambda word: True,
        )
        self.runs_on_cpu = checkpoint.device.type == "cpu"
        self.batch_size = self._gate.batch_size if self._gate else 1

    def history(self) -> History:
        """An empty one. A window that the user names is exact."""
        shape, settings = self._config.generator, self._settings
        return History(
            settings.window or shape.window,
            settings.history or shape.history,
            shape.focus,
            shape.window_step if self._generator and not settings.window else 1,
        )

    def queue(self) -> Queue | None:
        edits_only = bool(self._calibration.insist_below)
        return self._generator.queue(self._settings.beams, edits_only) if self._generator else None

    def begin(self, turn: Turn, history: History) -> Job | Outcome:
        """Settle a turn that needs no model."""
        if turn.role not in self._settings.rewrite_roles:
            return Outcome("skipped", "role")
        if not turn.text.strip():
            return Outcome("skipped", "empty")
        focus = history.focus_on(turn.text)
        if not focus.text.strip():
            # A handle or a link alone has no words to complete.
            return Outcome("unchanged", "complete")
        try:
            example = history.example(focus.text, turn.role)
            if (language := self._config.faithfulness.language) and is_foreign(example, language):
                return Outcome("skipped", "language")
            if self._generator:
                example = self._generator.fit(example)
                if not self._generator.takes(example):
                    return Outcome("skipped", "too_long")
        except Exception as error:
            return Outcome.failure(error)
        if not example.history and self._needs_history:
            return Outcome("unchanged", "no_history")
        return Job(turn, history, focus, example)

    def screen(self, jobs: Sequence[Job]) -> list[Job | Outcome]:
        """Settle the turns that the gate finds complete, or in a new domain."""
        if (gate := self._gate) is None:
            return list(jobs)
        examples = [
            job.history.narrowed().example(job.example.text, job.turn.role)
            for job in jobs
            if job.example.history
        ]
        if self._generator and not gate.cuts_history:
            examples = list(map(self._generator.fit, examples))
        least = self._calibration.min_need
        review = partial(gate.review, policy=self._settings.policy, min_need=least)
        reviews = iter(in_isolation(review, examples))
        return [self._gated(job, next(reviews)) if job.example.history else job for job in jobs]

    def request(self, job: Job) -> Request | None:
        """None where the editor works alone."""
        if not self._generator:
            return None
        proposal = job.review.proposal if job.review else None
        return Request(
            job.example,
            self._config.told(self._settings.policy),
            self._calibration.insist_below,
            max(self._candidates, self._settings.beams),
            (proposal.text,) if proposal else (),
        )

    def conclude(self, answered: Sequence[tuple[Job, Answer]]) -> list[Outcome]:
        """Judge the candidates of many turns in one batch, and keep each turn's best or none."""
        cases = [_case(job, made) for job, made in answered if not isinstance(made, Exception)]
        examined = iter(in_isolation(self.examiner.examine, cases))
        results = (made if isinstance(made, Exception) else next(examined) for _, made in answered)
        return [
            Outcome.failure(found) if isinstance(found, Exception) else self._decided(job, found)
            for (job, _), found in zip(answered, results, strict=True)
        ]

    @property
    def _needs_history(self) -> bool:
        """With nothing to copy, no rewrite could be faithful."""
        return self._config.faithfulness.enforce or not self._generator

    def _gated(self, job: Job, review: Review | Exception) -> Job | Outcome:
        if isinstance(review, Exception):
            return Outcome.failure(review)
        same_domain = review.scores.same_domain >= self._calibration.min_same_domain
        is_needed = review.scores.need >= self._calibration.min_need
        if not same_domain:
            example, review = Example((), job.example.text), review._replace(proposal=None)
        else:
            example = job.example if is_needed and self._generator else review.example
        context = _context(job, review)
        job = replace(job, example=example, review=review, same_domain=same_domain, context=context)
        if is_needed and (same_domain or not self._needs_history):
            return job
        outcome = _unchanged(job, need(review.scores.need, None, self._calibration))
        return replace(outcome, reason="no_history") if is_needed else outcome

    def _decided(self, job: Job, findings: list[Finding]) -> Outcome:
        findings = [one._replace(edits=job.focus.widen(one.edits)) for one in findings]
        if self._observe:
            self._observe(job.turn, findings)
        status, best, confidence, needed = decide(findings, self._calibration)
        outcome = replace(_unchanged(job, needed), confidence=confidence)
        if status == "unchanged":
            return outcome
        maker = "editor" if best.evidence.by_editor else self._config.generator.kind
        outcome = replace(outcome, status=status, rewritten_by=maker, edits=best.edits)
        if best.fault:
            return replace(outcome, reason="unfaithful", fault=str(best.fault))
        if status == "abstained":
            return replace(outcome, reason="low_confidence")
        return replace(outcome, reason=None, edits=job.history.with_sources(best.edits))


def _context(job: Job, review: Review) -> tuple[Term, ...]:
    said = job.history.narrowed().uncut(job.example.text, job.turn.role)
    same_domain, needed = review.scores
    return find_context(said, needed, same_domain, review.relevance or {}, job.history.secrets)


def _case(job: Job, generated: tuple[Candidate, ...]) -> Case:
    history, text, role = job.history, job.example.text, job.turn.role
    said, read = history.uncut(text, role), history.narrowed().example(text, role)
    case = Case(said, read, history.secrets, generated=generated)
    if (review := job.review) is None:
        return case
    relevance = review.relevance if review.proposal else None
    return replace(case, need=review.scores.need, relevance=relevance, proposal=review.proposal)


def _unchanged(job: Job, needed: float | None) -> Outcome:
    reason = "unresolved" if (needed or 0.0) >= LEAST_NEED_IF_UNRESOLVED else "complete"
    told = needed if job.review else None
    return Outcome(
        "unchanged", reason, job.example.history, job.same_domain, told, context=job.context
    )
