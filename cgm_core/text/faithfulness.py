"""The rule that a rewrite must obey: add only what the dialogue said, and lose nothing exact."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from cgm_core.text.checks import additions, garbling, losses, negations, possessives
from cgm_core.text.checks.change import Change
from cgm_core.text.language import is_foreign
from schemas import Example
from schemas.checkpoint import Faithfulness


class Fault(NamedTuple):
    """Why a candidate is withheld. `word` is empty where no one word is to blame."""

    cause: str
    word: str = ""

    def __str__(self) -> str:
        return f"{self.cause}: {self.word}" if self.word else self.cause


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
    "leaves a word dangling": garbling.dangling,
    "repeats itself": garbling.repeated,
}
_COMPLETES: Checks = {
    "adds nothing new": additions.nothing_added,
    "echoes the history": additions.echoed,
}
_IN_ENGLISH: Checks = {"drops a part of the request": losses.dropped_from_request}


def find_fault(example: Example, rewrite: str, rule: Faithfulness) -> Fault | None:
    """The first reason for which a checkpoint with this rule withholds `rewrite`."""
    checks = dict(_ALWAYS)
    if rule.enforce:
        checks |= _FAITHFUL | _COMPLETES | (_IN_ENGLISH if rule.language == "en" else {})
    fault = _first_fault(Change(example, rewrite), checks)
    if not fault and rule.language and is_foreign(example, rule.language):
        return Fault("is in another language")
    return fault


def is_acceptable(example: Example, rewrite: str, rule: Faithfulness) -> bool:
    return find_fault(example, rewrite, rule) is None


def is_faithful(example: Example, rewrite: str) -> bool:
    """Whether `rewrite` does no harm. It need not complete the turn, nor differ from it."""
    return _first_fault(Change(example, rewrite), _FAITHFUL) is None


def invents(example: Example, rewrite: str) -> bool:
    """Whether `rewrite` holds a word, a symbol or a part of an id that the dialogue does not."""
    return any(additions.invented(Change(example, rewrite)))


def _first_fault(change: Change, checks: Checks) -> Fault | None:
    faults = (Fault(cause, word) for cause, check in checks.items() for word in check(change))
    return next(faults, None)
