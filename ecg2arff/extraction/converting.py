"""Writing files for each recording of a source into a folder, so that a stopped run resumes."""

import hashlib
import itertools
import logging
import posixpath
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from ..errors import OptionError, RecordingError, count, some
from ..files import file_digest, fingerprint, path_inside
from ..ownership import OutputFolder
from ..recordings.listing import RecordingFile
from ..recordings.memory import READER_VERSION
from ..recordings.recording import Recording
from ..runtime.cache import RecordCache
from ..runtime.run import Run
from ..signals.stated import Stated
from .reader import Reader

logger = logging.getLogger(__name__)

_FEW = 8  # are done before a worker would have started
# Finished files are moved into place this often, or less if that takes over a share of the time.
_WAITING_SECONDS, _SAVING_SHARE = 1, 0.05

_Made = TypeVar("_Made")


class Converted(NamedTuple):
    """`files` are by suffix. `record` is what else there is to say, ready for JSON."""

    files: dict[str, bytes]
    record: dict[str, Any]


class Output(NamedTuple):
    """`stem` is the path of its files inside the folder, without their suffixes."""

    stem: str
    record: dict[str, Any]


class Job(NamedTuple):
    """One file to convert. It gets the `stem`, unless that holds another input's files."""

    name: str
    sha256: str
    stem: str


