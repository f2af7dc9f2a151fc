"""What happens to a turn before and after the LLM, where the user has named one."""

from dataclasses import dataclass, replace

from cgm_core.generators.llm.answer_checks import sound_part
from cgm_core.generators.llm.generator import LONGEST_TURN, LLMGenerator
from cgm_core.generators.protocol import Candidate, Request
from cgm_core.rewriting.doubt import is_doubtful
from cgm_core.rewriting.history import History
from cgm_core.rewriting.outcome import Outcome
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.text.focus import Focus, spoken
from cgm_core.text.language import is_foreign
from schemas import Turn
from schemas.settings import RewriteSettings


@dataclass(frozen=True)
class Referred:
    """A turn on its way to the LLM. `local` stands unless the LLM does better."""

    turn: Turn
    history: History
    focus: Focus
    request: Request
    local: Outcome


class Referral:
    def __init__(self, llm: LLMGenerator, settings: RewriteSettings, language: str | None) -> None:
        self.llm, self._settings, self._language = llm, settings, language

    def is_foreign(self, turn: Turn, history: History) -> bool:
        """Whether the local model, which does not know the turn's language, may be passed over."""
        if not self._language or not self._may_send(turn, history):
            return False
        return is_foreign(history.uncut(Focus.on_request(turn.text).text), self._language)

    def begin(self, turn: Turn, history: History, local: Outcome) -> Referred | None:
        """None where the local result is final. A broken model is not papered over at a price."""
        if local.status == "failed" or not is_doubtful(local, self._settings.llm_below):
            return None
        if not self._may_send(turn, history):
            return None
        is_short = len(turn.text) <= LONGEST_TURN
        focus = Focus.on_all(turn.text) if is_short else Focus.on_request(turn.text)
        example = self.llm.fit(history.uncut(focus.text, turn.role))
        if not self.llm.takes(example):
            return None
        return Referred(turn, history, focus, Request(example, self._settings.policy), local)

    def conclude(self, job: Referred, candidate: Candidate | Exception) -> Outcome:
        outcome = self._judged(job, candidate)
        # The row will not show that the local generator worked, which `--max-failed` must know.
        if outcome is not job.local and job.local.confidence is not None:
            self.llm.ledger.usage.update(replaced=1)
        return outcome

    def _judged(self, job: Referred, candidate: Candidate | Exception) -> Outcome:
        """The row gets no confidence: nothing was calibrated on this LLM."""
        if isinstance(candidate, Exception):
            return job.local
        example = job.request.example
        edits = find_edits(example.text, candidate.text)
        outcome = replace(job.local, history=example.history, confidence=None)
        if not edits and not candidate.ended:
            return self._instead_of_the_answer(job)
        if not edits:
            return replace(
                outcome, status="unchanged", reason="llm_complete", edits=(), rewritten_by=None
            )
        dialogue = job.history.uncut(example.text, job.turn.role)
        outcome = replace(outcome, rewritten_by=self.llm.kind)
        answer = apply_edits(example.text, edits)
        if candidate.ended and (sound := sound_part(dialogue, answer, self._language)):
            edits = job.history.with_sources(job.focus.widen(find_edits(example.text, sound)))
            return replace(outcome, status="rewritten", reason=None, edits=edits)
        if job.local.status == "rewritten":
            return self._instead_of_the_answer(job)
        withheld = job.focus.widen(edits)
        return replace(outcome, status="abstained", reason="unfaithful", edits=withheld)

    def _instead_of_the_answer(self, job: Referred) -> Outcome:
        """No row will show that this answer was withheld."""
        self.llm.ledger.usage.update(unused=1)
        return job.local

    def _may_send(self, turn: Turn, history: History) -> bool:
        is_wanted = turn.role in self._settings.rewrite_roles
        return is_wanted and not history.is_empty and bool(spoken(turn.text))
