"""`render`: signal files drawn as sheets."""

import logging
from functools import partial
from os import PathLike
from pathlib import Path

from ..errors import OptionError, RecordingError, UnreadableFilesError
from ..files import StrPath, fingerprint
from ..ownership import DRAWN, OutputFolder, check_outside
from ..recordings.listing import Images, open_recordings
from ..recordings.our_pictures import drawn_bytes
from ..recordings.recording import Recording
from ..runtime.run import Progress, Run, no_progress
from ..signals.drawing import draw_sheet, on_baselines
from ..signals.layout import Layout
from ..signals.verdict import Verdict
from ..tables.origins import Origin
from ..version import __version__
from .converting import Conversion, Converted, Job, Output
from .remarks import remark_on_readings

logger = logging.getLogger(__name__)

_DPI, _MM_AN_INCH = range(75, 601), 25.4


def render(
    signals: Images,
    folder: StrPath,
    *,
    layout: str = "3x4",
    dpi: int = 200,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> list[Path]:
    """Draw each signal file as a PNG sheet, in the same subfolders. Return the sheets' paths."""
    if dpi not in _DPI:
        raise OptionError(f"--dpi must be from {_DPI[0]} to {_DPI[-1]}, not {dpi}")
    chosen, folder = Layout.parse(layout), Path(folder)
    key, draw = fingerprint(DRAWN, __version__, str(chosen), dpi), partial(_drawn, chosen, dpi)
    with open_recordings(signals, sheets=False) as (files, _, source):
        if isinstance(signals, str | PathLike):
            check_outside(folder, source, "-o")
        output = OutputFolder(folder, DRAWN)
        conversion = Conversion("Drawing", output, [".png"], draw, _named, key)
        outputs = conversion.outputs(files, Run(jobs, progress))
    unread = {
        f.path: str(o) for f, o in zip(files, outputs, strict=True) if isinstance(o, RecordingError)
    }
    if unread and not skip_bad:
        raise UnreadableFilesError(unread)
    for path, reason in unread.items():
        logger.warning("Skipped %s (%s)", path, reason)
    drawn = {f.path: one for f, one in zip(files, outputs, strict=True) if isinstance(one, Output)}
    remark_on_readings([Origin(p, verdict=Verdict.from_cells(o.record)) for p, o in drawn.items()])
    return [folder / f"{one.stem}.png" for one in outputs if isinstance(one, Output)]


def _drawn(layout: Layout, dpi: int, recording: Recording) -> tuple[bytes, Verdict]:
    """The name stays off the sheet, since it may be a patient's. Doubtful leads stay blank."""
    if recording.IS_SHEET:
        raise RecordingError("a sheet already")
    reading = recording.reading()
    sheet = draw_sheet(on_baselines(reading.mv), layout=layout, pixels_per_mm=dpi / _MM_AN_INCH)
    return drawn_bytes(sheet, dpi, reading.facts.made_from(recording.digest)), reading.verdict


def _named(drawn: tuple[bytes, Verdict], job: Job, name: str) -> Converted:
    return Converted({".png": drawn[0]}, drawn[1].cells())
