"""Filling the feature cache: one net at a time runs in batches while threads read ahead."""

import itertools
import logging
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..errors import NetError, OptionError
from ..recipe import Recipe
from ..workers import Workers, is_on_cluster
from .reading import Reader
from .remote import RemoteNet
from .store import feature_cache

logger = logging.getLogger(__name__)

_CLUSTER_BATCH = 8
_Batch = tuple[list[str], np.ndarray]
"""Images' digests, with their pictures or rows."""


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
    if reader.is_doomed:
        return
    if is_on_cluster():
        reader.decode_on_workers({sha256 for missing in pending.values() for sha256 in missing})
    elif len(pending) > 1:
        from .building import check_weights

        check_weights(list(pending))
    for recipe, missing in pending.items():
        if reader.is_doomed:
            return
        cache, run = feature_cache(recipe), _on_cluster if is_on_cluster() else _here
        for digests, rows in run(reader, recipe, missing, device, batch_size):
            if not np.isfinite(rows).all():
                raise NetError(
                    f"{recipe.weights} gave values that are not finite; try --device cpu"
                )
            for sha256, row in zip(digests, rows, strict=True):
                cache.put(sha256, row)


def _here(
    reader: Reader, recipe: Recipe, digests: list[str], device: str, batch_size: int | None
) -> Iterator[_Batch]:
    from .backbone import load_backbone, pick_device, using_cores

    hardware = pick_device(device)
    logger.info("Loading %s on %s", recipe.weights, hardware)
    with using_cores(reader.jobs):
        backbone = load_backbone(recipe, hardware, batch_size)
        # A GPU gets its next batch before it is asked for the last one's rows.
        started: deque[tuple[list[str], Callable[[], np.ndarray]]] = deque()
        for names, pictures in _batches(
            reader, recipe, digests, backbone.batch_size, hardware.type == "cpu"
        ):
            started.append((names, backbone.start(pictures)))
            if len(started) > (hardware.type == "cuda"):
                names, rows = started.popleft()
                yield names, rows()
        yield from ((names, rows()) for names, rows in started)


def _on_cluster(
    reader: Reader, recipe: Recipe, digests: list[str], device: str, batch_size: int | None
) -> Iterator[_Batch]:
    size, sent = batch_size or _CLUSTER_BATCH, []

    def tasks() -> Iterator[np.ndarray]:
        for names, pictures in _batches(reader, recipe, digests, size):
            sent.append(names)
            yield pictures

    with Workers(RemoteNet(recipe, device, size), len(digests)) as workers:
        yield from ((sent[index], rows) for index, rows in workers.run(tasks()))


def _batches(
    reader: Reader, recipe: Recipe, digests: list[str], size: int, in_turns: bool = False
) -> Iterator[_Batch]:
    inputs = reader.inputs(recipe, digests, f"Extracting with {recipe.net}", 2 * size, in_turns)
    while (batch := dict(itertools.islice(inputs, size))) and not reader.is_doomed:
        yield list(batch), np.stack(list(batch.values()))
