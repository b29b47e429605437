"""Filling the feature cache: one net at a time runs in batches while threads read ahead."""

import itertools
import logging
import re
from collections.abc import Sequence

import numpy as np

from ..errors import NetError, OptionError
from ..recipe import Recipe
from .reading import Reader
from .store import feature_cache

logger = logging.getLogger(__name__)


def check_hardware_options(device: str, batch_size: int | None = None) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise OptionError(f"--device takes auto, cpu, cuda, cuda:N or mps, not '{device}'")
    if batch_size is not None and batch_size < 1:
        raise OptionError("--batch-size must be at least 1")


def compute_features(
    reader: Reader, recipes: Sequence[Recipe], device: str, batch_size: int | None = None
) -> None:
    """Cache each net's row for every readable image. A cached run never imports torch."""
    pending = {}
    for recipe in recipes:
        cache, total = feature_cache(recipe), len(reader.digests)
        if missing := [sha256 for sha256 in reader.digests if cache.get(sha256) is None]:
            pending[recipe] = missing
        if len(missing) < total:
            logger.info(
                "%s: %d of %d distinct images are cached", recipe.net, total - len(missing), total
            )
    if len(pending) > 1 and not reader.is_doomed:
        from .building import check_weights

        check_weights(list(pending))
    for recipe, missing in pending.items():
        if not reader.is_doomed:
            from .backbone import using_cores

            with using_cores(reader.jobs):
                _run(reader, recipe, missing, device, batch_size)


def _run(
    reader: Reader, recipe: Recipe, digests: list[str], device: str, batch_size: int | None
) -> None:
    from .backbone import load_backbone, pick_device

    hardware = pick_device(device)
    logger.info("Loading %s on %s", recipe.weights, hardware)
    backbone, cache = load_backbone(recipe, hardware, batch_size), feature_cache(recipe)
    size = backbone.batch_size
    inputs = reader.inputs(recipe, digests, f"Extracting with {recipe.net}", 2 * size)
    while (batch := dict(itertools.islice(inputs, size))) and not reader.is_doomed:
        rows = backbone(np.stack(list(batch.values())))
        if not np.isfinite(rows).all():
            raise NetError(f"{recipe.weights} gave values that are not finite; try --device cpu")
        for sha256, row in zip(batch, rows, strict=True):
            cache.put(sha256, row)
