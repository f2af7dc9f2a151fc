"""What became of a turn, and the one place where that is made into a row."""

from dataclasses import dataclass, fields

from cgm_core.text.edits import apply_edits, utterance_type
from schemas import Edit, Rewrite, Term, Turn
from schemas.records import Status

_TURN_FIELDS = [field.name for field in fields(Turn)]


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    history: tuple[str, ...] = ()
    same_domain: bool | None = None
    need: float | None = None
    confidence: float | None = None
    rewritten_by: str | None = None
    edits: tuple[Edit, ...] = ()  # applied if the status is `rewritten`, else withheld
    fault: str | None = None
    context: tuple[Term, ...] = ()

    @classmethod
    def failure(cls, error: Exception) -> "Outcome":
        return cls("failed", f"{type(error).__name__}: {error}")

    def row(self, turn: Turn) -> Rewrite:
        edited = apply_edits(turn.text, self.edits)
        kept = self.edits if self.status == "rewritten" else ()
        was_judged = self.status not in ("skipped", "failed")
        return Rewrite(
            **{name: getattr(turn, name) for name in _TURN_FIELDS},
            rewrite=edited if kept else turn.text,
            status=self.status,
            reason=self.reason,
            candidate=edited if self.status == "abstained" else None,
            confidence=self.confidence,
            fault=self.fault,
            context=self.context,
            need=self.need,
            rewritten_by=self.rewritten_by,
            same_domain=self.same_domain,
            history=self.history,
            edits=kept,
            predicted_type=utterance_type(turn.text, kept) if was_judged else None,
        )
