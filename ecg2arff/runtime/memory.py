"""Stopping glibc from handing each large array back to the system, only to ask for it again.

The page faults cost a net on the CPU up to half of its time. Reuse raises the peak a little.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MAPPING_THRESHOLD, _MOST_MAPPINGS = -1, -3, -4  # glibc's numbers for them
_REUSING = {_MOST_MAPPINGS: 0, _TRIM_THRESHOLD: 2**30}
# Where glibc's own settings end up once a program has freed a large array.
_USUAL = {_MOST_MAPPINGS: 2**16, _MAPPING_THRESHOLD: 2**25, _TRIM_THRESHOLD: 2**26}


def reuse_freed_memory() -> None:
    """For the rest of this process."""
    _set(_REUSING)


@contextmanager
def reusing_freed_memory() -> Iterator[None]:
    """For a while, in a process that may be the user's own."""
    _set(_REUSING)
    try:
        yield
    finally:
        _set(_USUAL)


def _set(settings: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for setting, value in settings.items():
            libc.mallopt(setting, value)
        libc.malloc_trim(0)
