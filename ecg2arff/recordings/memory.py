"""What is cached of each file, under its SHA-256: its facts and a sheet's readings."""

import json
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from ..errors import RecordingError
from ..files import fingerprint
from ..runtime.cache import ArrayCache, RecordCache
from ..sheets.facts import Facts
from ..signals.signal import LEADS, Signal
from ..signals.stated import Stated
from ..signals.verdict import Verdict
from .reading import Reading
from .recording import Recording

# Raise this when a reader, a view, the digitiser or a check changes what some file gives. It is
# in no stored recipe, so that every model gets the better reading.
READER_VERSION = 3

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Known(NamedTuple):
    """Only a signal file has a `verdict` without being digitised."""

    facts: Facts
    verdict: Verdict | None


class Learned(NamedTuple):
    """What was worked out of a recording, and is not yet in the cache."""

    known: Known | None
    readings: dict[Stated, Reading]


class Memory:
    """Keeps the readings of sheets under each of `stated`. A signal file is quicker read again."""

    def __init__(self, stated: Iterable[Stated] = ()) -> None:
        self._known = RecordCache("facts", f"v{READER_VERSION}")
        self._readings = {
            one: ArrayCache("readings", fingerprint(READER_VERSION, one.record())) for one in stated
        }

    def known(self, sha256: str) -> Known | None:
        if (record := self._known.get(sha256)) is None:
            return None
        facts, verdict = record
        return Known(Facts.from_cells(facts), verdict and Verdict.from_cells(verdict))

    def recall(self, recording: Recording, sha256: str) -> Recording:
        """Give the recording what earlier runs worked out."""
        if known := self.known(sha256):
            recording.known_facts = known.facts
            for stated, cache in self._readings.items() if recording.IS_SHEET else ():
                if (packed := cache.get(sha256)) is not None:
                    recording.readings[stated] = _unpacked(packed, known.facts)
        return recording

    def keep(self, sha256: str, learned: Learned) -> None:
        for stated, reading in learned.readings.items():
            self._readings[stated].put(sha256, _packed(reading))
        if learned.known:
            facts, verdict = learned.known
            self._known.put(sha256, [facts.cells(), verdict and verdict.cells()])

    def apply(
        self, job: Callable[[Recording], _Result], recording: Recording, sha256: str = ""
    ) -> _Result:
        """Do a job on one recording, here and through the cache."""
        sha256 = sha256 or recording.digest
        outcome, learned = visit(job, self.recall(recording, sha256))
        self.keep(sha256, learned)
        if isinstance(outcome, RecordingError):
            raise outcome
        return outcome


def visit(
    job: Callable[[Recording], _Result], recording: Recording
) -> tuple[_Result | RecordingError, Learned]:
    """Do a job, wherever this runs. Return what was learned as well, since a failure is cached."""
    was_known, recalled = recording.known_facts is not None, set(recording.readings)
    outcome = or_its_error(job, recording)
    is_readable = not isinstance(outcome, RecordingError) or recording.readings
    known = or_its_error(_known, recording) if is_readable and not was_known else None
    if isinstance(known, RecordingError):
        return known, Learned(None, {})
    new = recording.readings.keys() - recalled if recording.IS_SHEET else ()
    return outcome, Learned(known, {stated: recording.readings[stated] for stated in new})


def or_its_error(
    function: Callable[[_Item], _Result], item: _Item | RecordingError
) -> _Result | RecordingError:
    """Pass on an unreadable file as a value, so that the others are still read."""
    try:
        return item if isinstance(item, RecordingError) else function(item)
    except RecordingError as error:
        return type(error)(*error.args)  # without the traceback, which holds the picture


def _known(recording: Recording) -> Known:
    return Known(recording.facts(), recording.own_verdict())


def _packed(reading: Reading) -> np.ndarray:
    tracing = reading.tracing and reading.tracing.record()
    samples = reading.as_read.mv.astype("<f4").tobytes() if reading.as_read else b""
    record = json.dumps([reading.verdict.cells(), tracing]).encode()
    return np.frombuffer(zlib.compress(record + b"\n" + samples, 1), np.uint8)


def _unpacked(packed: np.ndarray, facts: Facts) -> Reading:
    from ..digitiser.tracing import Tracing

    record, _, samples = zlib.decompress(packed.tobytes()).partition(b"\n")
    verdict, tracing = json.loads(record)
    mv = np.frombuffer(samples, "<f4").reshape(len(LEADS), -1).copy() if samples else None
    signal = None if mv is None else Signal(mv)
    return Reading(
        signal, Verdict.from_cells(verdict), facts, tracing and Tracing.from_record(tracing)
    )
