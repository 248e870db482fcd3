"""A setting of the C allocator that makes training on a CPU faster, and changes no result.

glibc hands every block over 32 MB back to the system when it is freed. A batch's activations are
that large, so each step would ask for them again, and wait while the system zeroes them.
"""

import ctypes
import os
import platform

# Each variable's number in mallopt, and its value in bytes.
LIMITS = {"MALLOC_MMAP_THRESHOLD_": (-3, 2**28), "MALLOC_TRIM_THRESHOLD_": (-1, 2**29)}


def keep_freed_blocks() -> None:
    """Reuse freed blocks of up to 256 MB, in this process and those that it starts."""
    if platform.libc_ver()[0] == "glibc":
        for variable, (number, size) in LIMITS.items():
            if variable not in os.environ:
                ctypes.CDLL(None).mallopt(number, size)
                os.environ[variable] = str(size)
