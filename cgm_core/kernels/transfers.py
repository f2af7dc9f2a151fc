"""Copies between the host and a device that let the host work on while a GPU is busy."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor


def sent(values: np.ndarray, device: torch.device) -> Tensor:
    """A copy from memory that is not pinned would first wait for all that the GPU has to do."""
    tensor = torch.from_numpy(values)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def fetching(*tensors: Tensor) -> Callable[[], list[np.ndarray]]:
    """Starts the copies. The function that it gives waits for them, and not for later work."""
    copies, device = [one.to("cpu", non_blocking=True) for one in tensors], tensors[0].device
    copied = torch.cuda.current_stream(device).record_event() if device.type == "cuda" else None

    def wait() -> list[np.ndarray]:
        if copied:
            copied.synchronize()
        return [copy.numpy() for copy in copies]

    return wait
