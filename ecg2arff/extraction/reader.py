"""Reading files on threads, and decoding each only for what the cache lacks."""

import logging
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import RecordingError, UnreadableFilesError
from ..extractors.extractor import Direct
from ..recordings.listing import RecordingFile
from ..recordings.recording import Recording
from ..runtime.run import Run
from ..runtime.workers import Workers
from ..sheets.facts import Facts
from ..tables.origins import Origin
from .cache import FactsCache, input_cache

logger = logging.getLogger(__name__)

# Each decoder holds a full-size picture.
_MAX_DECODERS = 16
_FEW = 24  # are read before a worker would have started

Skipping = type[RecordingError] | tuple[()]
"""The errors for which a file is left out. Any other fails the run."""
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Decoded(NamedTuple):
    inputs: list[np.ndarray]
    facts: Facts | None


def decode(sources: Sequence[Direct], task: tuple[Recording, bool]) -> Decoded:
    recording, lacks_facts = task
    inputs = [source.prepare(recording) for source in sources]
    return Decoded(inputs, recording.facts() if lacks_facts else None)


def or_its_error(
    function: Callable[[_Item], _Result], item: _Item | RecordingError
) -> _Result | RecordingError:
    """Pass on an unreadable image as a value, so that the others are still read."""
    try:
        return item if isinstance(item, RecordingError) else function(item)
    except RecordingError as error:
        return type(error)(str(error))  # without the traceback, which holds the picture


def ahead(
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
    threads: int,
    window: int,
    in_turns: bool = False,
) -> Iterator[_Result | RecordingError]:
    """Map in order on threads, at most `window` items ahead of the consumer.

    `in_turns` does a whole window and then waits, for a consumer that needs the same cores.
    """
    pool = ThreadPoolExecutor(threads)
    try:
        running: deque[Future[_Result | RecordingError]] = deque()
        for item in items:
            running.append(pool.submit(or_its_error, function, item))
            if in_turns and len(running) == window:
                yield from [running.popleft().result() for _ in range(window)]
            elif len(running) > window:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class Reader:
    """One decoding of an image fills its facts and its inputs for all of `sources`."""

    def __init__(
        self,
        files: Sequence[RecordingFile],
        sources: Sequence[Direct],
        skipping: Skipping,
        run: Run,
    ) -> None:
        self._files, self._skipping, self._run = files, skipping, run
        self._sources = list({source.input_key: source for source in sources}.values())
        self._inputs = {source.input_key: input_cache(source) for source in self._sources}
        self._facts, self._threads = FactsCache(), min(run.cores, _MAX_DECODERS)
        self._surveyed: list[str | RecordingError] = []
        for outcome in ahead(self._survey, files, self._threads, 4 * self._threads):
            self._surveyed.append(outcome)
            run.progress("Checking images", len(self._surveyed), len(files))
        self._by_digest = {
            sha256: file
            for sha256, file in zip(self._surveyed, files, strict=True)
            if isinstance(sha256, str)
        }
        self._damage: dict[str, RecordingError] = {}
        self._faults = [outcome for outcome in self._surveyed if not isinstance(outcome, str)]

    @property
    def digests(self) -> list[str]:
        """The SHA-256 of each distinct image that is not known to be damaged."""
        return [sha256 for sha256 in self._by_digest if sha256 not in self._damage]

    @property
    def is_doomed(self) -> bool:
        """Whether the run will fail, so that only naming every bad image is left to do."""
        return not all(
            isinstance(e, self._skipping) for e in (*self._faults, *self._damage.values())
        )

    def inputs(
        self,
        source: Direct,
        digests: Sequence[str],
        task: str,
        window: int = 16,
        in_turns: bool = False,
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the SHA-256 and prepared input of each readable image."""

        def prepared(sha256: str) -> np.ndarray:
            cached = self._inputs[source.input_key].get(sha256)
            return self._decode(sha256)[source.input_key] if cached is None else cached

        return self._each(prepared, digests, task, window, in_turns)

    def decode_on_workers(self, wanted: Collection[str]) -> None:
        """Fill the caches with all facts, and with the inputs of the `wanted` images."""
        digests = [
            sha256
            for sha256 in self.digests
            if self._facts.get(sha256) is None
            or (sha256 in wanted and any(c.get(sha256) is None for c in self._inputs.values()))
        ]
        tasks = ahead(self._opened, digests, self._threads, self._threads)
        function = partial(or_its_error, partial(decode, self._sources))
        count = min(self._threads, len(digests) // _FEW + 1) if digests else 0
        with Workers(function, count, self._run) as workers:
            for done, (index, outcome) in enumerate(workers.run(tasks), start=1):
                if isinstance(outcome, RecordingError):
                    self._damage[digests[index]] = outcome
                else:
                    self._keep(digests[index], outcome)
                self._run.progress("Reading ECGs", done, len(digests))

    def finish(self) -> list[Origin | None]:
        """Return each file's origin, or None if it is skipped. Raise if none may be."""
        facts = {sha256: self._facts.get(sha256) for sha256 in self.digests}
        unread = [sha256 for sha256, known in facts.items() if known is None]
        for sha256, _ in self._each(self._decode, unread, "Reading ECGs", self._threads):
            facts[sha256] = self._facts.get(sha256)
        skipped = self.skipped
        if self.is_doomed:
            raise UnreadableFilesError(
                {p: e for p, e in skipped.items() if not isinstance(e, self._skipping)}
            )
        for path, reason in skipped.items() if self._skipping is RecordingError else ():
            logger.warning("Skipped %s (%s)", path, reason)
        return [
            Origin(file.path, outcome, facts=facts[outcome])
            if isinstance(outcome, str) and outcome not in self._damage
            else None
            for file, outcome in zip(self._files, self._surveyed, strict=True)
        ]

    @property
    def skipped(self) -> dict[str, RecordingError]:
        """Why each unreadable image is so, by path."""
        return {
            file.path: self._damage[outcome] if isinstance(outcome, str) else outcome
            for file, outcome in zip(self._files, self._surveyed, strict=True)
            if not isinstance(outcome, str) or outcome in self._damage
        }

    def _survey(self, file: RecordingFile) -> str:
        recording = file.open()
        if self._facts.get(sha256 := recording.digest) is None:
            recording.check()
        return sha256

    def _decode(self, sha256: str) -> dict[str, np.ndarray]:
        return self._keep(sha256, decode(self._sources, self._opened(sha256)))

    def opened(self, sha256: str) -> Recording:
        recording = self._by_digest[sha256].open()
        if recording.digest != sha256:
            raise RecordingError("changed during the run")
        return recording

    def _opened(self, sha256: str) -> tuple[Recording, bool]:
        return self.opened(sha256), self._facts.get(sha256) is None

    def _keep(self, sha256: str, decoded: Decoded) -> dict[str, np.ndarray]:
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
            self._run.progress(task, 0, len(digests))
        outcomes = zip(
            digests, ahead(function, digests, self._threads, window, in_turns), strict=True
        )
        # Each thread has a core of its own, which NumPy's helpers would only spin on.
        with threadpool_limits(1, "blas"):
            for done, (sha256, outcome) in enumerate(outcomes, start=1):
                if isinstance(outcome, RecordingError):
                    self._damage[sha256] = outcome
                else:
                    yield sha256, outcome
                self._run.progress(task, done, len(digests))
