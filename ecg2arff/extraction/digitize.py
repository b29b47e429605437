"""`digitize`: sheets written as signal files, each with a verdict and a picture to check it by."""

import re
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from anyascii import anyascii

from ..errors import RecordingError
from ..files import StrPath, fingerprint
from ..ownership import DIGITISED, OutputFolder, check_outside
from ..recordings.digitised_files import CSV_SUFFIX, OVERLAY_SUFFIX, digitised_files
from ..recordings.listing import Images, open_recordings
from ..recordings.our_pictures import overlay_bytes
from ..recordings.reading import Reading
from ..recordings.recording import Recording
from ..runtime.run import Progress, Run, no_progress
from ..signals.stated import Stated
from ..signals.verdict import FAILED
from ..version import __version__
from .converting import Conversion, Converted, Job

_SUFFIXES = (".hea", ".dat", CSV_SUFFIX, OVERLAY_SUFFIX)


@dataclass(frozen=True)
class DigitizedSheet:
    """`output` is the path of its files without their extension. Gains are limb and chest."""

    path: str
    status: str
    reason: str | None = None
    output: str | None = None
    layout: str | None = None
    strips: list[str] | None = None
    gains: list[float] | None = None
    doubtful_leads: list[str] | None = None
    assumed: list[str] | None = None


def digitize(
    images: Images,
    folder: StrPath,
    *,
    layout: str | None = None,
    speed: float | str | None = None,
    gain: str | float | None = None,
    order: str | None = None,
    page: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> list[DigitizedSheet]:
    """Write each sheet as WFDB and CSV, with a picture of the result laid over it.

    A sheet that cannot be read is `failed`, and gets no signal. What is None is found or assumed.

    images: a sheet, a folder, a zip, or a list of sheets.
    folder: where the files go. Those of other sheets stay there.
    layout: '3x4', '6x2' or '12x1'.
    speed: 12.5, 25 or 50 mm/s.
    gain: mm/mV, as 10, or as '10/5' for the limb and the chest leads.
    order: that of the limb leads, 'standard' or 'cabrera'.
    page: that of a PDF or TIFF, counted from 1.
    """
    stated, folder = Stated.of(locals()), Path(folder)
    key = fingerprint(DIGITISED, __version__, repr(stated))
    with (
        open_recordings(images, page, sheets=True) as (files, _, source),
        Run(jobs, progress).on(scheduler) as run,
    ):
        if isinstance(images, str | PathLike):
            check_outside(folder, source, "-o")
        output, make = OutputFolder(folder, DIGITISED), partial(_read, stated)
        conversion = Conversion("Digitising", output, _SUFFIXES, make, _named, key, _as_wfdb_name)
        outputs = conversion.outputs(files, run, [stated])
    return [
        DigitizedSheet(file.path, FAILED, str(one))
        if isinstance(one, RecordingError)
        else DigitizedSheet(
            file.path,
            output=None if one.record["status"] == FAILED else str(folder / one.stem),
            **one.record,
        )
        for file, one in zip(files, outputs, strict=True)
    ]


def _as_wfdb_name(name: str) -> str:
    """WFDB's readers take only English letters, digits, - and _. Other scripts are transcribed."""
    return re.sub(r"[^-\w]+", "_", anyascii(name), flags=re.ASCII).strip("_")[:100] or "sheet"


class _Read(NamedTuple):
    reading: Reading
    overlay: bytes | None


def _read(stated: Stated, recording: Recording) -> _Read:
    from ..digitiser.overlay import overlay

    if not recording.IS_SHEET:
        raise RecordingError("a signal file already")
    reading = recording.reading(stated)
    if not reading.tracing:
        return _Read(reading, None)
    page, is_negative = np.asarray(recording.picture().page), reading.facts.is_negative
    return _Read(
        reading, overlay_bytes(overlay(page, is_negative, reading.tracing, reading.verdict))
    )


def _named(read: _Read, job: Job, name: str) -> Converted:
    reading, files = read.reading, {OVERLAY_SUFFIX: read.overlay} if read.overlay else {}
    record: dict[str, object] = {"status": reading.status, "reason": reading.reason}
    if reading.as_read and reading.tracing:
        record |= {
            "layout": reading.tracing.layout,
            "strips": reading.tracing.strips,
            "gains": reading.tracing.gains,
            "doubtful_leads": reading.doubtful_leads,
            "assumed": reading.assumed,
        }
        files |= digitised_files(reading, name, job.name, job.sha256)
    return Converted(files, record)
