"""Reading files on threads, and decoding each only for what the cache lacks."""

import logging
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import RecordingError, UnreadableFilesError
from ..extractors.extractor import Input, SingleExtractor, stated_by
from ..recordings.listing import RecordingFile
from ..recordings.memory import Learned, Memory, or_its_error, visit
from ..recordings.recording import Recording
from ..runtime.run import Run
from ..runtime.workers import Workers
from ..signals.stated import Stated
from ..signals.verdict import joined
from ..tables.origins import Origin
from .cache import InputCache

logger = logging.getLogger(__name__)

# Each decoder holds a full-size picture.
_MAX_DECODERS = 16
_FEW = 24  # are read before a worker would have started

Skipping = type[RecordingError] | tuple[()]
"""The errors for which a file is left out. Any other fails the run."""
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def inputs_of(sources: Sequence[SingleExtractor], recording: Recording) -> dict[str, Input]:
    return {source.input_key: source.input(recording) for source in sources}


def origin_of(
    recording: Recording, path: str, inputs: Iterable[Input], columns: Mapping[str, str]
) -> Origin:
    """Describe one recording that is in memory, as a table's row would be."""
    verdict = joined([recording.own_verdict(), *(one.verdict for one in inputs)])
    return Origin(path, recording.digest, facts=recording.facts(), columns=columns, verdict=verdict)


def _visited(
    job: Callable[[Recording], _Result], recording: Recording | RecordingError
) -> tuple[_Result | RecordingError, Learned]:
    if isinstance(recording, RecordingError):
        return recording, Learned(None, {})
    return visit(job, recording)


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
    """The one loop over files, for `extract`, `predict`, `digitize` and `render`.

    One decoding of a file fills its facts, its readings, and its inputs for all of `sources`.
    Sheets are digitised as those state, and as `stated` does.
    """

    def __init__(
        self,
        files: Sequence[RecordingFile],
        sources: Sequence[SingleExtractor],
        skipping: Skipping,
        run: Run,
        stated: Iterable[Stated] = (),
    ) -> None:
        self._files, self._skipping, self._run = files, skipping, run
        self._sources = list({source.input_key: source for source in sources}.values())
        self._inputs = {source.input_key: InputCache(source) for source in self._sources}
        self._memory = Memory({*stated, *stated_by(sources)})
        self._threads = min(run.cores, _MAX_DECODERS)
        self._surveyed: list[str | RecordingError] = []
        for outcome in ahead(self._survey, files, self._threads, 4 * self._threads):
            self._surveyed.append(outcome)
            run.progress("Checking files", len(self._surveyed), len(files))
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
        source: SingleExtractor,
        digests: Sequence[str],
        task: str,
        window: int = 16,
        in_turns: bool = False,
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the SHA-256 and prepared input of each readable image."""

        def prepared(sha256: str) -> np.ndarray:
            cached = self.cache_of(source).get(sha256)
            return (
                self._decode(sha256, source)[source.input_key].values if cached is None else cached
            )

        return self._each(prepared, digests, task, window, in_turns)

    def cache_of(self, source: SingleExtractor) -> InputCache:
        return self._inputs[source.input_key]

    def on_workers(
        self, job: Callable[[Recording], _Result], digests: Sequence[str], task: str, few: int
    ) -> Generator[tuple[str, _Result], None, None]:
        """Yield each file's SHA-256 and the job's result, in any order, unless it is damaged.

        Each worker needs `few` files to be worth starting.
        """
        recordings = ahead(self.opened, digests, self._threads, self._threads)
        count = min(self._threads, len(digests) // few + 1) if digests else 0
        with Workers(partial(_visited, job), count, self._run) as workers:
            for done, (index, (outcome, learned)) in enumerate(workers.run(recordings), start=1):
                self._memory.keep(digests[index], learned)
                if isinstance(outcome, RecordingError):
                    self._damage[digests[index]] = outcome
                else:
                    yield digests[index], outcome
                self._run.progress(task, done, len(digests))

    def decode_on_workers(self, wanted: Collection[str]) -> None:
        """Fill the caches with all facts, and with the inputs of the `wanted` files."""
        digests = [
            sha256
            for sha256 in self.digests
            if self._memory.known(sha256) is None or (sha256 in wanted and self._lacking(sha256))
        ]
        job = partial(inputs_of, self._sources)
        for sha256, inputs in self.on_workers(job, digests, "Reading ECGs", _FEW):
            self._keep(sha256, inputs)

    @property
    def outcomes(self) -> list[str | RecordingError]:
        """Each file's SHA-256, or why it cannot be read, as far as that is known yet."""
        return [self._damage.get(o, o) if isinstance(o, str) else o for o in self._surveyed]

    def finish(self) -> list[Origin | None]:
        """Return each file's origin, or None if it is skipped. Raise if none may be."""
        known = {sha256: self._memory.known(sha256) for sha256 in self.digests}
        unread = [sha256 for sha256, one in known.items() if one is None]
        for sha256, _ in self._each(self._decode, unread, "Reading ECGs", self._threads):
            known[sha256] = self._memory.known(sha256)
        skipped = self.skipped
        if self.is_doomed:
            raise UnreadableFilesError(
                {p: e for p, e in skipped.items() if not isinstance(e, self._skipping)}
            )
        for path, reason in skipped.items() if self._skipping is RecordingError else ():
            logger.warning("Skipped %s (%s)", path, reason)
        return [
            Origin(file.path, outcome, **(one._asdict() if (one := known[outcome]) else {}))
            if isinstance(outcome, str)
            else None
            for file, outcome in zip(self._files, self.outcomes, strict=True)
        ]

    @property
    def skipped(self) -> dict[str, RecordingError]:
        """Why each unreadable file is so, by path."""
        outcomes = zip(self._files, self.outcomes, strict=True)
        return {file.path: outcome for file, outcome in outcomes if not isinstance(outcome, str)}

    def opened(self, sha256: str) -> Recording:
        """Return it with its cached facts and readings."""
        return self._memory.recall(self._reopened(sha256), sha256)

    def _reopened(self, sha256: str) -> Recording:
        recording = self._by_digest[sha256].open()
        if recording.digest != sha256:
            raise RecordingError("changed during the run")
        return recording

    def _survey(self, file: RecordingFile) -> str:
        recording = file.open()
        if self._memory.known(sha256 := recording.digest) is None:
            recording.check()
        return sha256

    def _lacking(self, sha256: str) -> list[SingleExtractor]:
        return [source for source in self._sources if self.cache_of(source).get(sha256) is None]

    def _decode(self, sha256: str, *needed: SingleExtractor) -> dict[str, Input]:
        job = partial(inputs_of, list({*needed, *self._lacking(sha256)}))
        return self._keep(sha256, self._memory.apply(job, self._reopened(sha256), sha256))

    def _keep(self, sha256: str, inputs: dict[str, Input]) -> dict[str, Input]:
        for key, given in inputs.items():
            self._inputs[key].put(sha256, given)
        return inputs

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
