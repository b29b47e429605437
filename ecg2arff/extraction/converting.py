"""Writing files for each recording of a source into a folder, so that a stopped run resumes."""

import hashlib
import itertools
import json
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import RecordingError
from ..files import file_digest, fingerprint, path_inside
from ..ownership import OutputFolder
from ..recordings.listing import RecordingFile
from ..recordings.recording import Recording
from ..runtime.cache import ArrayCache
from ..runtime.run import Run
from ..runtime.workers import Workers
from .reader import or_its_error

_AT_ONCE = 50  # recordings whose files are moved into place together
_FEW = 8  # are done before a worker would have started


class Converted(NamedTuple):
    """`files` are by suffix. `record` is what else there is to say, ready for JSON."""

    files: dict[str, bytes]
    record: dict[str, Any]


@dataclass(frozen=True)
class Conversion:
    """`convert` takes a recording and the name for its files. `key` has all that it depends on."""

    task: str
    folder: OutputFolder
    suffixes: Sequence[str]
    convert: Callable[[Recording, str], Converted]
    key: str

    def records(
        self, files: Sequence[RecordingFile], stems: Sequence[str], run: Run
    ) -> list[dict[str, Any] | RecordingError]:
        self.folder.check(stem + suffix for stem in stems for suffix in self.suffixes)
        cache = ArrayCache("converted", self.key)
        outcomes: dict[int, dict[str, Any] | RecordingError] = {}
        sent: list[tuple[int, str]] = []

        def tasks() -> Iterator[tuple[Recording, str]]:
            for index, (file, stem) in enumerate(zip(files, stems, strict=True)):
                if isinstance(recording := or_its_error(RecordingFile.open, file), RecordingError):
                    outcomes[index] = recording
                elif (
                    done := self._done(cache, name := fingerprint(recording.digest, stem), stem)
                ) is not None:
                    outcomes[index] = done
                else:
                    sent.append((index, name))
                    yield recording, posixpath.basename(stem)

        function = partial(or_its_error, partial(_applied, self.convert))
        with Workers(function, min(run.cores, len(files) // _FEW + 1), run) as workers:
            results = workers.run(tasks())
            for first in results:
                with self.folder.filling(keep_earlier=True) as scratch:
                    for number, made in itertools.chain(
                        [first], itertools.islice(results, _AT_ONCE - 1)
                    ):
                        index, name = sent[number]
                        outcomes[index] = (
                            made
                            if isinstance(made, RecordingError)
                            else _kept(made, scratch / stems[index], cache, name)
                        )
                        self._remove_stale(stems[index], made)
                        run.progress(self.task, len(outcomes), len(files))
        return [outcomes[index] for index in range(len(files))]

    def _remove_stale(self, stem: str, made: Converted | RecordingError) -> None:
        """An earlier run's files would pass for this one's. They were checked to be ours."""
        for suffix in set(self.suffixes) - set(
            () if isinstance(made, RecordingError) else made.files
        ):
            (self.folder.path / (stem + suffix)).unlink(missing_ok=True)

    def _done(self, cache: ArrayCache, name: str, stem: str) -> dict[str, Any] | None:
        """Return the record of an earlier run, if its files are there unchanged."""
        if (stored := cache.get(name)) is None:
            return None
        digests, record = json.loads(stored.tobytes())
        paths = {self.folder.path / (stem + suffix): digest for suffix, digest in digests.items()}
        return (
            record if all(p.is_file() and file_digest(p) == d for p, d in paths.items()) else None
        )


def output_stems(paths: Sequence[str], spelled: Callable[[str], str] = str) -> list[str]:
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


def _applied(
    convert: Callable[[Recording, str], Converted], task: tuple[Recording, str]
) -> Converted:
    return convert(*task)


def _kept(made: Converted, stem: Path, cache: ArrayCache, name: str) -> dict[str, Any]:
    digests = {}
    stem.parent.mkdir(parents=True, exist_ok=True)
    for suffix, content in made.files.items():
        Path(f"{stem}{suffix}").write_bytes(content)
        digests[suffix] = hashlib.sha256(content).hexdigest()
    cache.put(name, np.frombuffer(json.dumps([digests, made.record]).encode(), np.uint8))
    return made.record
