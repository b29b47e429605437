"""Measurements of the rhythm."""

import numpy as np

from ...signals.beats import BEFORE, MS, Beats

_EARLY, _CHANGE_MS = 0.85, 50
_P_WINDOW = slice(BEFORE - 260 // MS, BEFORE - 70 // MS)
_LEAD_II = 1


def rhythm_measurements(beats: Beats) -> dict[str, float]:
    """Return those that there are beats enough for."""
    intervals, found = beats.intervals_ms, {}
    if len(intervals):
        found["heart_rate_bpm"] = 60_000 / intervals.mean()
        found["other_shape_beats_pct"] = 100 * (~beats.is_usual).mean()
        found["p_steadiness"] = _p_steadiness(beats)
    if len(intervals) >= 2:
        usual, changes = np.median(intervals), np.abs(np.diff(intervals))
        found["rr_shortest_pct"] = 100 * intervals.min() / usual
        found["rr_longest_pct"] = 100 * intervals.max() / usual
        found["rr_deviation_pct"] = 100 * intervals.std() / usual
        found["rr_rmssd_ms"] = np.sqrt((changes**2).mean())
        found["rr_irregularity_pct"] = 100 * np.median(changes) / usual
        found["rr_changes_pct"] = 100 * (changes > _CHANGE_MS).mean()
        found["early_beats_pct"] = (
            100 * (intervals[1:] < _EARLY * np.minimum(intervals[:-1], 1.1 * usual)).mean()
        )
    if len(intervals) >= 5:
        unexplained = (np.median(np.abs(intervals[lag:] - intervals[:-lag])) for lag in (1, 2, 3))
        found["rr_patternless_pct"] = 100 * min(unexplained) / usual
    return found


def _p_steadiness(beats: Beats) -> float:
    """In lead II only, which every layout shows about as well."""
    windows = beats.usual()[_LEAD_II, :, _P_WINDOW]
    windows = windows[np.isfinite(windows).all(axis=1)]
    if len(windows) < 2:
        return np.nan
    line = np.linalg.qr(np.vander(np.arange(windows.shape[1]), 2))[0]
    waves = windows - windows @ line @ line.T
    waves /= np.linalg.norm(waves, axis=1, keepdims=True) + 1e-9
    return float(np.median((waves @ waves.T)[np.triu_indices(len(waves), 1)]))
