"""A frozen net on a device, turning grey pictures into rows."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from ..errors import NetError
from ..recipe import Recipe
from ..workers import worker_count
from .frozen import FrozenNet
from .leads import LeadsNet
from .nets import LEADS

logger = logging.getLogger(__name__)

# Larger batches gain nothing on a CPU, and cost VGG16 50 MB an image.
_CPU_BATCH = 8
_GPU_BATCH = 64
# The least cosine between a row in half and in full precision: a tenth of the way to 0.999.
_AGREEMENT = 0.9999


def pick_device(name: str) -> torch.device:
    """Resolve 'auto' to CUDA, then MPS, then the CPU; check any other name."""
    if name == "auto":
        gpus = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
        return torch.device(next((gpu for gpu, present in gpus.items() if present), "cpu"))
    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError):
        raise NetError(f"device {name} is not available here; use --device auto") from None
    return torch.device(name)


@contextmanager
def using_cores(jobs: int | None) -> Iterator[None]:
    """Hold torch to --jobs, if given."""
    before = torch.get_num_threads()
    torch.set_num_threads(before if jobs is None else worker_count(jobs))
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Backbone:
    """`batch_size` is halved for good whenever the device runs out of memory.

    With `reduced`, the first batch runs in that precision too, and later ones only if it agreed.
    """

    def __init__(
        self,
        net: torch.nn.Module,
        device: torch.device,
        batch_size: int | None = None,
        reduced: torch.dtype | None = None,
    ) -> None:
        self._net = net.eval().to(device, memory_format=torch.channels_last)
        self._device, self._reduced, self._is_proven = device, reduced, False
        self._copier = torch.cuda.Stream(device) if device.type == "cuda" else None
        self.batch_size = batch_size or (_CPU_BATCH if device.type == "cpu" else _GPU_BATCH)

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        """Map (n, height, width) bytes to (n, features) float32."""
        return self.start(pictures)()

    def start(self, pictures: np.ndarray) -> Callable[[], np.ndarray]:
        """Return what waits for the rows. Meanwhile, a GPU can be handed its next batch."""
        parts, done, was_reduced = [], 0, self._reduced is not None
        while done < len(pictures):
            batch = pictures[done : done + self.batch_size]
            try:
                parts.append(self._forward(batch).to("cpu", non_blocking=self._copier is not None))
                done += len(batch)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise _no_room(self._device) from None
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
                self._reduced = None
                return self(pictures)
            return result

        return rows

    def with_each_region_evened(self, picture: np.ndarray) -> np.ndarray:
        """Return the picture's row, and if the net has maps one with each region evened out."""
        with torch.inference_mode():
            tensor = torch.tensor(picture, device=self._device)
            has_maps = isinstance(self._net, FrozenNet)
            rows = (
                self._net.with_each_region_evened(tensor) if has_maps else self._net(tensor[None])
            )
        return rows.flatten(1).cpu().numpy()

    def _forward(self, batch: np.ndarray) -> torch.Tensor:
        with torch.inference_mode():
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


def frozen_net(recipe: Recipe) -> torch.nn.Module:
    """Return what maps (n, height, width) bytes to the recipe's rows."""
    return LeadsNet(recipe) if recipe.net == LEADS else FrozenNet(recipe)


def load_backbone(recipe: Recipe, device: torch.device, batch_size: int | None = None) -> Backbone:
    net = frozen_net(recipe)
    try:
        return Backbone(net, device, batch_size, torch.float16 if device.type == "cuda" else None)
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise _no_room(device) from None
        raise


def is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception of its own.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in str(error) for words in ("out of memory", "can't allocate memory")
    )


def _no_room(device: torch.device) -> NetError:
    return NetError(
        f"{device} has too little memory for this net; choose another --device or --net"
    )
