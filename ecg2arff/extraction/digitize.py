"""`digitize`: sheets written as signal files, each with a verdict and a picture to check it by."""

import io
import re
import unicodedata
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

from ..errors import RecordingError
from ..files import StrPath, fingerprint
from ..ownership import DIGITISED, OutputFolder, check_outside
from ..recordings.listing import Images, open_recordings
from ..recordings.recording import Recording
from ..runtime.run import Progress, Run, no_progress
from ..signals.signal import LEADS
from ..signals.stated import Stated
from ..signals.verdict import FAILED
from ..signals.writing import DOUBTFUL_LEADS, csv_bytes, wfdb_files
from ..version import __version__
from .converting import Conversion, Converted, output_stems

_SUFFIXES = (".hea", ".dat", ".csv", ".png")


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
    speed: float | None = None,
    gain: str | float | None = None,
    order: str | None = None,
    page: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> list[DigitizedSheet]:
    """Write each sheet as WFDB and CSV, with a picture of the result laid over it.

    A sheet that cannot be read is `failed`, and gets no signal. What is None is found or assumed.
    """
    stated, folder = Stated(layout, speed, gain, order), Path(folder)
    key = fingerprint(DIGITISED, __version__, repr(stated))
    with (
        open_recordings(images, page, sheets=True) as (files, _, source),
        Run(jobs, progress).on(scheduler) as run,
    ):
        if isinstance(images, str | PathLike):
            check_outside(folder, source, "-o")
        stems = output_stems([file.path for file in files], _as_wfdb_name)
        conversion = Conversion(
            "Digitising",
            OutputFolder(folder, DIGITISED),
            _SUFFIXES,
            partial(_converted, stated),
            key,
        )
        records = conversion.records(files, stems, run)
    return [
        DigitizedSheet(file.path, FAILED, str(record))
        if isinstance(record, RecordingError)
        else DigitizedSheet(
            file.path, output=None if record["status"] == FAILED else str(folder / stem), **record
        )
        for file, stem, record in zip(files, stems, records, strict=True)
    ]


def _as_wfdb_name(name: str) -> str:
    """WFDB's readers take only English letters, digits, - and _."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.sub(r"[^-\w]+", "_", bare, flags=re.ASCII).strip("_")[:200] or "sheet"


def _converted(stated: Stated, recording: Recording, name: str) -> Converted:
    from ..digitiser.overlay import overlay

    if not recording.IS_SHEET:
        raise RecordingError("a signal file already")
    read, files = recording.digitised(stated), {}
    record: dict[str, object] = {"status": read.verdict.status, "reason": read.verdict.reason}
    if picture := overlay(read):
        picture.save(file := io.BytesIO(), "PNG", compress_level=1)
        files[".png"] = file.getvalue()
    if read.signal and (made := read.arrangement):
        doubted = [LEADS[lead] for lead in read.verdict.doubts]
        gains = [made.leads[0].mm_per_mv, made.leads[-1].mm_per_mv]
        record |= {
            "layout": str(made.layout),
            "strips": [LEADS[one.lead] for one in made.strips],
            "gains": gains,
            "doubtful_leads": doubted,
            "assumed": list(read.verdict.assumed),
        }
        comments = [
            f"Digitised by ecg2arff {__version__}: {read.verdict.status}, {made.layout}, "
            f"{gains[0]:g}/{gains[1]:g} mm/mV",
            *([" ".join([DOUBTFUL_LEADS, *doubted])] if doubted else []),
            *([f"Reason: {read.verdict.reason}"] if read.verdict.reason else []),
            *(f"Assumed: {one}" for one in read.verdict.assumed),
        ]
        files |= wfdb_files(read.signal, name, comments) | {".csv": csv_bytes(read.signal)}
    return Converted(files, record)
