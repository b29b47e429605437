"""`render`: signal files drawn as sheets."""

import logging
from functools import partial
from os import PathLike
from pathlib import Path

from ..errors import OptionError, RecordingError, UnreadableFilesError
from ..files import StrPath, fingerprint
from ..ownership import DRAWN, OutputFolder, check_outside
from ..recordings.digitised_files import DigitisedRecord
from ..recordings.listing import Images, open_recordings
from ..recordings.our_pictures import drawn_bytes
from ..recordings.recording import Recording
from ..runtime.run import Progress, Run, no_progress
from ..signals.drawing import draw_sheet, on_baselines
from ..signals.layout import Layout
from ..version import __version__
from .converting import Conversion, Converted, Output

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
        conversion = Conversion("Drawing", output, [".png"], draw, lambda made, *_: made, key)
        outputs = conversion.outputs(files, Run(jobs, progress))
    unread = {
        f.path: str(o) for f, o in zip(files, outputs, strict=True) if isinstance(o, RecordingError)
    }
    if unread and not skip_bad:
        raise UnreadableFilesError(unread)
    for path, reason in unread.items():
        logger.warning("Skipped %s (%s)", path, reason)
    for file, one in zip(files, outputs, strict=True):
        if isinstance(one, Output) and one.record["reason"]:
            logger.warning("%s is doubtful (%s)", file.path, one.record["reason"])
    return [folder / f"{one.stem}.png" for one in outputs if isinstance(one, Output)]


def _drawn(layout: Layout, dpi: int, recording: Recording) -> Converted:
    """A faulty recording is drawn as it is, but a lead that was misread off a sheet is not.

    The name stays off the sheet, since it may be a patient's.
    """
    if recording.IS_SHEET:
        raise RecordingError("a sheet already")
    reading = recording.reading()
    signal = reading.signal if isinstance(recording, DigitisedRecord) else reading.as_read
    assert signal
    sheet = draw_sheet(on_baselines(signal.mv), layout=layout, pixels_per_mm=dpi / _MM_AN_INCH)
    png = drawn_bytes(sheet, dpi, reading.facts.made_from(recording.digest))
    return Converted({".png": png}, {"reason": reading.reason})
