"""Synthetic sheets, for trying ecg2arff without data.

Each wave of a beat is a Gaussian bump along a direction in space. A sheet has 3 x 4 leads and a
rhythm strip, at 25 mm/s and 10 mm/mV.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..files import StrPath, atomic_path, cache_folder
from ..runtime.run import Progress, no_progress
from ..version import __version__

SECONDS = 10
SAMPLE_RATE = 250
LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")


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


_PIXELS_PER_MM = 4
_INK_OVERSAMPLING = 2  # Pillow does not smooth lines
_PAGE_MM = (290, 200)
_LEFT, _TOP, _RIGHT, _BOTTOM = 10, 25, 280, 190
_BASELINES = (50, 90, 130, 170)
_TRACE_START = _LEFT + 15
_MM_PER_SECOND = 25
_MM_PER_MILLIVOLT = 10

Colour = tuple[int, int, int]


def draw_sheet(signal: np.ndarray, heading: str, paper: Colour, grid: Colour) -> Image.Image:
    sheet = _ruled_paper(paper, grid)
    sheet.paste((25, 25, 35), mask=_ink(signal))
    pen = ImageDraw.Draw(sheet)

    def write(text: str, x: float, y: float, height: float) -> None:
        font = ImageFont.load_default(height * _PIXELS_PER_MM)
        pen.text((x * _PIXELS_PER_MM, y * _PIXELS_PER_MM), text, "black", font)

    write(heading, _LEFT, 7, 5)
    write("Drawn by ecg2arff. Not a recording of any person.", _LEFT, 15, 3.5)
    write("25 mm/s    10 mm/mV", _LEFT, _BOTTOM + 2, 3.5)
    for lead, baseline, samples in _strips(signal.shape[1]):
        write(LEADS[lead], _x(samples[0]) + 1, baseline - 17, 3.5)
    return sheet


def _ruled_paper(paper: Colour, grid: Colour) -> Image.Image:
    sheet = Image.new("RGB", (_PAGE_MM[0] * _PIXELS_PER_MM, _PAGE_MM[1] * _PIXELS_PER_MM), paper)
    pen = ImageDraw.Draw(sheet)
    faint = tuple((2 * light + dark) // 3 for light, dark in zip(paper, grid, strict=True))
    for step, colour in ((1, faint), (5, grid)):
        upright = [(x, _TOP, x, _BOTTOM) for x in range(_LEFT, _RIGHT + 1, step)]
        level = [(_LEFT, y, _RIGHT, y) for y in range(_TOP, _BOTTOM + 1, step)]
        for line in upright + level:
            pen.line([mm * _PIXELS_PER_MM for mm in line], colour)
    return sheet


def _ink(signal: np.ndarray) -> Image.Image:
    scale = _PIXELS_PER_MM * _INK_OVERSAMPLING
    ink = Image.new("L", (_PAGE_MM[0] * scale, _PAGE_MM[1] * scale))
    pen = ImageDraw.Draw(ink)
    calibration = np.array([(3, 0), (5, 0), (5, -10), (10, -10), (10, 0), (12, 0)])
    lines = [np.add(calibration, (_LEFT, baseline)) for baseline in _BASELINES]
    for lead, baseline, samples in _strips(signal.shape[1]):
        heights = baseline - signal[lead, samples] * _MM_PER_MILLIVOLT
        lines.append(np.column_stack([_x(samples), heights]))
    for line in lines:
        pen.line((line * scale).ravel().tolist(), 255, width=3)
    return ink.reduce(_INK_OVERSAMPLING)


def _strips(length: int) -> list[tuple[int, int, np.ndarray]]:
    """Return the lead, baseline and samples of each strip. A short gap parts the columns."""
    columns = np.array_split(np.arange(length), 4)
    strips = [(lead, _BASELINES[lead % 3], columns[lead // 3][:-8]) for lead in range(len(LEADS))]
    return [*strips, (LEADS.index("II"), _BASELINES[3], np.arange(length))]


def _x(samples: np.ndarray) -> np.ndarray:
    return _TRACE_START + samples / SAMPLE_RATE * _MM_PER_SECOND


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
