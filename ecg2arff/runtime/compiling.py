"""Numba's decorator for this package. A first use takes a while, and so says what it is doing."""

import logging
from collections.abc import Callable
from typing import Any

from numba import config, njit
from numba.core import event

from ..files import cache_folder

logger = logging.getLogger(__name__)


def compiled(function: Callable[..., Any]) -> Any:
    """The machine code is kept on disk, and runs beside other threads."""
    try:
        return njit(cache=True, nogil=True)(function)
    except RuntimeError:  # neither the installation nor a home folder can be written to
        config.CACHE_DIR = str(cache_folder("compiled"))
        return njit(cache=True, nogil=True)(function)


class _Notice(event.Listener):
    _is_given = False

    def on_start(self, started: event.Event) -> None:
        is_ours = started.data["dispatcher"].py_func.__module__.startswith("ecg2arff.")
        if is_ours and not self._is_given:
            self._is_given = True
            logger.info(
                "Compiling for this computer. That takes up to half a minute, only this once"
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