@dataclass(frozen=True)
class Conversion(Generic[_Made]):
    """`make` runs on a worker. `named` then gives its result's files, under the name given to it.

    `key` has all that they depend on. `spelled` makes a name fit for the files.
    """

    task: str
    folder: OutputFolder
    suffixes: Sequence[str]
    make: Callable[[Recording], _Made]
    named: Callable[[_Made, Job, str], Converted]
    key: str
    spelled: Callable[[str], str] = str

    def outputs(
        self, files: Sequence[RecordingFile], run: Run, stated: Iterable[Stated] = ()
    ) -> list[Output | RecordingError]:
        stems = _stems([file.path for file in files], self.spelled)
        reader = Reader(files, [], RecordingError, run, stated)
        jobs = {
            at: Job(posixpath.basename(file.path), outcome, stem)
            for at, (file, outcome, stem) in enumerate(
                zip(files, reader.outcomes, stems, strict=True)
            )
            if isinstance(outcome, str)
        }
        planned = set(map(str.casefold, stems))
        with self.folder.locked() if self.folder.path.is_dir() else nullcontext():
            self.folder.check(stem + suffix for stem in stems for suffix in self.suffixes)
            sources = self._sources()
            found = {
                j: self._earlier(j, self._stem_for(j, sources, planned)) for j in jobs.values()
            }
        done, waiting = {job: one for job, one in found.items() if one}, defaultdict(list)
        for job in (job for job in found if job not in done):
            waiting[job.sha256].append(job)
        finished, due = dict[Job, _Made](), time.monotonic() + _WAITING_SECONDS
        try:
            with closing(reader.on_workers(self.make, list(waiting), self.task, _FEW)) as results:
                for sha256, made in results:
                    finished |= dict.fromkeys(waiting[sha256], made)
                    if (start := time.monotonic()) > due:
                        done |= self._saved(finished, planned)
                        finished, taken = {}, time.monotonic() - start
                        due = time.monotonic() + max(_WAITING_SECONDS, taken / _SAVING_SHARE)
        finally:  # also on Ctrl-C
            done |= self._saved(finished, planned)
        if moved := [f"{j.name} as {one.stem}" for j, one in done.items() if one.stem != j.stem]:
            logger.warning(
                "%s holds files of other ECGs under the same names, which stay; so %s went under "
                "new ones: %s",
                self.folder.path,
                count(len(moved), "ECG"),
                some(moved, 3),
            )
        return [
            done[jobs[at]] if isinstance(outcome, str) else outcome
            for at, outcome in enumerate(reader.outcomes)
        ]

    @property
    def _cache(self) -> RecordCache:
        return RecordCache("converted", fingerprint(self.key, READER_VERSION))

    def _sources(self) -> dict[str, tuple[str, str]]:
        """Return each stem and its input's digest, by the stem as a disk may compare it."""
        return {stem.casefold(): (stem, one) for stem, one in self.folder.sources.items()}

    def _stem_for(
        self, job: Job, sources: Mapping[str, tuple[str, str]], planned: Collection[str]
    ) -> str:
        """Number it, if its own stem holds another input's files."""
        numbered = (f"{job.stem}-{number}" for number in itertools.count(2))
        free = (stem for stem in numbered if stem.casefold() not in planned)

        def is_available(stem: str) -> bool:
            spelling, source = sources.get(stem.casefold(), (stem, None))
            files = (self.folder.path / (spelling + suffix) for suffix in self.suffixes)
            if source == job.sha256 or not (present := [f for f in files if f.exists()]):
                return True
            if source is None and stem == job.stem:
                raise OptionError(
                    f"this would overwrite {present[0]}, which an earlier release made from a file "
                    "that it did not record; delete that folder, or choose another output"
                )
            return False

        return next(filter(is_available, itertools.chain([job.stem], free)))

    def _earlier(self, job: Job, stem: str) -> Output | None:
        """Return the result of an earlier run, if its files are there unchanged."""
        if (stored := self._cache.get(fingerprint(job, stem))) is None:
            return None
        digests, record = stored
        paths = {self.folder.path / (stem + suffix): digest for suffix, digest in digests.items()}
        is_whole = all(path.is_file() and file_digest(path) == d for path, d in paths.items())
        # Without files of its own, it has not yet removed those that other options gave.
        stale = (self.folder.path / (stem + s) for s in self.suffixes if s not in digests)
        return Output(stem, record) if is_whole and not any(map(Path.exists, stale)) else None

    def _saved(self, finished: Mapping[Job, _Made], planned: Collection[str]) -> dict[Job, Output]:
        """Names are settled under the lock, since another run may be filling the same folder."""
        if not finished:
            return {}
        outputs, cache, stale = {}, self._cache, list[str]()
        with self.folder.locked():
            sources = self._sources()
            stems = {job: self._stem_for(job, sources, planned) for job in finished}
            claims = {stem: job.sha256 for job, stem in stems.items()}
            with self.folder.filling(keep_earlier=True, sources=claims) as scratch:
                for job, stem in stems.items():
                    files, record = self.named(finished[job], job, posixpath.basename(stem))
                    (scratch / stem).parent.mkdir(parents=True, exist_ok=True)
                    for suffix, content in files.items():
                        (scratch / (stem + suffix)).write_bytes(content)
                    digests = {s: hashlib.sha256(one).hexdigest() for s, one in files.items()}
                    cache.put(fingerprint(job, stem), [digests, record])
                    stale += [stem + suffix for suffix in self.suffixes if suffix not in files]
                    outputs[job] = Output(stem, record)
            # What the same input gave under other options would pass for this run's result.
            self.folder.check(stale)
            for name in stale:
                (self.folder.path / name).unlink(missing_ok=True)
        return outputs


def _stems(paths: Sequence[str], spelled: Callable[[str], str]) -> list[str]:
    """Keep each file's folders and name. Where that would clash, keep its extension too."""

    def stem(path: str) -> str:
        folder, name = posixpath.split(path_inside(Path(), path).as_posix())
        return posixpath.join(folder, spelled(name))

    stems = [stem(posixpath.splitext(path)[0]) for path in paths]
    uses, taken = Counter(one.casefold() for one in stems), set()
    for index, path in enumerate(paths):
        base = (
            stem("_".join(path.rsplit(".", 1)))
            if uses[stems[index].casefold()] > 1
            else stems[index]
        )
        names = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
        stems[index] = next(name for name in names if name.casefold() not in taken)
        taken.add(stems[index].casefold())
    return stems
