"""One dialogue's progress through `Rewriter`."""

from collections.abc import Callable, Iterable

from cgm_core.rewriting.history import History
from cgm_core.rewriting.outcome import Outcome
from schemas import Rewrite, Turn


class Cursor:
    """Stands at the first turn that has no result yet, with the history up to it."""

    def __init__(
        self, turns: Iterable[Turn], history: History, on_turn: Callable[[Rewrite], object]
    ):
        self._turns, self._on_turn = list(turns), on_turn
        self.history = history
        self.rewrites: list[Rewrite] = []

    @property
    def done(self) -> bool:
        return len(self.rewrites) == len(self._turns)

    @property
    def turn(self) -> Turn:
        return self._turns[len(self.rewrites)]

    def finish(self, outcome: Outcome) -> None:
        """Record the present turn's result, which later turns' history then holds."""
        row = outcome.row(self.turn)
        self.history.add(self.turn, row.rewrite)
        self.rewrites.append(row)
        self._on_turn(row)
