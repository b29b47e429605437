"""Reading a source's images on threads, decoding each only for what the cache lacks."""

import hashlib
import logging
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from ..errors import ImageError, UnreadableImagesError
from ..files import atomic_path
from ..images.facts import Facts
from ..images.finding import ImageFile
from ..images.loading import check_image
from ..progress import Progress
from ..recipe import Recipe
from ..tables.table import Origin
from ..workers import Workers, worker_count
from .store import FactsCache, InputCache

logger = logging.getLogger(__name__)

# Each decoder holds a full-size picture.
_MAX_DECODERS = 16

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Reader:
    """One decoding of an image fills its facts and its inputs for all of `recipes`."""

    def __init__(
        self,
        files: Sequence[ImageFile],
        recipes: Sequence[Recipe],
        skip_bad: bool,
        jobs: int | None,
        progress: Progress,
    ) -> None:
        self._files, self._skip_bad, self._progress = files, skip_bad, progress
        self._inputs = {recipe: InputCache(recipe) for recipe in recipes}
        self._facts, self.jobs = FactsCache(), jobs
        self._threads = min(worker_count(jobs), _MAX_DECODERS)
        self._surveyed: list[str | ImageError] = []
        for outcome in self._ahead(self._survey, files, 4 * self._threads):
            self._surveyed.append(outcome)
            progress("Checking images", len(self._surveyed), len(files))
        self._by_digest = {
            sha256: file
            for sha256, file in zip(self._surveyed, files, strict=True)
            if isinstance(sha256, str)
        }
        self._damage: dict[str, str] = {}
        self._failed_survey = not all(isinstance(outcome, str) for outcome in self._surveyed)

    @property
    def digests(self) -> list[str]:
        """The SHA-256 of each distinct image that is not known to be damaged."""
        return [sha256 for sha256 in self._by_digest if sha256 not in self._damage]

    @property
    def is_doomed(self) -> bool:
        """Whether the run will fail, so that only naming every bad image is left to do."""
        return (self._failed_survey or bool(self._damage)) and not self._skip_bad

    def inputs(
        self,
        recipe: Recipe,
        digests: Sequence[str],
        task: str,
        window: int = 16,
        in_turns: bool = False,
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the SHA-256 and net input of each readable image.

        `in_turns` decodes a window and then waits, for a consumer that needs the same cores.
        """

        def picture(sha256: str) -> np.ndarray:
            cached = self._inputs[recipe].get(sha256)
            return self._decode(sha256)[recipe] if cached is None else cached

        return self._each(picture, digests, task, window, in_turns)

    def decode_on_workers(self, wanted: Collection[str]) -> None:
        """Fill the caches with all facts, and with the inputs of the `wanted` images."""
        digests = [
            sha256
            for sha256 in self.digests
            if self._facts.get(sha256) is None
            or (sha256 in wanted and any(c.get(sha256) is None for c in self._inputs.values()))
        ]
        tasks = self._ahead(self._task, digests, self._threads)
        with Workers(partial(_decoded_or_not, list(self._inputs)), len(digests)) as workers:
            for done, (index, outcome) in enumerate(workers.run(tasks), start=1):
                if isinstance(outcome, ImageError):
                    self._damage[digests[index]] = str(outcome)
                else:
                    self._keep(digests[index], outcome)
                self._progress("Reading sheets", done, len(digests))

    def finish(self) -> list[Origin | None]:
        """Return each file's origin, or None if it is skipped. Raise if none may be."""
        facts = {sha256: self._facts.get(sha256) for sha256 in self.digests}
        unread = [sha256 for sha256, known in facts.items() if known is None]
        for sha256, _ in self._each(self._decode, unread, "Reading sheets", self._threads):
            facts[sha256] = self._facts.get(sha256)
        skipped = self.skipped
        if skipped and not self._skip_bad:
            raise UnreadableImagesError(skipped)
        for path, reason in skipped.items():
            logger.warning("Skipped %s (%s)", path, reason)
        return [
            None
            if file.path in skipped
            else Origin(file.path, str(sha256), facts=facts[str(sha256)])
            for file, sha256 in zip(self._files, self._surveyed, strict=True)
        ]

    @property
    def skipped(self) -> dict[str, str]:
        """Why each unreadable image is so, by path."""
        return {
            file.path: self._damage.get(str(outcome), str(outcome))
            for file, outcome in zip(self._files, self._surveyed, strict=True)
            if not isinstance(outcome, str) or outcome in self._damage
        }

    def save_previews(self, recipe: Recipe, origins: Sequence[Origin], folder: Path) -> None:
        """Save each net input under its image's path, with .png added."""
        from PIL import Image

        pictures = self.inputs(recipe, [origin.sha256 for origin in origins], "Saving previews")
        for origin, (_, picture) in zip(origins, pictures, strict=True):
            parts = (
                "_" if part == ".." else part.replace(":", "_") for part in origin.path.split("/")
            )
            with atomic_path(Path(f"{folder.joinpath(*parts)}.png")) as scratch:
                Image.fromarray(picture).save(scratch, "PNG")

    def _survey(self, file: ImageFile) -> str:
        data = file.read()
        sha256 = hashlib.sha256(data).hexdigest()
        if self._facts.get(sha256) is None:
            check_image(data)
        return sha256

    def _decode(self, sha256: str) -> dict[Recipe, np.ndarray]:
        return self._keep(sha256, _decoded(list(self._inputs), *self._task(sha256)))

    def _task(self, sha256: str) -> tuple[bytes, bool]:
        """Return the image's bytes, and whether its facts are wanted."""
        data = self._by_digest[sha256].read()
        if hashlib.sha256(data).hexdigest() != sha256:
            raise ImageError("changed during the run")
        return data, self._facts.get(sha256) is None

    def _keep(self, sha256: str, decoded: "_Decoded") -> dict[Recipe, np.ndarray]:
        for cache, picture in zip(self._inputs.values(), decoded.inputs, strict=True):
            cache.put(sha256, picture)
        if decoded.facts:
            self._facts.put(sha256, decoded.facts)
        return dict(zip(self._inputs, decoded.inputs, strict=True))

    def _each(
        self,
        function: Callable[[str], _Result],
        digests: Sequence[str],
        task: str,
        window: int,
        in_turns: bool = False,
    ) -> Iterator[tuple[str, _Result]]:
        """Yield each result, and record the images that give none as damaged."""
        if digests:
            self._progress(task, 0, len(digests))
        outcomes = zip(digests, self._ahead(function, digests, window, in_turns), strict=True)
        for done, (sha256, outcome) in enumerate(outcomes, start=1):
            if isinstance(outcome, ImageError):
                self._damage[sha256] = str(outcome)
            else:
                yield sha256, outcome
            self._progress(task, done, len(digests))

    def _ahead(
        self,
        function: Callable[[_Item], _Result],
        items: Iterable[_Item],
        window: int,
        in_turns: bool = False,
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
                if in_turns and len(running) == window:
                    yield from [running.popleft().result() for _ in range(window)]
                elif len(running) > window:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


class _Decoded(NamedTuple):
    inputs: list[np.ndarray]
    facts: Facts | None


def _decoded(recipes: Sequence[Recipe], data: bytes, with_facts: bool) -> _Decoded:
    from ..images.sheet import Sheet

    sheet = Sheet(data)
    inputs = [np.asarray(sheet.input_for(recipe)) for recipe in recipes]
    return _Decoded(inputs, sheet.facts() if with_facts else None)


def _decoded_or_not(
    recipes: Sequence[Recipe], task: tuple[bytes, bool] | ImageError
) -> _Decoded | ImageError:
    try:
        return task if isinstance(task, ImageError) else _decoded(recipes, *task)
    except ImageError as error:
        return error
