"""Hand freed memory back to the system."""

import ctypes
import platform


def release_freed_memory() -> None:
    """glibc keeps what was freed between blocks still in use, as weights that were replaced are."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
