"""Hand memory back to the system."""

import ctypes
import mmap
import platform

import torch
from torch import nn


def release_freed_memory() -> None:
    """glibc keeps what was freed between blocks still in use, as weights that were replaced are."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def widen(model: nn.Module) -> None:
    """Make the weights fp32, and let go of the pages that held them.

    Weights are views of their mapped file, whose pages stay resident until the last view is gone.
    """
    for weight in model.parameters():
        if weight.dtype != torch.float32:
            stored, weight.data = weight.data, weight.data.float()
            discard(stored)


def discard(tensor: torch.Tensor) -> None:
    """Its values must not be read again. A page that it shares with a neighbour is kept."""
    if platform.system() == "Linux" and tensor.is_cpu and tensor.is_contiguous():
        start = tensor.data_ptr() + -tensor.data_ptr() % mmap.PAGESIZE
        size = (tensor.data_ptr() + tensor.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
        if size > 0:
            pages = ctypes.c_void_p(start), ctypes.c_size_t(size)
            ctypes.CDLL(None).madvise(*pages, mmap.MADV_DONTNEED)
