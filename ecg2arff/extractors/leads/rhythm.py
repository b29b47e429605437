"""Measures of the rhythm, read off the ink without knowing the layout of the leads."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter
from scipy.signal import find_peaks

from .columns import MEASURES, RATES, STEPS, UNEVENNESS

_MIN_BEATS = 3


def rhythm_measures(trace: np.ndarray, with_steps: bool = False) -> np.ndarray:
    """Measure ink on white: all rows together, and the bottom row alone."""
    ink = (255 - trace.astype(np.float32)) / 255
    parts = [_measures(_steepness(part)) for part in (ink, _bottom_strip(ink))]
    return np.concatenate(
        [np.r_[own, _steps(own)] if with_steps else own for own in parts], dtype=np.float32
    )


def _steps(measures: np.ndarray) -> np.ndarray:
    rate, _, unevenness, *_ = measures
    if not rate:
        return np.zeros(len(STEPS))
    return np.tanh(np.r_[20 * np.log(rate / RATES), 2 * np.log((unevenness + 1e-3) / UNEVENNESS)])


def _bottom_strip(ink: np.ndarray) -> np.ndarray:
    by_row = gaussian_filter1d(ink.sum(axis=1), len(ink) / 100)
    baselines, _ = find_peaks(
        by_row, prominence=0.2 * by_row.max() + 1e-6, distance=len(ink) / 14 + 1
    )
    if len(baselines) < 2:
        return ink
    return ink[(baselines[-2] + baselines[-1]) // 2 :]


def _steepness(ink: np.ndarray) -> np.ndarray:
    """A column holds more ink where the trace is steep, as in a QRS complex."""
    by_column = ink.sum(axis=0)
    above_usual = by_column - median_filter(by_column, len(by_column) // 16 | 1)
    return gaussian_filter1d(above_usual.clip(min=0), len(by_column) / 400)


def _measures(steepness: np.ndarray) -> np.ndarray:
    width = len(steepness)
    # Leads differ in size, so each stretch is judged by its own tallest beats.
    tallest = gaussian_filter1d(maximum_filter1d(steepness, width // 6 | 1), width / 40)
    even = steepness / np.maximum(tallest, 0.15 * steepness.max() + 1e-6)
    beats, _ = find_peaks(even, height=0.5, distance=width / 42 + 1)
    intervals = np.diff(beats[beats > 0.045 * width])  # the calibration pulse comes first
    if len(intervals) < _MIN_BEATS - 1:
        return np.zeros(len(MEASURES))
    usual = np.median(intervals)
    rate, unevenness = width / usual, np.abs(np.diff(intervals)).mean() / usual
    centred, lag = even - even.mean(), round(usual)
    periodicity = centred[:-lag] @ centred[lag:] / (centred @ centred)
    extremes = np.log([intervals.min() / usual, intervals.max() / usual])
    return np.r_[rate, periodicity, unevenness, extremes]
