"""Settings of the C allocator that make training on a CPU faster, and change no result.

glibc soon hands freed memory back to the system. A batch's activations are large, so each step
would ask for them again, and wait while the system zeroes them.
"""

import ctypes
import os
import platform
from dataclasses import dataclass


@dataclass(frozen=True)
class Limit:
    """One of glibc's limits: its environment variable, its number in `mallopt`, and its value."""

    variable: str
    number: int
    size: int  # bytes


LIMITS = (
    # Keeping blocks over 32 MB too would fragment the heap, and take the laptop profile past 4 GB.
    Limit("MALLOC_MMAP_THRESHOLD_", number=-3, size=2**25),
    Limit("MALLOC_TRIM_THRESHOLD_", number=-1, size=2**29),
)


def _has_glibc() -> bool:
    library, _version = platform.libc_ver()
    return library == "glibc"


def keep_freed_blocks() -> None:
    """Reuse freed blocks of up to 32 MB, in this process and those that it starts."""
    if not _has_glibc():
        return
    for limit in LIMITS:
        if limit.variable not in os.environ:  # the user's own setting wins
            ctypes.CDLL(None).mallopt(limit.number, limit.size)
            os.environ[limit.variable] = str(limit.size)


def release_freed_blocks() -> None:
    """Hand freed blocks back to the system, between two jobs whose blocks are of other sizes."""
    if _has_glibc():
        ctypes.CDLL(None).malloc_trim(0)
