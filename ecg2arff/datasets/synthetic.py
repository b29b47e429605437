"""Synthetic sheets, for trying ecg2arff without data.

Each wave of a beat is a Gaussian bump along a direction in space.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..files import StrPath, atomic_path, cache_folder
from ..runtime.run import Progress, no_progress
from ..signals.drawing import Colour, draw_sheet
from ..signals.signal import LEADS, SECONDS
from ..version import __version__

SAMPLE_RATE = 250


@dataclass(frozen=True)
class Rhythm:
    """Rates are beats a minute. Their spreads overlap, so no classifier can be perfect."""

    mean_rate: float
    rate_spread: float
    irregularity: float = 0.03
    fibrillating: bool = False


RHYTHMS = {
    "sinus": Rhythm(76, 10),
    "bradycardia": Rhythm(52, 8),
    "tachycardia": Rhythm(116, 15),
    "fibrillation": Rhythm(96, 20, irregularity=0.22, fibrillating=True),
}

# Axes: to the patient's left, to the feet, to the front.
_LIMB_ANGLES = np.radians([0, 60, 120, -150, -30, 90])
_CHEST_ANGLES = np.radians([115, 92, 68, 45, 22, 0])
_LEAD_VECTORS = np.array(
    [(np.cos(angle), np.sin(angle), 0) for angle in _LIMB_ANGLES]
    + [(1.4 * np.cos(angle), 0.2, 1.4 * np.sin(angle)) for angle in _CHEST_ANGLES]
)
_LEAD_VECTORS[3:6] *= np.sqrt(3) / 2  # augmented leads

# Seconds from the R peak, width in seconds, and millivolts along each axis.
_WAVES = {
    "P": (-0.16, 0.024, (0.08, 0.12, 0.04)),
    "Q": (-0.028, 0.008, (-0.12, -0.04, 0.16)),
    "R": (0.0, 0.011, (0.85, 0.65, -0.15)),
    "S": (0.028, 0.011, (-0.14, -0.18, -0.6)),
    "T": (0.28, 0.05, (0.22, 0.16, 0.14)),
}


def simulate(rhythm: Rhythm, random: np.random.Generator) -> np.ndarray:
    """Return millivolts, one row a lead."""
    time = np.arange(SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    interval = 60 / np.clip(random.normal(rhythm.mean_rate, rhythm.rate_spread), 35, 170)
    gaps = interval * random.lognormal(0, rhythm.irregularity, int(2 * SECONDS / interval) + 4)
    beats = np.cumsum(np.maximum(gaps, 0.3)) - 2 * interval * random.uniform(1, 1.5)

    gain = random.uniform(0.75, 1.15)
    heart = np.zeros((3, len(time)))
    for name, (offset, width, direction) in _WAVES.items():
        if name == "P" and rhythm.fibrillating:
            continue
        stretch = np.sqrt(interval) if name == "T" else 1  # the QT interval follows the rate
        bumps = np.exp(-0.5 * ((time - beats[:, None] - offset * stretch) / (width * stretch)) ** 2)
        heart += np.outer(gain * np.array(direction) * random.normal(1, 0.2, 3), bumps.sum(axis=0))
    if rhythm.fibrillating:
        phase = 2 * np.pi * 6.5 * time + np.cumsum(random.normal(0, 0.2, len(time)))
        heart += np.outer((0.01, 0.04, 0.04), np.sin(phase))

    phases = random.uniform(0, 2 * np.pi, (len(LEADS), 1))
    breathing = 0.04 * np.sin(2 * np.pi * random.uniform(0.15, 0.35) * time + phases)
    return _LEAD_VECTORS @ heart + breathing + random.normal(0, 0.006, (len(LEADS), len(time)))


NOTE = "Drawn by ecg2arff. Not a recording of any person."


def draw_small_sheet(mv: np.ndarray, heading: str, paper: Colour, grid: Colour) -> Image.Image:
    return draw_sheet(mv, heading, paper, grid, pixels_per_mm=4, note=NOTE)


# Unequal, so that SMOTE has work to do.
_SHEETS_A_CLASS = {"sinus": 70, "tachycardia": 40, "bradycardia": 30, "fibrillation": 20}
MARKER = ".ecg2arff-synthetic"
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
    (root / MARKER).touch()
    sheets = [(rhythm, number) for rhythm, total in counts.items() for number in range(total)]
    for done, (rhythm, number) in enumerate(sheets, start=1):
        path = root / rhythm / f"synthetic-{number + 1:03d}.png"
        if reuse and path.exists():
            continue
        random = np.random.default_rng([seed, list(RHYTHMS).index(rhythm), number])
        sheet = draw_small_sheet(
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
    return any((folder / MARKER).is_file() for folder in (path, *path.parents[:2]))
