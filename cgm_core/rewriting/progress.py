"""An estimate of how much of the work is done, from which the time left follows."""

from collections.abc import Callable, Collection, Sequence

from cgm_core.rewriting.routing import is_from_llm
from schemas import Rewrite, Turn

# Roughly how many passes of the gate one rewrite costs.
_GENERATOR_COST = 10


class ProgressEstimate:
    """Reports progress in turns, in proportion to the work that is done.

    Finished turns would mislead: those that need no model, or only the gate, finish first.
    """

    def __init__(
        self, turns: Sequence[Turn], roles: Collection[str], tell: Callable[[int], object]
    ) -> None:
        self._roles, self._tell = roles, tell
        self._turns, self._told = len(turns), 0
        self._open = sum(turn.role in roles for turn in turns)
        self._gated = self._generated = 0

    def note(self, row: Rewrite) -> None:
        self._open -= row.role in self._roles
        if row.confidence is not None or is_from_llm(row):
            self._generated += 1
        elif row.same_domain is not None:
            self._gated += 1

    def report(self, waiting: int) -> None:
        """`waiting` turns are with the generator."""
        sent, unseen = self._generated + waiting, self._open - waiting
        seen = sent + self._gated
        work_done = seen + _GENERATOR_COST * self._generated
        work_left = unseen + _GENERATOR_COST * (waiting + unseen * sent / max(seen, 1))
        share = work_done / (work_done + work_left) if work_left else 1
        if (more := int(share * self._turns) - self._told) > 0:
            self._told += more
            self._tell(more)
