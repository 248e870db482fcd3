"""Settings of the C allocator that make training on a CPU faster, and change no result.

glibc soon hands freed memory back to the system. A batch's activations are large, so each step
would ask for them again, and wait while the system zeroes them.
"""

import ctypes
import os
import platform

# Each variable's number in mallopt, and its value in bytes. Keeping blocks over 32 MB as well would
# fragment the heap, and take the laptop profile past 4 GB.
LIMITS = {"MALLOC_MMAP_THRESHOLD_": (-3, 2**25), "MALLOC_TRIM_THRESHOLD_": (-1, 2**29)}


def keep_freed_blocks() -> None:
    """Reuse freed blocks of up to 32 MB, in this process and those that it starts."""
    if platform.libc_ver()[0] == "glibc":
        for variable, (number, size) in LIMITS.items():
            if variable not in os.environ:
                ctypes.CDLL(None).mallopt(number, size)
                os.environ[variable] = str(size)


def release_freed_blocks() -> None:
    """Hand them back, between two jobs whose blocks are of other sizes."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
