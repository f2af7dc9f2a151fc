"""Which turns are sent to the LLM, and which rows it wrote."""

from cgm_core.rewriting.outcome import Outcome
from schemas import Rewrite


def needs_llm(result: Outcome | Rewrite, below: float) -> bool:
    """At 1 every turn is sent, and at 0 only one of which the local model can say nothing."""
    return _chance_of_being_right(result) <= below


def is_from_llm(row: Rewrite) -> bool:
    return row.rewritten_by == "llm" or row.reason == "llm_complete"


def _chance_of_being_right(result: Outcome | Rewrite) -> float:
    if result.status == "rewritten":
        return result.confidence or 0.0
    # The text was kept, which is right if it stands alone.
    if result.need is not None:
        return 1 - result.need
    if result.status == "abstained" or result.reason in ("unresolved", "language"):
        return 0.0
    return 1.0 if result.confidence is None else result.confidence
