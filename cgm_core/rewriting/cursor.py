"""One dialogue's progress through `Rewriter`."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any

from cgm_core.rewriting.history import History
from schemas import Rewrite, Turn
from schemas.records import Status

_TURN_FIELDS = [field.name for field in fields(Turn)]


class Cursor:
    """Stands at the first turn that has no result yet, with the history up to it."""

    def __init__(self, turns: Iterable[Turn], history: History, on_turn: Callable[[int], object]):
        self._turns, self._on_turn = list(turns), on_turn
        self.history = history
        self.rewrites: list[Rewrite] = []

    @property
    def done(self) -> bool:
        return len(self.rewrites) == len(self._turns)

    @property
    def turn(self) -> Turn:
        return self._turns[len(self.rewrites)]

    def finish(self, status: Status, reason: str | None, **columns: Any) -> None:
        """Record the present turn's result, which later turns' history then holds."""
        turn = self.turn
        columns = {"rewrite": turn.text, **{n: getattr(turn, n) for n in _TURN_FIELDS}, **columns}
        if status in ("unchanged", "abstained"):
            columns["predicted_type"] = "others"
        self.rewrites.append(Rewrite(status=status, reason=reason, **columns))
        self.history.add(turn, columns["rewrite"])
        self._on_turn(1)

    def fail(self, error: Exception) -> None:
        self.finish("failed", f"{type(error).__name__}: {error}")
