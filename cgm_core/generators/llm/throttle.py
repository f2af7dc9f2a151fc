"""A limit on the requests under way, which falls when they time out."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Throttle:
    """Some servers, such as Ollama, serve one request at a time while the others wait."""

    def __init__(self, most: int) -> None:
        self._most = self._limit = most
        self._under_way = 0
        self._changed = threading.Condition()

    @contextmanager
    def slot(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._under_way < self._limit)
            self._under_way += 1
        try:
            yield
        finally:
            with self._changed:
                self._under_way -= 1
                self._changed.notify_all()

    def slow_down(self) -> None:
        with self._changed:
            self._limit = max(1, self._limit // 2)

    def speed_up(self) -> None:
        with self._changed:
            self._limit = min(self._most, self._limit + 1)
