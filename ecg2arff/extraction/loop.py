"""From files to rows: an extractor at a time runs while threads read ahead."""

import itertools
import logging
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ..extractors.columns import Features
from ..extractors.extractor import (
    Extractor,
    Loaded,
    SingleExtractor,
    check_weights,
    distinct_sources,
)
from ..recordings.listing import RecordingFile
from ..runtime.memory import reusing_freed_memory
from ..runtime.run import AUTO, Hardware, Run
from ..runtime.workers import Workers
from ..signals.verdict import joined
from ..tables.origins import Origin, Origins
from .cache import cached_rows, feature_cache
from .reader import Reader, Skipping

logger = logging.getLogger(__name__)

_LOADING = threading.Lock()
_Batch = tuple[list[str], np.ndarray]
"""Recordings' digests, with their inputs or rows."""


@dataclass(frozen=True, eq=False)
class Measured:
    """`origins` has one for each file, or None where it was skipped. Rows stay in the cache."""

    origins: list[Origin | None]
    reader: Reader
    hardware: Hardware

    def features(self, extractor: Extractor, origins: Sequence[Origin]) -> Features:
        digests = [origin.sha256 for origin in origins]
        caches = {one.recipe: feature_cache(one, self.hardware) for one in extractor.sources}
        return extractor.features({r: cached_rows(cache, digests) for r, cache in caches.items()})

    def with_verdicts(self, extractors: Sequence[Extractor], origins: Sequence[Origin]) -> Origins:
        """Give each origin the verdict on the signal that these extractors read, if they do."""
        caches = list(map(self.reader.cache_of, distinct_sources(extractors)))
        verdicts = (joined([o.verdict, *(c.verdict(o.sha256) for c in caches)]) for o in origins)
        return Origins(origins).changed(verdict=verdicts)

    def inputs(
        self, source: SingleExtractor, origins: Sequence[Origin], task: str
    ) -> Iterator[np.ndarray]:
        """The files must still be open."""
        found = self.reader.inputs(source, [origin.sha256 for origin in origins], task)
        return (prepared for _, (_, prepared) in zip(origins, found, strict=True))

    def previews(self, source: SingleExtractor, origins: Sequence[Origin]) -> Iterator[Image.Image]:
        inputs = zip(origins, self.inputs(source, origins, "Saving previews"), strict=True)
        return (source.preview(one, partial(self.reader.opened, o.sha256)) for o, one in inputs)


def measure(
    files: Sequence[RecordingFile],
    extractors: Sequence[Extractor],
    run: Run,
    skipping: Skipping = (),
    only_prepared: Sequence[SingleExtractor] = (),
) -> Measured:
    """Decode each file once, and cache its facts and every source's row.

    Rows from different devices or precisions are never mixed. The CPU's also serve --device auto,
    if they are complete, so that a cached run need not import torch.
    """
    sources = distinct_sources(extractors)
    reader = Reader(files, [*sources, *only_prepared], skipping, run)

    def missing_rows(hardware: Hardware) -> dict[SingleExtractor, list[str]]:
        def missing(source: SingleExtractor) -> list[str]:
            rows, inputs = feature_cache(source, hardware), reader.cache_of(source)
            return [d for d in reader.digests if rows.get(d) is None or inputs.lacks_verdict(d)]

        return {source: missing(source) for source in sources}

    hardware = run.hardware
    on_cpu = replace(hardware, device="cpu") if hardware.device == AUTO else hardware
    missing = missing_rows(on_cpu)
    if reader.is_doomed or not any(missing[source] for source in sources if source.USES_DEVICE):
        hardware = on_cpu
    elif not run.cluster:  # whose workers choose for themselves
        hardware = _chosen(hardware)
    if hardware != on_cpu:
        missing = missing_rows(hardware)
    for source, digests in missing.items():
        if cached := (total := len(reader.digests)) - len(digests):
            logger.info(
                "%s: %d of %d distinct files are cached from an earlier run",
                source.recipe.net,
                cached,
                total,
            )
    if not reader.is_doomed:
        pending = {source: digests for source, digests in missing.items() if digests}
        _fill(reader, pending, replace(run, hardware=hardware))
    return Measured(reader.finish(), reader, hardware)


