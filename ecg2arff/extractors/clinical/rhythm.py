"""Measurements of the rhythm."""

import numpy as np

from ...signals.beats import MS, Beats, windows
from . import remarks
from .waves import detrended

_EARLY, _CHANGE_MS = 0.85, 50
_P_WINDOW = 260 // MS, 192 // MS  # its start before the middle of the QRS, and its length
_LEAD_II = 1
_PATTERN_INTERVALS, _PAUSE_MS = 5, 3000
_SPIKE_MS, _SAME_DELAY_MS = (-20, 400), 16  # before the middle of the QRS
_LEAST_SPIKES, _SHARE_OF_SPIKES = 3, 0.35  # at one distance. A pacemaker may use two
_P_MARGIN, _FLAT_MV = 12 // MS, 0.02
_SAME_P, _COUPLED_SHARE = 0.3, 0.7  # a correlation, and the beats that must reach it


def rhythm_measurements(beats: Beats) -> dict[str, float]:
    """Return those that there are beats enough for."""
    intervals, found = beats.intervals_ms, {}
    if len(beats.times):
        found["paced_beats_pct"] = 100 * _is_paced(beats).mean()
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
    if len(intervals) >= _PATTERN_INTERVALS:
        unexplained = (np.median(np.abs(intervals[lag:] - intervals[:-lag])) for lag in (1, 2, 3))
        found["rr_patternless_pct"] = 100 * min(unexplained) / usual
    return found


def rhythm_remarks(beats: Beats) -> tuple[str, ...]:
    recorded = np.isfinite(beats.level).any(axis=0).cumsum()
    pauses = MS * np.diff(np.r_[0, recorded[beats.times], recorded[-1]])
    holds = {
        remarks.PACED: _is_paced(beats).any(),
        remarks.PAUSE: pauses.max() > _PAUSE_MS,
        remarks.FEW_BEATS: len(beats.intervals_ms) < _PATTERN_INTERVALS,
        remarks.MIXED: beats.is_usual.mean() < 0.5,
    }
    return tuple(remark for remark, is_so in holds.items() if is_so)


def is_p_coupled(beats: Beats, onset: float, end: float) -> bool:
    """Whether most beats have the same wave there, in samples from the middle of their QRS.

    In complete block, the median of a few beats may show a P wave that only some of them have.
    """
    gaps = np.diff(beats.times)
    # An early beat has a P wave of its own, or none.
    is_early = np.r_[False, gaps < _EARLY * np.quantile(gaps, 0.75)] if len(gaps) else False
    times = beats.times[beats.is_usual & ~np.array(is_early)]
    start, length = max(0, round(-onset)) + _P_MARGIN, round(end - onset) + 2 * _P_MARGIN + 1
    waves = detrended(windows(beats.level, times, start, length))
    shows, waves = np.isfinite(waves[..., :1]), np.nan_to_num(waves)
    # A noisy lead counts for no more than a clean one.
    power = (waves**2).sum(axis=(1, 2), keepdims=True) / shows.sum(axis=1, keepdims=True).clip(1)
    waves /= np.sqrt(power) + _FLAT_MV
    others = (waves.sum(axis=1, keepdims=True) - waves) * shows
    sizes = np.sqrt((waves**2).sum(axis=(0, 2)) * (others**2).sum(axis=(0, 2)))
    likeness = (waves * others).sum(axis=(0, 2))[sizes > 1e-9] / sizes[sizes > 1e-9]
    return not len(likeness) or bool((likeness > _SAME_P).mean() >= _COUPLED_SHARE)


def _is_paced(beats: Beats) -> np.ndarray:
    """A pacemaker's spikes come at the same distance before several beats, and noise does not."""
    delays = MS * (beats.times[:, None] - beats.spikes)
    beat, spike = np.nonzero((delays > _SPIKE_MS[0]) & (delays < _SPIKE_MS[1]))
    near = delays[beat, spike]
    alike = (np.abs(near[:, None] - near) <= _SAME_DELAY_MS).sum(axis=1).max(initial=0)
    is_pacemaker = alike >= max(_LEAST_SPIKES, _SHARE_OF_SPIKES * len(beats.spikes))
    return np.isin(np.arange(len(beats.times)), beat) & is_pacemaker


def _p_steadiness(beats: Beats) -> float:
    """In lead II only, which every layout shows about as well."""
    waves = windows(beats.level[[_LEAD_II]], beats.times[beats.is_usual], *_P_WINDOW)[0]
    waves = detrended(waves[np.isfinite(waves).all(axis=1)])
    if len(waves) < 2:
        return np.nan
    waves /= np.linalg.norm(waves, axis=1, keepdims=True) + 1e-9
    return float(np.median((waves @ waves.T)[np.triu_indices(len(waves), 1)]))
