"""How long full tuning will take on this machine."""

import time
from collections.abc import Sequence
from functools import cache

import numpy as np

from ...extractors.nets.names import LENET_WEIGHTS
from ...recipe import Recipe
from .settings import TuneSettings

_BATCH, _LEAST_BATCH = 4, 2


def seconds_to_learn(
    recipe: Recipe, settings: TuneSettings, class_sizes: Sequence[np.ndarray], device: str
) -> float:
    """Estimate all epochs on training parts with these class sizes."""
    from ...extractors.nets.devices import SMALLER_NET, if_out_of_memory

    shown = sum(
        sizes.max() * np.count_nonzero(sizes) if settings.balance else sizes.sum()
        for sizes in class_sizes
    )
    batch = min(settings.batch_size, _BATCH if device == "cpu" else 32)
    with if_out_of_memory(device, SMALLER_NET):
        each = _seconds_a_picture(recipe.architecture, recipe.height, recipe.width, batch, device)
    return float(each * shown * (1 - settings.validation) * settings.epochs)


@cache
def _seconds_a_picture(
    architecture: str, height: int, width: int, batch: int, device: str
) -> float:
    """The batch is halved if need be, since training in half precision may still have room."""
    from ...extractors.nets.devices import is_out_of_memory

    try:
        return _timed_step(architecture, height, width, batch, device)
    except (RuntimeError, MemoryError) as error:
        if batch <= _LEAST_BATCH or not is_out_of_memory(error):
            raise
    return _seconds_a_picture(architecture, height, width, batch // 2, device)


def _timed_step(architecture: str, height: int, width: int, batch: int, device: str) -> float:
    """Time the untrained architecture, which needs no download."""
    import timm
    import torch

    from ...extractors.nets.devices import memory_format, moved
    from ...extractors.nets.lenet import lenet

    with torch.random.fork_rng([]):
        is_lenet = architecture == LENET_WEIGHTS
        net = lenet() if is_lenet else timm.create_model(architecture, pretrained=False)
        pictures = torch.rand(max(batch, _LEAST_BATCH), 1 if is_lenet else 3, height, width)
        moved(net, torch.device(device))
        pictures = pictures.to(device, memory_format=memory_format(torch.device(device)))
        for _ in range(2):  # the first pays for setting up
            started = time.perf_counter()
            net(pictures).sum().backward()
            next(net.parameters()).grad.cpu()
    return (time.perf_counter() - started) / len(pictures)