def _chosen(hardware: Hardware) -> Hardware:
    from ..extractors.nets.devices import with_device_chosen

    return with_device_chosen(hardware)


def _fill(reader: Reader, pending: dict[SingleExtractor, list[str]], run: Run) -> None:
    if not run.cluster and len(pending) > 1:
        check_weights(pending)
    # Measuring holds Python's lock, so threads would only take turns.
    if run.cluster or any(source.recipe.reads_signal for source in pending):
        reader.decode_on_workers({sha256 for missing in pending.values() for sha256 in missing})
    for source, missing in pending.items():
        if reader.is_doomed:
            return
        cache, readable = feature_cache(source, run.hardware), set(reader.digests)
        missing = [sha256 for sha256 in missing if sha256 in readable]
        for digests, rows in (_on_cluster if run.cluster else _here)(reader, source, missing, run):
            for sha256, row in zip(digests, rows.astype(np.float32), strict=True):
                cache.put(sha256, row)


def _here(
    reader: Reader, source: SingleExtractor, digests: list[str], run: Run
) -> Iterator[_Batch]:
    device = run.hardware.device if source.USES_DEVICE else "cpu"
    if source.USES_DEVICE:
        logger.info("Loading %s on %s", source.recipe.weights, device)
    loaded = source.loaded(run.hardware)
    with source.using_cores(run.jobs), reusing_freed_memory():
        # A GPU gets its next batch before it is asked for the last one's rows.
        batches_ahead = 1 if device.startswith("cuda") else 0
        started: deque[tuple[list[str], Callable[[], np.ndarray]]] = deque()
        for names, batch in _batches(reader, source, digests, loaded.batch_size, device == "cpu"):
            started.append((names, loaded.start(batch)))
            if len(started) > batches_ahead:
                names, rows = started.popleft()
                yield names, rows()
        yield from ((names, rows()) for names, rows in started)


def _on_cluster(
    reader: Reader, source: SingleExtractor, digests: list[str], run: Run
) -> Iterator[_Batch]:
    size, sent = run.hardware.batch_size or source.batch_size, []

    def tasks() -> Iterator[np.ndarray]:
        for names, batch in _batches(reader, source, digests, size):
            sent.append(names)
            yield batch

    remote = _Remote(source, replace(run.hardware, batch_size=size))
    with Workers(remote, len(digests), run) as workers:
        yield from ((sent[index], rows) for index, rows in workers.run(tasks()))


def _batches(
    reader: Reader, source: SingleExtractor, digests: list[str], size: int, in_turns: bool = False
) -> Iterator[_Batch]:
    task = f"Extracting with {source.recipe.net}"
    inputs = reader.inputs(source, digests, task, 2 * size, in_turns)
    while (batch := dict(itertools.islice(inputs, size))) and not reader.is_doomed:
        yield list(batch), np.stack(list(batch.values()))


class _Remote:
    """Gives rows on a worker. Local weights travel with it; published ones each one downloads."""

    def __init__(self, source: SingleExtractor, hardware: Hardware) -> None:
        self._source, self._hardware = source, hardware
        self._weights = source.recipe.file.read_bytes() if source.recipe.file else b""
        self._loaded: Loaded | None = None

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        with _LOADING:
            self._loaded = self._loaded or self._load()
        with self._source.using_cores(1):  # each of a worker's threads has a task
            return self._loaded.rows(batch)

    def _load(self) -> Loaded:
        source = self._source
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            if source.recipe.file:
                file = Path(folder, f"weights{source.recipe.file.suffix}")
                file.write_bytes(self._weights)
                source = replace(source, recipe=replace(source.recipe, file=file))
            return source.loaded(_chosen(self._hardware) if source.USES_DEVICE else self._hardware)
