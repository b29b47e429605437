"""The beats of all leads together, and their median, though leads may cover different times."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d
from scipy.signal import find_peaks

from .signal import RATE, SAMPLES, Signal

MS = 4  # between the samples of everything here
BEFORE, LENGTH = 400 // MS, 1024 // MS  # of a median beat, round the middle of its QRS

_LOWPASS_HZ = 40
_PADDING = 500
_QRS_HZ = (7, 26)
_REFRACTORY, _T_WAVE = 220 // MS, 380 // MS
_SHAPE, _SHIFT = 90 // MS, 40 // MS  # either way
_SAME_SHAPE, _NOISE_MV = 0.75, 0.05
_LEAST_SLOPE = 0.002  # mV a sample


@dataclass(frozen=True, eq=False)
class Beats:
    """`times` are the middles of the QRS complexes, in samples, and `is_usual` marks those of the
    commonest shape. `level` has the filtered leads, with the wander of their baselines removed."""

    times: np.ndarray
    is_usual: np.ndarray
    level: np.ndarray

    @property
    def intervals_ms(self) -> np.ndarray:
        """Those that nothing was lost in."""
        lost = np.isnan(self.level).all(axis=0)
        lost = (maximum_filter1d(minimum_filter1d(lost, 200 // MS), 200 // MS)).cumsum()
        return MS * np.diff(self.times)[np.diff(lost[self.times]) == 0].astype(float)

    def usual(self) -> np.ndarray:
        """Return (lead, beat, sample)."""
        return _windows(self.level, self.times[self.is_usual], BEFORE, LENGTH)

    def median(self) -> np.ndarray:
        """Return (lead, sample). A lead that shows no whole usual beat is NaN."""
        median = known_median(self.usual(), axis=1)
        is_whole = np.isfinite(median[:, BEFORE - 100 // MS : BEFORE + 300 // MS]).all(axis=1)
        return np.where(is_whole[:, None], _bridged(median), np.nan)


def find_beats(signal: Signal) -> Beats:
    smooth, slopes = _filtered(signal.mv)
    energy = _energy(slopes)
    slow = _energy(gaussian_filter1d(smooth, 16 / MS, order=1, truncate=2.5))
    times = _peaks(energy, slow, np.sqrt(np.nansum(slopes**2, axis=0)))
    # At either end, half a beat cannot be told from a filter settling or a pen setting down.
    known = np.flatnonzero(np.isfinite(smooth).any(axis=0))
    times = times[
        (times > known.min(initial=SAMPLES) + _SHAPE) & (times < known.max(initial=0) - _SHAPE)
    ]
    if not len(times):
        return Beats(times, times > 0, smooth)
    times, is_usual = _sorted_by_shape(smooth, _centred(times, energy))
    return Beats(times, is_usual, _levelled(smooth, times[is_usual]))


def known_median(values: np.ndarray, axis: int) -> np.ndarray:
    return known_quantile(values, axis, 0.5)


def known_quantile(values: np.ndarray, axis: int, share: float) -> np.ndarray:
    """As np.nanquantile, but far faster on small arrays, and silent where nothing is known."""
    if not values.shape[axis]:
        return np.full_like(values.sum(axis), np.nan)
    ordered, known = np.sort(values, axis), np.isfinite(values).sum(axis, keepdims=True)
    places = (rounded((known - 1) * share).astype(int) for rounded in (np.floor, np.ceil))
    low, high = (np.take_along_axis(ordered, at, axis) for at in places)
    return ((low + high) / 2).squeeze(axis)


def _bridged(leads: np.ndarray) -> np.ndarray:
    filled = np.nan_to_num(leads)
    for lead, is_known in zip(filled, np.isfinite(leads), strict=True):
        if is_known.any() and not is_known.all():
            lead[:] = np.interp(np.arange(len(lead)), np.flatnonzero(is_known), lead[is_known])
    return filled


@cache
def _responses() -> np.ndarray:
    """Those of Butterworth filters run both ways, which delay nothing. The second gives slopes."""
    hz = scipy.fft.rfftfreq((SAMPLES + 2 * _PADDING) // 2, MS / 1000)
    low, high = _QRS_HZ
    band = (1 - 1 / (1 + (hz / low) ** 4)) / (1 + (hz / high) ** 4)
    return np.array(
        [1 / (1 + (hz / _LOWPASS_HZ) ** 8), band * 2j * np.pi * hz * MS / 1000], np.complex64
    )


def _filtered(mv: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    step, responses = RATE * MS // 1000, _responses()
    spectrum = scipy.fft.rfft(np.pad(_bridged(mv), ((0, 0), (_PADDING, _PADDING)), "edge"))
    both = scipy.fft.irfft(spectrum[:, : responses.shape[1]] * responses[:, None] / step)
    both = both[..., _PADDING // step : -_PADDING // step]
    both[:, np.isnan(mv[:, ::step])] = np.nan
    return both[0], both[1]


def _energy(slopes: np.ndarray) -> np.ndarray:
    """Each lead has one vote, on the scale of its own beats, and a noisy one less."""
    size = gaussian_filter1d(np.abs(np.nan_to_num(slopes)), 20 / MS)
    size[np.isnan(slopes)] = np.nan
    tallest = np.where(np.isnan(size), np.nan, maximum_filter1d(np.nan_to_num(size), 1800 // MS))
    # Below the middle, since a few large ectopic beats can be the tallest most of the time.
    scale = known_quantile(tallest[:, ::4], 1, 0.25)[:, None]
    floor = known_median(size[:, ::4], axis=1)[:, None]
    scale = np.maximum(scale, _LEAST_SLOPE)
    weights = np.where(
        np.isnan(size), 0, np.nan_to_num(scale / (floor + 0.05 * scale + _LEAST_SLOPE / 4)) ** 2
    )
    votes = np.nan_to_num((size - floor) / scale).clip(0, 1.5)
    return (weights * votes).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-6)


def _peaks(energy: np.ndarray, slow: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """A weak peak is a beat only where one is due, or if it is broad, with much `slow` energy.

    It is none just after another, where it is a T wave.
    """
    peaks, _ = find_peaks(np.pad(energy, 1), height=0.1, distance=_REFRACTORY)
    peaks = peaks[maximum_filter1d(slope, 60 // MS)[peaks - 1] > _LEAST_SLOPE] - 1
    heights = energy[peaks]
    is_beat = (heights > 0.42) | (slow[peaks] > 0.7)
    is_after = np.r_[False, (np.diff(peaks) < _T_WAVE) & (heights[1:] < 0.6 * heights[:-1])]
    is_beat[is_after[: len(peaks)] & (slow[peaks] < 1.1)] = False
    sure = peaks[is_beat]
    usual = np.median(np.diff(sure)) if len(sure) > 2 else np.inf
    for start, stop in pairwise(sure):
        is_due = (peaks > start + max(0.5 * usual, min(_T_WAVE, 0.7 * usual))) & (
            peaks < stop - 0.6 * usual
        )
        if stop - start > 1.6 * usual and (due := heights * is_due).max() > 0.22:
            is_beat[due.argmax()] = True
    return peaks[is_beat]


def _windows(leads: np.ndarray, times: np.ndarray, before: int, length: int) -> np.ndarray:
    padded = np.pad(leads, ((0, 0), (before, length)), constant_values=np.nan)
    return sliding_window_view(padded, length, axis=1)[:, times]


def _centred(times: np.ndarray, energy: np.ndarray) -> np.ndarray:
    near = np.nan_to_num(_windows(energy[None], times, _SHAPE, 2 * _SHAPE + 1)[0])
    near = (near - 0.3 * near[:, [_SHAPE]]).clip(min=0)
    return times + np.rint(near @ np.arange(-_SHAPE, _SHAPE + 1) / near.sum(axis=1)).astype(int)


def _likeness(smooth: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare every two beats on the leads that show both. Return that, or NaN, and the shift."""
    width, reach = 2 * _SHAPE + 1, _SHAPE + _SHIFT
    wide = _windows(smooth, times, reach, 2 * reach + 1)
    shows = np.isfinite(wide[..., _SHIFT:-_SHIFT]).all(axis=2)
    wide = np.where(np.isnan(wide), known_median(wide, axis=2)[..., None], wide)
    shifted = sliding_window_view(np.where(shows[..., None], wide, 0), width, axis=2)
    shifted = shifted - shifted.mean(axis=3, keepdims=True)
    by_beat = shifted.transpose(1, 2, 0, 3).reshape(len(times), 2 * _SHIFT + 1, -1)
    products = (by_beat[:, _SHIFT] @ by_beat.reshape(-1, by_beat.shape[2]).T).reshape(
        len(times), len(times), -1
    )
    shows = shows.astype(np.float32)
    power = (shifted[:, :, _SHIFT] ** 2).sum(axis=2).T @ shows
    noise = (shows.T @ shows) * width * _NOISE_MV**2
    with np.errstate(invalid="ignore"):
        likeness = (2 * products + noise[..., None]) / (power + power.T + noise)[..., None]
    # Where the leads are too small to tell, the beats stay as their energy placed them.
    shifts = np.arange(-_SHIFT, _SHIFT + 1)
    best = (np.nan_to_num(likeness) - 0.03 * (shifts / _SHIFT) ** 2).argmax(axis=2)
    return np.take_along_axis(likeness, best[..., None], 2)[..., 0], shifts[best]


