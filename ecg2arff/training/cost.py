"""How long full tuning will take on this machine."""

import time
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..features.nets import LENET_WEIGHTS
from ..recipe import Recipe
from .settings import TuneSettings

_BATCH = 4


def seconds_to_learn(
    recipe: Recipe, settings: TuneSettings, class_sizes: Sequence[np.ndarray], device: str
) -> float:
    """Estimate all epochs on training parts with these class sizes."""
    shown = sum(
        sizes.max() * np.count_nonzero(sizes) if settings.balance else sizes.sum()
        for sizes in class_sizes
    )
    batch = min(settings.batch_size, _BATCH if device == "cpu" else 32)
    each = _seconds_a_picture(recipe.architecture, recipe.height, recipe.width, batch, device)
    return float(each * shown * (1 - settings.validation) * settings.epochs)


@cache
def _seconds_a_picture(
    architecture: str, height: int, width: int, batch: int, device: str
) -> float:
    """Time a step of the untrained architecture, which needs no download."""
    import timm
    import torch

    from ..features.lenet import lenet

    with torch.random.fork_rng([]):
        is_lenet = architecture == LENET_WEIGHTS
        net = lenet() if is_lenet else timm.create_model(architecture, pretrained=False)
        pictures = torch.rand(max(batch, 2), 1 if is_lenet else 3, height, width)
        net.to(device, memory_format=torch.channels_last)
        pictures = pictures.to(device, memory_format=torch.channels_last)
        for _ in range(2):  # the first pays for setting up
            started = time.perf_counter()
            net(pictures).sum().backward()
            next(net.parameters()).grad.cpu()
    return (time.perf_counter() - started) / len(pictures)
