"""The hard rules of a rewrite: add only what the dialogue said, and lose nothing exact."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from cgm_core.text.english import ORDER_TO_A_MODEL
from cgm_core.text.language import is_foreign
from cgm_core.verification.checks import additions, garbling, llm, losses, negations, possessives
from cgm_core.verification.checks.change import Change
from schemas import Example
from schemas.checkpoint import Faithfulness


class Fault(NamedTuple):
    """Why a candidate is withheld. `word` is empty where no one word is to blame."""

    cause: str
    word: str = ""

    def __str__(self) -> str:
        return f"{self.cause}: {self.word}" if self.word else self.cause


CUT_OFF = Fault("runs out of tokens")
COPIES_A_SECRET = Fault("copies a secret")
SECRET_PART = 6  # letters and digits

Checks = dict[str, Callable[[Change], Iterator[str]]]

_ALWAYS: Checks = {"is empty": garbling.empty, "loops": garbling.looped}
_FAITHFUL: Checks = {
    "adds what was not said": additions.invented,
    "alters what must stay exact": losses.altered,
    "alters a negation": negations.negation_touched,
    "adds a negation": negations.negation_added,
    "leaves out a negation": negations.negation_left_out,
    "drops a word": losses.dropped,
    "swaps a word": losses.swapped,
    "speaks as the other speaker": possessives.unturned,
    "cuts a word": garbling.cut,
    "no longer asks": losses.question_lost,
}
_COMPLETES: Checks = {"adds nothing new": additions.nothing_added}
_IN_ENGLISH: Checks = {"drops a part of the request": losses.dropped_from_request}
_OF_AN_LLM: Checks = {"replies to the turn": llm.replied}


def find_fault(example: Example, rewrite: str, rule: Faithfulness) -> Fault | None:
    """The first reason for which a checkpoint with this rule withholds `rewrite`."""
    checks = dict(_ALWAYS)
    if rule.enforce:
        checks |= _FAITHFUL | _COMPLETES | (_IN_ENGLISH if rule.language == "en" else {})
    return _first_fault(Change(example, rewrite), checks)


def find_llm_fault(example: Example, rewrite: str, rule: Faithfulness) -> Fault | None:
    """The shared checks, plus those for LLMs only.

    They hold even where the checkpoint may paraphrase, since nothing else stops a refusal.
    """
    is_known = rule.language and not is_foreign(example, rule.language)
    rule = Faithfulness(language=rule.language if is_known else None)
    if fault := find_fault(example, rewrite, rule):
        return fault
    heeded = tuple(ORDER_TO_A_MODEL.sub("", said) for said in example.history)
    if heeded != example.history and find_fault(replace(example, history=heeded), rewrite, rule):
        return Fault("obeys the dialogue")
    return _first_fault(Change(example, rewrite), _OF_AN_LLM)


def find_secret(text: str, rewrite: str, secrets: Collection[str]) -> Fault | None:
    """Even a part of one counts, whatever its case, spaces and punctuation have become."""

    def bare(said: str) -> str:
        return "".join(filter(str.isalnum, said)).casefold()

    before, after = bare(text), bare(rewrite)
    parts = (
        key[start : start + SECRET_PART]
        for key in filter(None, map(bare, secrets))
        for start in range(max(len(key) - SECRET_PART, 0) + 1)
    )
    return (
        COPIES_A_SECRET if any(after.count(part) > before.count(part) for part in parts) else None
    )


def is_faithful(example: Example, rewrite: str) -> bool:
    """Whether `rewrite` keeps the rules. It need not complete the turn, nor differ from it."""
    return _first_fault(Change(example, rewrite), _FAITHFUL) is None


def invents(example: Example, rewrite: str) -> bool:
    """Whether `rewrite` holds a word, a symbol or a part of an id that the dialogue does not."""
    return any(additions.invented(Change(example, rewrite)))


def _first_fault(change: Change, checks: Checks) -> Fault | None:
    faults = (Fault(cause, word) for cause, check in checks.items() for word in check(change))
    return next(faults, None)
