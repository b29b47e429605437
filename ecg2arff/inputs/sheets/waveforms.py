"""Made-up 12-lead signals: each wave of a beat is a Gaussian bump along a direction in space."""

from dataclasses import dataclass

import numpy as np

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
