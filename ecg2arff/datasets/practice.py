"""A made-up study to practise on: a folder of synthetic sheets, its spreadsheet, and new sheets."""

from pathlib import Path

import numpy as np
import openpyxl

from ..errors import OptionError
from ..files import atomic_path
from ..runtime.run import Progress
from ..signals.drawing import GRID, PAPER, draw_sheet
from .synthetic import MARKER, NOTE, RHYTHMS, simulate

_PATIENTS, _RETURNING = 40, 20
_RHYTHMS = ("sinus", "fibrillation", "sinus", "tachycardia", "sinus")
_MISLABELLED = 7  # as in any real study, and for the report to find
_PIXELS_PER_MM = 6


def write_practice(folder: Path, progress: Progress) -> list[Path]:
    """Return the folder of sheets, the spreadsheet and the folder of new sheets."""
    if folder.exists() and any(folder.iterdir()):
        raise OptionError(f"{folder} is not empty; name a new folder")
    sheets, spreadsheet, new = folder / "sheets", folder / "study.xlsx", folder / "new"
    random, book = np.random.default_rng(1), openpyxl.Workbook()
    ages, sexes = random.integers(40, 90, _PATIENTS), random.choice(["F", "M"], _PATIENTS)
    lines, drawn = book.worksheets[0], {new / "a.png": "fibrillation", new / "b.png": "sinus"}
    lines.append(["File", "Patient", "Age", "Sex", "Site", "Rhythm"])
    for number, patient in enumerate([*range(_PATIENTS), *range(_RETURNING)], start=1):
        name, rhythm = f"ecg{number:03d}.png", _RHYTHMS[patient % len(_RHYTHMS)]
        drawn[sheets / name] = rhythm
        label, site = "sinus" if number == _MISLABELLED else rhythm, ("North", "South")[patient % 2]
        lines.append([name, 80_400 + patient, int(ages[patient]), str(sexes[patient]), site, label])
    for done, (path, rhythm) in enumerate(drawn.items(), start=1):
        mv = simulate(RHYTHMS[rhythm], random)
        sheet = draw_sheet(
            mv, "SYNTHETIC 12-lead ECG", PAPER, GRID, pixels_per_mm=_PIXELS_PER_MM, note=NOTE
        )
        with atomic_path(path) as scratch:
            sheet.save(scratch, "PNG", compress_level=1)
        progress("Drawing synthetic sheets", done, len(drawn))
    (folder / MARKER).touch()
    with atomic_path(spreadsheet) as scratch:
        book.save(scratch)
    return [sheets, spreadsheet, new]
