"""A frozen net on a device, turning grey pictures into rows."""

import logging
from collections.abc import Callable

import numpy as np
import torch

from ...errors import NetError
from ...runtime.run import HALF, Hardware
from ..extractor import Loaded
from .devices import (
    SMALLER_NET,
    half_type,
    if_out_of_memory,
    in_full_precision,
    is_out_of_memory,
    moved,
)
from .loading import FrozenNet

logger = logging.getLogger(__name__)

_GPU_BATCH = 64
# The least cosine between a row in half and in full precision: a tenth of the way to 0.999.
_AGREEMENT = 0.9999


class Backbone(Loaded):
    """`batch_size` is halved for good whenever the device runs out of memory.

    With `reduced`, the first batch runs in that precision too, and later ones only if it agreed.
    `is_proven` skips that trial.
    """

    def __init__(
        self,
        net: torch.nn.Module,
        device: torch.device,
        batch_size: int | None = None,
        reduced: torch.dtype | None = None,
        is_proven: bool = False,
    ) -> None:
        self._net = moved(net.eval(), device)
        self._device, self._reduced, self._is_proven = device, reduced, is_proven
        self._copier = torch.cuda.Stream(device) if device.type == "cuda" else None
        self.batch_size = batch_size or (Loaded.batch_size if device.type == "cpu" else _GPU_BATCH)

    def rows(self, pictures: np.ndarray) -> np.ndarray:
        """Map (n, height, width) bytes to (n, features) float32."""
        return self.start(pictures)()

    def start(self, pictures: np.ndarray) -> Callable[[], np.ndarray]:
        with if_out_of_memory(self._device, SMALLER_NET):
            return self._start(pictures)

    def _start(self, pictures: np.ndarray) -> Callable[[], np.ndarray]:
        parts, done, was_reduced = [], 0, self._reduced is not None
        while done < len(pictures):
            batch = pictures[done : done + self.batch_size]
            try:
                parts.append(self._forward(batch).to("cpu", non_blocking=self._copier is not None))
                done += len(batch)
            except (RuntimeError, MemoryError) as error:
                if len(batch) == 1 or not is_out_of_memory(error):
                    raise
                self.batch_size = len(batch) // 2
                logger.info(
                    "Out of memory on %s; trying batches of %d", self._device, self.batch_size
                )
        arrival = None
        if self._copier is not None:
            arrival = torch.cuda.current_stream(self._device).record_event()

        def rows() -> np.ndarray:
            if arrival is not None:
                arrival.synchronize()
            result = torch.cat(parts).numpy()
            if was_reduced and not np.isfinite(result).all():  # half precision overflows early
                logger.warning("Half precision overflowed, so the rest runs in full precision")
                self._reduced = None
                return self.rows(pictures)
            if not np.isfinite(result).all():
                raise NetError("the net gave values that are not finite; try --device cpu")
            return result

        return rows

    def with_each_region_evened(self, picture: np.ndarray) -> np.ndarray:
        with torch.inference_mode(), if_out_of_memory(self._device, SMALLER_NET):
            tensor = torch.tensor(picture, device=self._device)
            has_maps = isinstance(self._net, FrozenNet)
            rows = (
                self._net.with_each_region_evened(tensor) if has_maps else self._net(tensor[None])
            )
        return rows.flatten(1).cpu().numpy()

    def _forward(self, batch: np.ndarray) -> torch.Tensor:
        with torch.inference_mode(), in_full_precision():
            pictures = self._on_device(batch)
            if self._reduced is None:
                return self._net(pictures).flatten(1)
            with torch.autocast(self._device.type, self._reduced):
                rows = self._net(pictures).flatten(1).float()
            if self._is_proven:
                return rows
            exact = self._net(pictures).flatten(1)
            self._is_proven = bool((torch.cosine_similarity(rows, exact) >= _AGREEMENT).all())
            if not self._is_proven:
                self._reduced = None
            return exact

    def _on_device(self, batch: np.ndarray) -> torch.Tensor:
        """From pinned memory on a stream of its own, so that the copy overlaps the last batch."""
        if self._copier is None:
            return torch.tensor(batch, device=self._device)
        with torch.cuda.stream(self._copier):
            pictures = torch.tensor(batch).pin_memory().to(self._device, non_blocking=True)
        computing = torch.cuda.current_stream(self._device)
        computing.wait_stream(self._copier)
        pictures.record_stream(computing)
        return pictures


def load_backbone(make: Callable[[], torch.nn.Module], hardware: Hardware) -> Backbone:
    """The device must have been chosen."""
    device, is_asked = torch.device(hardware.device), hardware.precision == HALF
    with if_out_of_memory(device, SMALLER_NET):
        return Backbone(make(), device, hardware.batch_size, half_type(hardware), is_asked)
