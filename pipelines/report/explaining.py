"""What became of a turn and how it fared against its reference, in a few words each."""

from typing import NamedTuple

from cgm_core.metrics import Prediction
from cgm_core.metrics.on_target import is_fixed, is_on_target
from pipelines.report.marking import Piece, mark_difference, shorten
from schemas import Rewrite

_MAKERS = {"cgm": "CGM", "tptr": "T-Ptr", "editor": "the editor", "llm": "the LLM"}


class Cause(NamedTuple):
    """`reason` is the value in the column of that name."""

    reason: str
    title: str
    meaning: str


# Whether a turn stands alone is the model's guess, and is never worded as a fact.
CAUSES = {
    "passed_over": Cause("complete", "passed over by the gate", "it judged the turn complete"),
    "left": Cause("complete", "left by the generator", "it found no change worth making"),
    "unresolved_passed_over": Cause(
        "unresolved", "unresolved, passed over by the gate", "it probably does need a rewrite"
    ),
    "unresolved_left": Cause(
        "unresolved", "unresolved, left by the generator", "probably needs a rewrite; none found"
    ),
    "llm_complete": Cause("llm_complete", "left by the LLM", "it gave the turn back as it was"),
    "history_dropped": Cause(
        "no_history", "history dropped by the gate", "it saw a new domain, so nothing to copy from"
    ),
    "no_history": Cause("no_history", "no history", "nothing came before the turn"),
    "low_confidence": Cause(
        "low_confidence", "withheld as doubtful", "the rewrite was below the threshold"
    ),
    "unfaithful": Cause("unfaithful", "withheld by the checks", "the rewrite broke a rule"),
    "role": Cause("role", "another speaker", "this speaker’s turns are not rewritten"),
    "empty": Cause("empty", "empty", "the turn has no text"),
    "language": Cause("language", "another language", "the model was not trained on it"),
    "too_long": Cause("too_long", "too long", "the model cannot take the turn"),
    "no_prediction": Cause("no_prediction", "no prediction", "the file gives no rewrite for it"),
}


class Verdict(NamedTuple):
    kind: str  # exact match, on target, off target, needless, missed or left alone
    title: str


def cause(turn: Rewrite) -> str | None:
    """The turn's reason, made finer where one reason has two causes."""
    step = "passed_over" if turn.confidence is None else "left"
    if turn.reason == "complete":
        return step
    if turn.reason == "unresolved":
        return f"unresolved_{step}"
    if turn.reason == "no_history" and turn.same_domain is False:
        return "history_dropped"
    return turn.reason


def explain(turn: Rewrite) -> str:
    """Runs of output formats 1 and 2 have no `fault`."""
    maker = f" by {_MAKERS.get(turn.rewritten_by, turn.rewritten_by)}" if turn.rewritten_by else ""
    if turn.status == "rewritten":
        return f"rewritten{maker}"
    if not (known := CAUSES.get(cause(turn) or "")):
        return f"{turn.status}: {shorten(turn.reason)}" if turn.reason else turn.status
    told = f"{known.title}: {known.meaning.replace('the rewrite', f'the rewrite{maker}', 1)}"
    return f"{told} ({shorten(turn.fault)})" if turn.fault else told


def judge(turn: Rewrite) -> Verdict | None:
    """Only words are compared, so no verdict calls a rewrite right or wrong."""
    if not turn.reference:
        return None
    prediction = Prediction(turn.text, turn.rewrite, turn.reference)
    text, rewrite, _ = prediction.tokens
    if not prediction.needs_rewrite:
        if prediction.is_right:
            return Verdict("left alone", "left alone, as in the reference")
        return Verdict("needless", "the reference changes nothing")
    if rewrite == text:
        return Verdict("missed", "missed")
    if prediction.is_right:
        return Verdict("exact match", "matches the reference")
    if is_on_target(prediction):
        share = "" if is_fixed(prediction) else "a few of "
        return Verdict("on target", f"adds {share}the reference’s words")
    return Verdict("off target", "differs from the reference")


def difference_from_reference(turn: Rewrite) -> list[Piece] | None:
    """None where there is no reference, or the rewrite matches it."""
    if not turn.reference or Prediction(turn.text, turn.rewrite, turn.reference).is_right:
        return None
    return mark_difference(turn.rewrite, turn.reference)