def _sorted_by_shape(smooth: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns of a sheet without a rhythm strip share no lead, so each finds its own usual beat.

    Of two shapes that are about as common, it is the one that comes less early.
    """
    times = times.clip(0, smooth.shape[1] - 1)
    likeness, shifts = _likeness(smooth, times)
    is_alike, gaps = likeness > _SAME_SHAPE, np.diff(times)
    earliness = np.zeros(len(times))
    earliness[1:-1] = ((gaps[1:] - gaps[:-1]) / (gaps[1:] + gaps[:-1])).clip(0, 0.25)
    merit = (np.nan_to_num(likeness) * is_alike) @ (1 - 3 * earliness)
    is_open = np.isfinite(likeness.diagonal())
    is_usual = np.zeros(len(times), bool)
    aligned = times.copy()
    is_cut_off = ~is_open
    while is_open.any():
        model = np.where(is_open, merit, -np.inf).argmax()
        is_judged = is_open & np.isfinite(likeness[model])
        mates = is_judged & is_alike[model]
        aligned[mates] += shifts[model, mates] - round(np.median(shifts[model, mates]))
        is_usual |= mates
        is_open &= ~is_judged
    # A complex that the edge of a column cuts cannot be judged, and is most likely a usual one.
    return aligned.clip(0, smooth.shape[1] - 1), is_usual | is_cut_off


def _levelled(smooth: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Subtract straight lines between the quietest points before the usual beats."""
    start, width = 140 // MS, 20 // MS
    before = _windows(smooth, times, start, 104 // MS)
    unrest = np.nansum(known_median(np.abs(np.diff(before)), axis=1), axis=0)
    # Of equally quiet points the last, which lies after the P wave.
    cost = np.convolve(unrest, np.ones(width), "valid")
    quiet = int((cost * np.linspace(2, 1, len(cost))).argmin())
    knots, level = before[..., quiet : quiet + width].mean(axis=2), smooth.copy()
    for lead, heights in zip(level, knots, strict=True):
        if (is_known := np.isfinite(heights)).any():
            lead -= np.interp(
                np.arange(len(lead)),
                times[is_known] - start + quiet + width // 2,
                heights[is_known],
            )
        else:
            lead[:] = np.nan
    return level
