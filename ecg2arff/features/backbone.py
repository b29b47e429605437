"""A frozen net on a device, turning grey pictures into rows."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from ..errors import NetError
from ..recipe import Recipe
from ..workers import worker_count
from .building import load_net
from .leads import LeadsNet
from .nets import LEADS
from .regions import region_masks

logger = logging.getLogger(__name__)

# Larger batches gain nothing on a CPU, and cost VGG16 50 MB an image.
_CPU_BATCH = 8
_GPU_BATCH = 64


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
    """`batch_size` is halved for good whenever the device runs out of memory."""

    def __init__(
        self, net: torch.nn.Module, device: torch.device, batch_size: int | None = None
    ) -> None:
        self._net = net.eval().to(device, memory_format=torch.channels_last)
        self._device = device
        self.batch_size = batch_size or (_CPU_BATCH if device.type == "cpu" else _GPU_BATCH)

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        """Map (n, height, width) bytes to (n, features) float32."""
        rows = []
        while len(pictures):
            batch = pictures[: self.batch_size]
            try:
                rows.append(self._forward(batch))
                pictures = pictures[len(batch) :]
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise _no_room(self._device) from None
                self.batch_size = len(batch) // 2
                logger.info(
                    "Out of memory on %s; trying batches of %d", self._device, self.batch_size
                )
        return np.concatenate(rows)

    def with_each_region_evened(self, picture: np.ndarray) -> np.ndarray:
        """Return the picture's row, and if the net has maps one with each region evened out."""
        if not isinstance(self._net, FrozenNet):
            return self(picture[None])
        with torch.inference_mode():
            rows = self._net.with_each_region_evened(torch.tensor(picture, device=self._device))
        return rows.flatten(1).cpu().numpy()

    def _forward(self, batch: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return self._net(torch.tensor(batch, device=self._device)).flatten(1).cpu().numpy()


class FrozenNet(torch.nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.prepare, self.net = load_net(recipe)
        self._blank: torch.Tensor | None = None

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.net(self.prepare(pictures))

    def with_each_region_evened(self, picture: torch.Tensor) -> torch.Tensor:
        """Only the layers after the last feature maps run again for each region."""
        maps = self.net.forward_features(self.prepare(picture[None]))
        if not are_feature_maps(maps):
            return self.net.forward_head(maps)
        masks = region_masks(*maps.shape[2:])
        evening = torch.tensor(np.concatenate([0 * masks[:1], masks])[:, None], device=maps.device)
        if self._blank is None:
            self._blank = self.net.forward_features(
                self.prepare(torch.full_like(picture, 255)[None])
            )
        # Against blank paper, since maps differ at the borders; along rows, to keep the layout.
        ink = maps - self._blank
        return self.net.forward_head(maps + evening * (ink.median(3, keepdim=True).values - ink))


def are_feature_maps(maps: torch.Tensor) -> bool:
    """A transformer has tokens instead, or its channels last."""
    return maps.ndim == 4 and maps.shape[1] >= maps.shape[3]


def frozen_net(recipe: Recipe) -> torch.nn.Module:
    """Return what maps (n, height, width) bytes to the recipe's rows."""
    return LeadsNet(recipe) if recipe.net == LEADS else FrozenNet(recipe)


def load_backbone(recipe: Recipe, device: torch.device, batch_size: int | None = None) -> Backbone:
    net = frozen_net(recipe)
    try:
        return Backbone(net, device, batch_size)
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
