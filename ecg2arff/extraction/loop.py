"""Filling the feature cache: one net at a time runs in batches while threads read ahead."""

import itertools
import logging
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import NetError
from ..extractors.cache import feature_cache
from ..recipe import Recipe
from ..runtime.cache import ArrayCache
from ..runtime.run import AUTO, Hardware
from ..runtime.workers import Workers, is_on_cluster
from .reader import Reader

logger = logging.getLogger(__name__)

_CLUSTER_BATCH = 8
_Batch = tuple[list[str], np.ndarray]
"""Images' digests, with their pictures or rows."""


def compute_features(
    reader: Reader, recipes: Sequence[Recipe], hardware: Hardware
) -> dict[Recipe, ArrayCache]:
    """Cache each net's row for every readable image, and return the caches.

    Rows from different devices or precisions are never mixed. The CPU's also serve --device auto,
    if they are complete, so that a cached run need not import torch.
    """

    def missing_rows(hardware: Hardware) -> dict[Recipe, list[str]]:
        caches = {recipe: feature_cache(recipe, hardware) for recipe in recipes}
        return {r: [one for one in reader.digests if caches[r].get(one) is None] for r in recipes}

    on_cpu = replace(hardware, device="cpu") if hardware.device == AUTO else hardware
    missing = missing_rows(on_cpu)
    if reader.is_doomed or not any(missing.values()):
        hardware = on_cpu
    elif not is_on_cluster():  # whose workers choose for themselves
        from ..extractors.nets.devices import with_device_chosen

        hardware = with_device_chosen(hardware)
    if hardware != on_cpu:
        missing = missing_rows(hardware)
    for recipe, digests in missing.items():
        if cached := len(reader.digests) - len(digests):
            logger.info(
                "%s: %d of %d distinct images are cached", recipe.net, cached, len(reader.digests)
            )
    if not reader.is_doomed:
        _fill(reader, {recipe: digests for recipe, digests in missing.items() if digests}, hardware)
    return {recipe: feature_cache(recipe, hardware) for recipe in recipes}


def _fill(reader: Reader, pending: dict[Recipe, list[str]], hardware: Hardware) -> None:
    if is_on_cluster():
        reader.decode_on_workers({sha256 for missing in pending.values() for sha256 in missing})
    elif len(pending) > 1:
        from ..extractors.nets.loading import check_weights

        check_weights(list(pending))
    for recipe, missing in pending.items():
        if reader.is_doomed:
            return
        cache, run = feature_cache(recipe, hardware), _on_cluster if is_on_cluster() else _here
        for digests, rows in run(reader, recipe, missing, hardware):
            if not np.isfinite(rows).all():
                raise NetError(
                    f"{recipe.weights} gave values that are not finite; try --device cpu"
                )
            for sha256, row in zip(digests, rows, strict=True):
                cache.put(sha256, row)


def _here(
    reader: Reader, recipe: Recipe, digests: list[str], hardware: Hardware
) -> Iterator[_Batch]:
    from ..extractors.nets.backbone import load_backbone
    from ..extractors.nets.devices import using_cores

    logger.info("Loading %s on %s", recipe.weights, hardware.device)
    with using_cores(reader.jobs):
        backbone = load_backbone(recipe, hardware)
        # A GPU gets its next batch before it is asked for the last one's rows.
        batches_ahead = 1 if hardware.device.startswith("cuda") else 0
        started: deque[tuple[list[str], Callable[[], np.ndarray]]] = deque()
        for names, pictures in _batches(
            reader, recipe, digests, backbone.batch_size, hardware.device == "cpu"
        ):
            started.append((names, backbone.start(pictures)))
            if len(started) > batches_ahead:
                names, rows = started.popleft()
                yield names, rows()
        yield from ((names, rows()) for names, rows in started)


def _on_cluster(
    reader: Reader, recipe: Recipe, digests: list[str], hardware: Hardware
) -> Iterator[_Batch]:
    size, sent = hardware.batch_size or _CLUSTER_BATCH, []

    def tasks() -> Iterator[np.ndarray]:
        for names, pictures in _batches(reader, recipe, digests, size):
            sent.append(names)
            yield pictures

    with Workers(RemoteNet(recipe, replace(hardware, batch_size=size)), len(digests)) as workers:
        yield from ((sent[index], rows) for index, rows in workers.run(tasks()))


def _batches(
    reader: Reader, recipe: Recipe, digests: list[str], size: int, in_turns: bool = False
) -> Iterator[_Batch]:
    inputs = reader.inputs(recipe, digests, f"Extracting with {recipe.net}", 2 * size, in_turns)
    while (batch := dict(itertools.islice(inputs, size))) and not reader.is_doomed:
        yield list(batch), np.stack(list(batch.values()))


if TYPE_CHECKING:
    from ..extractors.nets.backbone import Backbone

_LOADING = threading.Lock()


class RemoteNet:
    """Maps pictures to rows. Local weights travel with it; published ones each worker downloads."""

    def __init__(self, recipe: Recipe, hardware: Hardware) -> None:
        self._recipe, self._hardware = replace(recipe, file=None), hardware
        self._file_name = f"weights{recipe.file.suffix if recipe.file else ''}"
        self._weights = recipe.file.read_bytes() if recipe.file else b""
        self._backbone: Backbone | None = None

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        from ..extractors.nets.devices import using_cores

        with _LOADING:
            self._backbone = self._backbone or self._load()
        with using_cores(1):  # each of a worker's threads has a task
            return self._backbone(pictures)

    def _load(self) -> "Backbone":
        from ..extractors.nets.backbone import load_backbone
        from ..extractors.nets.devices import with_device_chosen

        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            file = Path(folder, self._file_name)
            file.write_bytes(self._weights)
            recipe = replace(self._recipe, file=file if self._weights else None)
            return load_backbone(recipe, with_device_chosen(self._hardware))
