"""Running a net on a cluster's workers, which have none of this machine's files."""

import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..hardware import Hardware
from ..recipe import Recipe

if TYPE_CHECKING:
    from .backbone import Backbone

_LOADING = threading.Lock()


class RemoteNet:
    """Maps pictures to rows. Local weights travel with it; published ones each worker downloads."""

    def __init__(self, recipe: Recipe, hardware: Hardware) -> None:
        self._recipe, self._hardware = replace(recipe, file=None), hardware
        self._file_name = f"weights{recipe.file.suffix if recipe.file else ''}"
        self._weights = recipe.file.read_bytes() if recipe.file else b""
        self._backbone: Backbone | None = None

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        from .devices import using_cores

        with _LOADING:
            self._backbone = self._backbone or self._load()
        with using_cores(1):  # each of a worker's threads has a task
            return self._backbone(pictures)

    def _load(self) -> "Backbone":
        from .backbone import load_backbone
        from .devices import with_device_chosen

        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            file = Path(folder, self._file_name)
            file.write_bytes(self._weights)
            recipe = replace(self._recipe, file=file if self._weights else None)
            return load_backbone(recipe, with_device_chosen(self._hardware))
