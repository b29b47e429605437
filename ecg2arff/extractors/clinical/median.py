"""Each lead's median beat, unfiltered and at the signal's own rate."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...signals.beats import MS, STEP, Beats, bridged, known_median, windows
from ...signals.signal import LEADS, RATE, SAMPLES

# In samples of MS. The longest PR fits before the middle of the QRS, and the longest QT after it.
MIDDLE, SPAN = 600 // MS, 1344 // MS
_NEEDED = slice(STEP * (MIDDLE - 100 // MS), STEP * (MIDDLE + 300 // MS))  # of a lead that counts
_QRS, _REACH = 80 * RATE // 1000, 16 * RATE // 1000  # either way, in the signal's own samples
_COLUMN_GRID = SAMPLES // 8


def median_beat(beats: Beats) -> np.ndarray:
    """Return (lead, STEP * SPAN). A lead that shows no whole usual beat is NaN."""
    times = STEP * beats.times[beats.is_usual]
    median = np.full((len(LEADS), STEP * SPAN), np.nan, np.float32)
    for group in recorded_together(beats):
        leads = beats.unfiltered[group]
        aligned = (times + _delays(leads, times)).clip(0, SAMPLES - 1)
        median[group] = known_median(windows(leads, aligned, STEP * MIDDLE, STEP * SPAN), axis=1)
    is_whole = np.isfinite(median[:, _NEEDED]).all(axis=1, keepdims=True)
    return np.where(is_whole, bridged(median), np.nan)


def recorded_together(beats: Beats) -> list[list[int]]:
    """Group the leads that cover the same time: all of a file, or each column of a sheet."""
    groups: dict[tuple[int, int], list[int]] = {}
    for lead, is_known in enumerate(np.isfinite(beats.unfiltered)):
        if is_known.any():
            start, stop = (round(one.argmax() / _COLUMN_GRID) for one in (is_known, is_known[::-1]))
            groups.setdefault((start, stop), []).append(lead)
    return list(groups.values())


def neighbours(beats: Beats) -> np.ndarray:
    """Return how many samples lie between a usual beat and the one before, and the one after."""
    gaps = np.diff(beats.times)
    sides = gaps[beats.is_usual[1:]], gaps[beats.is_usual[:-1]]
    return np.array([np.median(side) if len(side) else SPAN for side in sides])


def _delays(leads: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the shift that lays each QRS on the most typical one, since a blurred peak is low."""
    wide = windows(leads, times, _QRS + _REACH, 2 * (_QRS + _REACH) + 1)
    is_whole, delays = np.isfinite(wide).all(axis=(0, 2)), np.zeros_like(times)
    if is_whole.sum() > 1:
        shifted = sliding_window_view(wide[:, is_whole], 2 * _QRS + 1, axis=2)
        shifted = shifted - shifted.mean(axis=3, keepdims=True)
        placed = shifted[:, :, _REACH]
        typical = ((placed - placed.mean(axis=1, keepdims=True)) ** 2).sum(axis=(0, 2)).argmin()
        shifted -= placed[:, typical, None, None].copy()
        best = np.einsum("lbst,lbst->bs", shifted, shifted).argmin(axis=1)
        delays[is_whole] = best - round(np.median(best))
    return delays
