"""`render`: signal files drawn as sheets."""

import io
import logging
from functools import partial
from os import PathLike
from pathlib import Path

from ..errors import OptionError, RecordingError, UnreadableFilesError
from ..files import StrPath, fingerprint
from ..ownership import DRAWN, OutputFolder, check_outside
from ..recordings.listing import Images, open_recordings
from ..recordings.recording import Recording
from ..runtime.run import Progress, Run, no_progress
from ..signals.drawing import draw_sheet, on_baselines
from ..signals.layout import Layout
from ..version import __version__
from .converting import Conversion, Converted, output_stems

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
        stems = output_stems([file.path for file in files])
        conversion = Conversion("Drawing", OutputFolder(folder, DRAWN), [".png"], draw, key)
        records = conversion.records(files, stems, Run(jobs, progress))
    unread = {
        f.path: str(r) for f, r in zip(files, records, strict=True) if isinstance(r, RecordingError)
    }
    if unread and not skip_bad:
        raise UnreadableFilesError(unread)
    for path, reason in unread.items():
        logger.warning("Skipped %s (%s)", path, reason)
    return [
        folder / f"{stem}.png"
        for stem, file in zip(stems, files, strict=True)
        if file.path not in unread
    ]


def _drawn(layout: Layout, dpi: int, recording: Recording, name: str) -> Converted:
    """The name stays off the sheet, since it may be a patient's."""
    if recording.IS_SHEET:
        raise RecordingError("a sheet already")
    sheet = draw_sheet(
        on_baselines(recording.signal().mv), layout=layout, pixels_per_mm=dpi / _MM_AN_INCH
    )
    file = io.BytesIO()
    sheet.save(file, "PNG", compress_level=1, dpi=(dpi, dpi))
    return Converted({".png": file.getvalue()}, {})
