"""The process's memory allocator."""

import ctypes
import platform

_MOST_MAPPINGS, _TRIM_THRESHOLD = -4, -1


def reuse_freed_memory() -> None:
    """Stop glibc from handing each large tensor back to the system, only to ask for it again.

    On a CPU, the page faults cost training and folds up to a third of their time. Reuse raises the
    peak by up to half, which extraction cannot spare.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MOST_MAPPINGS, 0)
        libc.mallopt(_TRIM_THRESHOLD, 2**30)
