"""What happens to a turn before and after the LLM, where the user has named one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cgm_core.candidates import Candidate
from cgm_core.generators.llm.generator import LONGEST_TURN, LLMGenerator
from cgm_core.generators.protocol import Answer, Request
from cgm_core.kernels.isolation import in_isolation
from cgm_core.rewriting.history import History
from cgm_core.rewriting.outcome import Outcome
from cgm_core.rewriting.routing import needs_llm
from cgm_core.text.focus import Focus, spoken
from cgm_core.verification.confidence import sigmoid
from cgm_core.verification.examination import Case, Examiner, Finding
from cgm_core.verification.rules import COPIES_A_SECRET
from schemas import Turn
from schemas.settings import RewriteSettings

# An LLM's rewrite is withheld where the verifier finds harm likelier than not.
LEAST_CONFIDENCE = 0.5
# A weak LLM gives most turns back as they were, so that alone does not outweigh a need this sure.
SURE_NEED = 0.9


@dataclass(frozen=True)
class Referred:
    """A turn on its way to the LLM. `local` stands unless the LLM does better."""

    turn: Turn
    history: History
    focus: Focus
    request: Request
    local: Outcome

    def case(self, candidates: tuple[Candidate, ...]) -> Case:
        """The rules hold an answer to what the LLM was sent."""
        sent, text, role = self.history.narrowed(), self.focus.text, self.turn.role
        said, read = sent.uncut(text, role), sent.example(text, role)
        return Case(said, read, self.history.secrets, generated=candidates, by_llm=True)


class Referral:
    def __init__(self, llm: LLMGenerator, settings: RewriteSettings, examiner: Examiner) -> None:
        self.llm, self._settings, self._examiner = llm, settings, examiner

    def begin(self, turn: Turn, history: History, local: Outcome) -> Referred | None:
        """None where the local result is final. Failed turns are not sent to the paid LLM."""
        if local.status == "failed" or not needs_llm(local, self._settings.llm_below):
            return None
        is_wanted = turn.role in self._settings.rewrite_roles
        if not is_wanted or history.is_empty or not spoken(turn.text):
            return None
        is_short = len(turn.text) <= LONGEST_TURN
        focus = Focus.on_all(turn.text) if is_short else Focus.on_request(turn.text)
        example = self.llm.fit(history.narrowed().uncut(focus.text, turn.role))
        if not self.llm.takes(example):
            return None
        return Referred(turn, history, focus, Request(example, self._settings.policy), local)

    def conclude(self, answered: Sequence[tuple[Referred, Answer]]) -> list[Outcome]:
        cases = [job.case(made) for job, made in answered if not isinstance(made, Exception)]
        examined = iter(in_isolation(self._examiner.examine, cases))
        outcomes = []
        for job, made in answered:
            if isinstance(made, Exception):
                outcome = job.local
            elif isinstance(found := next(examined), Exception):
                outcome = Outcome.failure(found)
            else:
                outcome = self._decided(job, found[0], made[0].ended)
            # The row will not show that the local generator worked, which `--max-failed` must know.
            if outcome is not job.local and job.local.confidence is not None:
                self.llm.ledger.usage.update(replaced=1)
            outcomes.append(outcome)
        return outcomes

    def _decided(self, job: Referred, finding: Finding, ended: bool) -> Outcome:
        """The confidence is the verifier's own, so the checkpoint's threshold does not fit it."""
        edits, fault, evidence = job.focus.widen(finding.edits), finding.fault, finding.evidence
        outcome = replace(
            job.local,
            history=job.request.example.history,
            edits=edits,
            rewritten_by=self.llm.kind if edits else None,
            confidence=None,
            fault=str(fault) if fault else None,
        )
        # The verifier knows only the checkpoint's language.
        if evidence.verifier is not None and job.local.reason != "language":
            outcome = replace(outcome, confidence=sigmoid(evidence.verifier))
        if (least := self._settings.min_confidence) is None:
            least = LEAST_CONFIDENCE
        if finding.is_usable and (outcome.confidence is None or outcome.confidence >= least):
            edits = job.history.with_sources(edits)
            return replace(outcome, status="rewritten", reason=None, edits=edits)
        if not edits and ended and (job.local.need or 0.0) < SURE_NEED:
            return replace(outcome, status="unchanged", reason="llm_complete")
        if not edits or fault == COPIES_A_SECRET or job.local.status == "rewritten":
            # No row will show that this answer was withheld.
            self.llm.ledger.usage.update(unused=1)
            return job.local
        return replace(
            outcome, status="abstained", reason="unfaithful" if fault else "low_confidence"
        )
