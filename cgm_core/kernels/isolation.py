"""Run a batch so that a member which breaks it fails alone."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from schemas.errors import ModelError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Torch raises the faults of CUDA's libraries as plain RuntimeErrors.
_OF_THE_DEVICE = re.compile(r"CUDA (driver )?error|cuDNN (\w+ )?error|(CUBLAS|CUDNN)_STATUS_")


def in_isolation(
    run: Callable[[Sequence[Item]], Sequence[Result]], batch: Sequence[Item]
) -> list[Result | Exception]:
    """A result or an error for each item. Halving a failed batch also cures lack of memory.

    A fault of the device is no item's, and is raised as a `ModelError`.
    """
    if not batch:
        return []
    try:
        return list(run(batch))
    except ModelError:
        raise
    except Exception as error:
        if len(batch) == 1:
            if isinstance(error, torch.AcceleratorError) or _OF_THE_DEVICE.search(str(error)):
                cause = str(error).strip().partition("\n")[0]
                raise ModelError(f"the device failed: {cause}") from error
            return [error.with_traceback(None)]
    # Outside the handler, whose traceback would keep the failed attempt's tensors alive.
    half = len(batch) // 2
    return in_isolation(run, batch[:half]) + in_isolation(run, batch[half:])
