"""Filling the feature cache: threads decode each image once while the nets run in batches."""

import hashlib
import itertools
import logging
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..cache import ArrayCache
from ..errors import ImageError, NetError, OptionError, UnreadableImagesError
from ..images.finding import ImageFile
from ..images.loading import check_image, load_image
from ..images.views import VIEWS, net_input
from ..progress import Progress
from ..recipe import Recipe
from ..workers import worker_count

logger = logging.getLogger(__name__)

# Raise this when decoding changes the picture that some file gives.
_CACHE_VERSION = 1
# Each decoder holds a full-size picture.
_MAX_DECODERS = 8

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def feature_cache(recipe: Recipe) -> ArrayCache:
    """Return the recipe's rows, named by the SHA-256 of their image."""
    return ArrayCache(f"features-v{_CACHE_VERSION}", recipe.key)


@dataclass(frozen=True)
class _Job:
    file: ImageFile
    sha256: str
    uncached: tuple[Recipe, ...]


@dataclass
class Pipeline:
    recipes: Sequence[Recipe]
    device: str
    batch_size: int | None
    jobs: int | None
    progress: Progress

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise OptionError(f"--device takes auto, cpu, cuda, cuda:N or mps, not '{self.device}'")
        if self.batch_size is not None and self.batch_size < 1:
            raise OptionError("--batch-size must be at least 1")
        self._caches = {recipe: feature_cache(recipe) for recipe in self.recipes}
        self._threads = min(worker_count(self.jobs), _MAX_DECODERS)
        self._damage: dict[str, str] = {}

    def run(self, files: Sequence[ImageFile], skip_bad: bool) -> list[str | None]:
        """Cache every file's rows. Return each file's SHA-256, or None if it was skipped."""
        surveyed: list[_Job | ImageError] = []
        for outcome in self._ahead(self._survey, files, 4 * self._threads):
            surveyed.append(outcome)
            self.progress("Checking images", len(surveyed), len(files))
        jobs = {job.sha256: job for job in surveyed if isinstance(job, _Job)}
        pending = [job for job in jobs.values() if job.uncached]
        if len(pending) < len(jobs):
            logger.info("%d of %d distinct images are cached", len(jobs) - len(pending), len(jobs))
        if pending:
            doomed = not skip_bad and any(isinstance(job, ImageError) for job in surveyed)
            if doomed:
                self._find_damage(pending)
            else:
                self._compute(pending, skip_bad)

        reasons = [
            self._damage.get(job.sha256) if isinstance(job, _Job) else str(job) for job in surveyed
        ]
        bad = {file.path: reason for file, reason in zip(files, reasons, strict=True) if reason}
        if bad and not skip_bad:
            raise UnreadableImagesError(bad)
        for path, reason in bad.items():
            logger.warning("Skipped %s (%s)", path, reason)
        return [
            job.sha256 if isinstance(job, _Job) and not reason else None
            for job, reason in zip(surveyed, reasons, strict=True)
        ]

    def _survey(self, file: ImageFile) -> _Job:
        data = file.read()
        sha256 = hashlib.sha256(data).hexdigest()
        uncached = tuple(r for r, cache in self._caches.items() if cache.get(sha256) is None)
        if uncached:
            check_image(data)
        return _Job(file, sha256, uncached)

    def _decode(self, job: _Job) -> dict[Recipe, np.ndarray]:
        data = job.file.read()
        if hashlib.sha256(data).hexdigest() != job.sha256:
            raise ImageError("changed during the run")
        sheet = load_image(data)
        views = {view: VIEWS[view](sheet) for view in {recipe.view for recipe in job.uncached}}
        return {r: net_input(views[r.view], r.height, r.width) for r in job.uncached}

    def _decoded(
        self, jobs: Sequence[_Job], task: str, window: int
    ) -> Iterator[tuple[str, dict[Recipe, np.ndarray]]]:
        """Yield each readable job's SHA-256 and net inputs, and record the others as damaged."""
        self.progress(task, 0, len(jobs))
        outcomes = zip(jobs, self._ahead(self._decode, jobs, window), strict=True)
        for done, (job, inputs) in enumerate(outcomes, start=1):
            if isinstance(inputs, ImageError):
                self._damage[job.sha256] = str(inputs)
            else:
                yield job.sha256, inputs
            self.progress(task, done, len(jobs))

    def _find_damage(self, jobs: Sequence[_Job]) -> None:
        deque(self._decoded(jobs, "Looking for other unreadable images", self._threads), maxlen=0)

    def _compute(self, jobs: Sequence[_Job], skip_bad: bool) -> None:
        from .backbone import load_backbone, pick_device

        device = pick_device(self.device)
        backbones = {}
        for recipe in dict.fromkeys(recipe for job in jobs for recipe in job.uncached):
            logger.info("Loading %s on %s", recipe.weights, device)
            backbones[recipe] = load_backbone(recipe, device, self.batch_size)
        size = max(backbone.batch_size for backbone in backbones.values())
        decoded = self._decoded(jobs, "Extracting", 2 * size)
        while batch := list(itertools.islice(decoded, size)):
            if self._damage and not skip_bad:
                continue  # the run will fail; only decode on, to name every bad image
            for recipe, backbone in backbones.items():
                pictures = {sha256: inputs[recipe] for sha256, inputs in batch if recipe in inputs}
                if pictures:
                    self._store(recipe, pictures, backbone(np.stack(list(pictures.values()))))

    def _store(self, recipe: Recipe, names: Iterable[str], rows: np.ndarray) -> None:
        if not np.isfinite(rows).all():
            raise NetError(f"{recipe.weights} gave values that are not finite; try --device cpu")
        for sha256, row in zip(names, rows, strict=True):
            self._caches[recipe].put(sha256, row)

    def _ahead(
        self, function: Callable[[_Item], _Result], items: Iterable[_Item], window: int
    ) -> Iterator[_Result | ImageError]:
        """Map in order on threads, at most `window` items ahead of the consumer."""

        def outcome(item: _Item) -> _Result | ImageError:
            try:
                return function(item)
            except ImageError as error:
                return ImageError(str(error))  # without the traceback, which holds the picture

        pool = ThreadPoolExecutor(self._threads)
        try:
            running: deque[Future[_Result | ImageError]] = deque()
            for item in items:
                running.append(pool.submit(outcome, item))
                if len(running) > window:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
