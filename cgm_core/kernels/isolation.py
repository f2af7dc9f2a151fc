"""Run a batch so that a member which breaks it fails alone."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_isolation(
    run: Callable[[Sequence[Item]], Sequence[Result]], batch: Sequence[Item]
) -> list[Result | Exception]:
    """A result or an error for each item. Halving a failed batch also cures lack of memory."""
    if not batch:
        return []
    try:
        return list(run(batch))
    except Exception as error:
        if len(batch) == 1:
            return [error.with_traceback(None)]
    # Outside the handler, whose traceback would keep the failed attempt's tensors alive.
    half = len(batch) // 2
    return in_isolation(run, batch[:half]) + in_isolation(run, batch[half:])
