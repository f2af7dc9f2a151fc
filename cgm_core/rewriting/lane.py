"""A generator's queue, and the dialogues that wait for it."""

from collections.abc import Callable
from typing import Generic, TypeVar

from cgm_core.generators.protocol import Candidate, Queue, Request

Waiter = TypeVar("Waiter")


class Lane(Generic[Waiter]):
    """Logs repeat themselves, and the same request is made once."""

    def __init__(
        self, queue: Queue | None, deliver: Callable[[Waiter, Candidate | Exception], None]
    ) -> None:
        self._queue, self._deliver = queue, deliver
        self._waiting: dict[Request, list[Waiter]] = {}
        self._answered: dict[Request, Candidate | Exception] = {}

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    @property
    def hungry(self) -> bool:
        return not (self._queue and self.busy) or self._queue.hungry

    @property
    def waiting(self) -> int:
        return sum(map(len, self._waiting.values()))

    def ask(self, request: Request, waiter: Waiter) -> None:
        assert self._queue
        if request in self._answered:
            self._deliver(waiter, self._answered[request])
            return
        if request not in self._waiting:
            self._queue.submit(request)
        self._waiting.setdefault(request, []).append(waiter)

    def advance(self) -> None:
        assert self._queue
        for request, answer in self._queue.advance():
            self._answered[request] = answer
            for waiter in self._waiting.pop(request):
                self._deliver(waiter, answer)
