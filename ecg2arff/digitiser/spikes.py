"""Putting back a pacemaker's spikes, which are too thin for a row to be followed up and down."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from scipy.signal import find_peaks

from ..signals.beats import MS, STEP, Beats
from ..signals.signal import RATE, SAMPLES, Signal
from .arrangement import Arrangement, Trace
from .traces import Traces

_HEIGHTS_MM = (2.5, 12)  # the least that counts, and the most that is looked at
_PEN_MM, _BORDER_MM = 0.4, 1.5  # beside a point; and beside a border, which may be ruled
_INK = 0.5  # of the darkness of the trace itself
_TOGETHER = 12 * RATE // 1000  # samples, between the spikes of one moment in different rows
# Before the middle of a QRS. A stroke within one is a peak that was lost, or another row's.
_WITHIN_QRS_MS, _LONGEST_DELAY_MS, _SAME_DELAY_MS = (-100, 32), 350, 6
_LEAST_ROWS, _LEAST_BEATS = 2, 3
_SHARE_AT_ONE_DELAY, _LEAST_SHARE = 0.35, 0.6  # of all strokes. A pacemaker may use two delays


def with_spikes(signal: Signal, beats: Beats, traces: Traces, made: Arrangement) -> Signal:
    """Add the upright strokes that stand on several rows at once, as far before each beat."""
    if traces.is_exact:  # its lines include them
        return signal
    printed = [*made.leads, *made.strips]
    heights = np.array([_strokes(traces, trace, made.speed) for trace in printed])
    rows = maximum_filter1d(heights != 0, _TOGETHER, axis=1).sum(axis=0)
    moments, _ = find_peaks(rows, height=_LEAST_ROWS, distance=2 * _TOGETHER)
    delays = MS * (beats.times[:, None] - moments / STEP)
    is_in_qrs = ((delays > _WITHIN_QRS_MS[0]) & (delays < _WITHIN_QRS_MS[1])).any(axis=0)
    _, stroke = np.nonzero(is_near := (delays > 0) & (delays < _LONGEST_DELAY_MS) & ~is_in_qrs)
    alike = (np.abs(delays[is_near] - delays[is_near][:, None]) < _SAME_DELAY_MS).sum(axis=1)
    is_steady = alike >= max(_LEAST_BEATS, _SHARE_AT_ONE_DELAY * len(moments))
    spikes = moments[np.unique(stroke[is_steady])]
    if len(spikes) < max(_LEAST_BEATS, _LEAST_SHARE * len(moments)):
        return signal
    mv = signal.mv.copy()
    for at in spikes:
        for trace, own in zip(
            printed, heights[:, max(0, at - _TOGETHER) : at + _TOGETHER], strict=True
        ):
            if own.any():
                mv[trace.lead, at] = signal.mv[trace.lead, at] + own[np.abs(own).argmax()]
    return Signal(mv)


def _strokes(traces: Traces, trace: Trace, speed: float) -> np.ndarray:
    """Return, at each sample, the millivolts of an upright stroke that leaves the trace there."""
    piece, row, scale = trace.piece, traces.rows[trace.piece.row], traces.pixels_per_mm
    is_own = (row.across > piece.left + _BORDER_MM) & (row.across < piece.right - _BORDER_MM)
    x, y, found = row.x[is_own], np.rint(row.y[is_own]).astype(int), np.zeros(SAMPLES, np.float32)
    if not len(x):
        return found
    darkness = traces.canvas.darkness[..., 0]
    last_y, last_x = np.array(darkness.shape) - 1
    x, y = x.clip(0, last_x), y.clip(0, last_y)
    least = _INK * np.median(darkness[y, x])
    steps, width = np.arange(round(_HEIGHTS_MM[1] * scale)), 2 * round(_PEN_MM * scale) + 1

    def length(starts: np.ndarray, direction: int) -> np.ndarray:
        is_ink = darkness[(starts[:, None] + direction * steps).clip(0, last_y), x[:, None]] > least
        return np.logical_and.accumulate(is_ink, axis=1).sum(axis=1) / scale

    up, down = length(minimum_filter1d(y, width), -1), length(maximum_filter1d(y, width), 1)
    samples = piece.samples.start + (row.across[is_own] - piece.left) / speed * RATE
    is_stroke = (np.maximum(up, down) > _HEIGHTS_MM[0]) & (samples < SAMPLES)
    found[samples[is_stroke].astype(int)] = np.where(up > down, up, -down)[is_stroke]
    return np.nan_to_num(trace.moved(found / trace.mm_per_mv))
