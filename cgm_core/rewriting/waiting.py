"""A generator's queue, and the turns that wait for its answers."""

from typing import Generic, TypeVar

from cgm_core.generators.protocol import Answer, Queue, Request

Waiter = TypeVar("Waiter")


class WaitingList(Generic[Waiter]):
    """Logs repeat themselves, so the same request is made only once."""

    def __init__(self, queue: Queue | None) -> None:
        self._queue = queue
        self._waiting: dict[Request, list[Waiter]] = {}
        self._answers: dict[Request, Answer] = {}
        self._served: list[tuple[Waiter, Answer]] = []

    def __len__(self) -> int:
        return len(self._served) + sum(map(len, self._waiting.values()))

    @property
    def hungry(self) -> bool:
        if self._queue and self._waiting:
            return self._queue.hungry
        return not self._served

    @property
    def has_answers(self) -> bool:
        return bool(self._served)

    def ask(self, request: Request | None, waiter: Waiter) -> None:
        """With no request, the answer has no candidates."""
        if request is None or request in self._answers:
            self._served.append((waiter, self._answers[request] if request else ()))
            return
        assert self._queue
        if request not in self._waiting:
            self._queue.submit(request)
        self._waiting.setdefault(request, []).append(waiter)

    def advance(self) -> list[tuple[Waiter, Answer]]:
        """The answers that were at hand, or else those of one batch of work."""
        if self._queue and self._waiting and not self._served:
            for request, answer in self._queue.advance():
                self._answers[request] = answer
                self._served += [(waiter, answer) for waiter in self._waiting.pop(request)]
        served, self._served = self._served, []
        return served
