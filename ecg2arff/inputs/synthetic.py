"""A seeded folder of synthetic sheets, for trying ecg2arff without data."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..files import StrPath, atomic_path, cache_folder
from ..runtime.run import Progress, no_progress
from ..version import __version__
from .sheets.drawing import draw_sheet
from .sheets.waveforms import RHYTHMS, simulate

# Unequal, so that SMOTE has work to do.
_SHEETS_A_CLASS = {"sinus": 70, "tachycardia": 40, "bradycardia": 30, "fibrillation": 20}
_MARKER = ".ecg2arff-synthetic"
_GRID_COLOURS = ((238, 150, 150), (240, 165, 140), (232, 155, 170))


def draw_synthetic_sheets(
    folder: StrPath | None = None,
    *,
    seed: int = 1,
    counts: Mapping[str, int] = _SHEETS_A_CLASS,
    progress: Progress = no_progress,
) -> Path:
    """Draw sheets into `folder`, one subfolder a rhythm, and return it.

    Without a folder they go to the cache, where they are drawn only once. Paper and printed text
    say nothing about the class.
    """
    reuse = folder is None
    root = Path(folder or cache_folder(f"sheets/{__version__}-seed{seed}/synthetic"))
    root.mkdir(parents=True, exist_ok=True)
    (root / _MARKER).touch()
    sheets = [(rhythm, number) for rhythm, total in counts.items() for number in range(total)]
    for done, (rhythm, number) in enumerate(sheets, start=1):
        path = root / rhythm / f"synthetic-{number + 1:03d}.png"
        if reuse and path.exists():
            continue
        random = np.random.default_rng([seed, list(RHYTHMS).index(rhythm), number])
        sheet = draw_sheet(
            simulate(RHYTHMS[rhythm], random),
            f"SYNTHETIC 12-lead ECG    No. {random.integers(100_000, 1_000_000)}",
            paper=(255, int(random.integers(249, 256)), int(random.integers(246, 254))),
            grid=_GRID_COLOURS[random.integers(len(_GRID_COLOURS))],
        )
        with atomic_path(path) as scratch:
            sheet.save(scratch, "PNG", compress_level=1)
        progress("Drawing synthetic sheets", done, len(sheets))
    return root


def is_synthetic(source: Path) -> bool:
    """Tell whether `source` is, or lies in, a folder from `draw_synthetic_sheets`."""
    path = source.resolve()
    return any((folder / _MARKER).is_file() for folder in (path, *path.parents[:2]))
