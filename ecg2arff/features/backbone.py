"""A frozen net on a device, turning grey pictures into rows."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from ..errors import NetError
from ..recipe import Recipe
from .lenet import trained_lenet
from .nets import LENET_WEIGHTS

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


class Backbone:
    """`batch_size` is halved for good whenever the device runs out of memory."""

    def __init__(
        self,
        net: torch.nn.Module,
        mean: Sequence[float],
        std: Sequence[float],
        device: torch.device,
        batch_size: int | None = None,
    ) -> None:
        self._net = net.eval().to(device, memory_format=torch.channels_last)
        self._mean = torch.tensor(mean, device=device).view(1, -1, 1, 1)
        self._std = torch.tensor(std, device=device).view(1, -1, 1, 1)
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
                if not _is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise _no_room(self._device) from None
                self.batch_size = len(batch) // 2
                logger.info(
                    "Out of memory on %s; trying batches of %d", self._device, self.batch_size
                )
        return np.concatenate(rows)

    def _forward(self, batch: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            grey = torch.from_numpy(batch).to(self._device).unsqueeze(1) / 255
            normalised = (grey - self._mean) / self._std  # also spreads grey over the channels
            output = self._net(normalised.contiguous(memory_format=torch.channels_last))
            return output.flatten(1).cpu().numpy()


def load_backbone(recipe: Recipe, device: torch.device, batch_size: int | None = None) -> Backbone:
    if recipe.weights == LENET_WEIGHTS:
        net, mean, std = trained_lenet()[:-1], [0.0], [1.0]
    else:
        net = _pretrained(recipe.weights)
        mean, std = net.pretrained_cfg["mean"], net.pretrained_cfg["std"]
    try:
        return Backbone(net, mean, std, device, batch_size)
    except RuntimeError as error:
        if _is_out_of_memory(error):
            raise _no_room(device) from None
        raise


def _pretrained(weights: str) -> torch.nn.Module:
    import timm

    try:
        return timm.create_model(weights, pretrained=True, num_classes=0)
    except Exception as error:  # the hub's client has many ways to fail
        raise NetError(
            f"cannot get the weights {weights} from huggingface.co ({type(error).__name__}); "
            "check the connection, or use --net lenet, which needs no download"
        ) from error


def _is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception of its own.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in str(error) for words in ("out of memory", "can't allocate memory")
    )


def _no_room(device: torch.device) -> NetError:
    return NetError(
        f"{device} has too little memory for this net; choose another --device or --net"
    )
