"""Whether a question and its answer can be used unread, and if not, why."""

import json
from typing import Literal

from cgm_core.text.words import plain_words
from pipelines.writers.pairs import phrases
from pipelines.writers.pairs.history import History
from schemas import Rewrite

Cause = Literal[
    "no answer",
    "greeting",
    "attachment",
    "not judged",
    "withheld",
    "unresolved",
    "doubtfully complete",
    "doubtful rewrite",
    "earlier instruction",
    "question leans on the history",
    "answer leans on the history",
    "duplicate",
]

_ANSWER_START = 200  # characters
_FEWEST_WORDS = 3


def cause_to_leave_out(
    turn: Rewrite, answer: str, history: History, *, min_confidence: float, max_need: float
) -> Cause | None:
    if not answer:
        return "no answer"
    if phrases.SMALL_TALK.issuperset(plain_words(turn.text)) or _is_pleasantry(answer):
        return "greeting"
    if _has_attachment(turn):
        return "attachment"
    if cause := _uncertain(turn, history, min_confidence, max_need):
        return cause
    if history.is_empty:
        return None
    if history.has_instruction:
        return "earlier instruction"
    has_material = bool(phrases.QUOTED_MATERIAL.search(turn.rewrite))
    if not _is_request(turn, history) or _question_leans(turn, history, has_material):
        return "question leans on the history"
    if _answer_leans(answer, has_material) or history.shows_in(answer, turn.rewrite):
        return "answer leans on the history"
    return None


def _uncertain(
    turn: Rewrite, history: History, min_confidence: float, max_need: float
) -> Cause | None:
    if turn.status == "rewritten":
        is_sure = turn.confidence is None or turn.confidence >= min_confidence
        return None if is_sure else "doubtful rewrite"
    if turn.status == "abstained":
        return "withheld"
    if turn.status != "unchanged":
        return "not judged"
    if turn.reason == "unresolved":
        return "unresolved"
    if turn.need is not None:
        return None if turn.need <= max_need else "doubtfully complete"
    if turn.reason == "llm_complete":
        return None
    # With no gate, or in output format 1, the confidence is that nothing needed changing.
    is_sure = history.is_empty or (turn.confidence or 0) >= 1 - max_need
    return None if is_sure else "doubtfully complete"


def _is_pleasantry(answer: str) -> bool:
    return bool(phrases.PLEASANTRY.search(answer[:_ANSWER_START]))


def _has_attachment(turn: Rewrite) -> bool:
    parts = json.loads(turn.extra or "{}").get("content")
    return isinstance(parts, list) and any(
        isinstance(part, dict) and "text" not in part for part in parts
    )


def _is_request(turn: Rewrite, history: History) -> bool:
    """Anything else gets its meaning from the history: a remark, a reply, more of a story."""
    follows_on = turn.status == "rewritten" or history.awaits_reply
    is_search = not follows_on and phrases.KEYWORDS.match(turn.rewrite)
    return bool(is_search or phrases.ASKING.search(turn.rewrite))


def _question_leans(turn: Rewrite, history: History, has_material: bool) -> bool:
    question = turn.rewrite
    return bool(
        len(plain_words(question)) < _FEWEST_WORDS
        # A rewrite can name the draft or its characters, but the pair would not hold them.
        or (turn.status == "rewritten" and history.has_draft)
        or phrases.TALK_OF_THE_DIALOGUE.search(question)
        or (not has_material and phrases.TALK_OF_EARLIER_WORK.search(question))
    )


def _answer_leans(answer: str, has_material: bool) -> bool:
    start = answer[:_ANSWER_START]
    return bool(
        phrases.ANSWER_REACTS.search(start)
        or phrases.ANSWER_LOOKS_BACK.search(answer)
        or (not has_material and phrases.ANSWER_REVISES.search(start))
    )
