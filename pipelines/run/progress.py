"""How far a stage has come: a bar on a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from schemas.errors import InputError

# The turns that are done, and all the turns, as the output folder has them.
Measure = Callable[[], tuple[int, int]]

_POLL_SECONDS = 10
LOG_SECONDS = 30


class _Meter:
    def __init__(self, done: int, total: int | None) -> None:
        self.done, self.total = done, total
        self._resumed, self._start = done, time.monotonic()

    def __str__(self) -> str:
        seconds = time.monotonic() - self._start
        rate = (self.done - self._resumed) / max(seconds, 1e-9)
        if not self.done and not self.total:
            return duration(seconds)
        of_total = f" of {self.total:,}" if self.total else ""
        text = f"{self.done:,}{of_total} turns in {duration(seconds)}, {rate:,.1f} a second"
        if self.total and self.done < self.total and rate:
            text += f", {duration((self.total - self.done) / rate)} left"
        return text


_shown: list[_Meter] = []


def advance(turns: int) -> None:
    """Called by the transforms. In a worker's process nobody is watching, and it does nothing."""
    for meter in _shown:
        meter.done += turns


def duration(seconds: float) -> str:
    for unit, length in ("days", 86_400), ("h", 3_600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s"


@contextmanager
def showing(name: str, measure: Measure | None = None, *, poll: bool = False) -> Iterator[None]:
    """With `poll`, the work is in other processes, and only `measure` can tell of it."""
    meter = _Meter(*(measure() if measure else (0, None)))
    console = Console(stderr=True, markup=False, highlight=False)
    columns = TextColumn(f"{name:<9}"), BarColumn(20), TextColumn("{task.description}")
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("", total=meter.total)
    stop = threading.Event()

    def watch() -> None:
        seconds = 0
        while not stop.wait(1):
            seconds += 1
            if poll and measure and seconds % _POLL_SECONDS == 0:
                with suppress(InputError):
                    meter.done = measure()[0]
            bar.update(task, completed=meter.done, description=str(meter))
            if not console.is_terminal and seconds % LOG_SECONDS == 0:
                console.print(f"{name:<9} {meter}")

    watcher = threading.Thread(target=watch, daemon=True)
    _shown.append(meter)
    try:
        with bar:
            watcher.start()
            yield
    finally:
        stop.set()
        _shown.remove(meter)
    meter.done = meter.total or meter.done
    console.print(f"{name:<9} {meter}")
