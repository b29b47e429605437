"""Finding a pacemaker's spikes and taking them out, so that they pass for neither beats nor R."""

from functools import cache
from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import find_peaks
from scipy.signal.windows import tukey

from .signal import RATE, SAMPLES


class _Kind(NamedTuple):
    """How spikes look. Sharpness is the height above _SPIKE_HZ over that within _QRS_HZ."""

    sharpness: float
    least_sharpness: float  # of further spikes, once there are enough sure ones
    least_mv: float
    above_noise: float
    enough: int
    before_ms: int
    after_ms: int
    ringing_ms: int  # how far it reaches either way
    period_ms: int  # of that ringing


_NARROW = _Kind(1.6, 1.2, 0.04, 10, 1, 8, 14, 16, 8)
# At 100 samples a second, a spike is a ringing pulse that is only a little sharper than a QRS.
_BLURRED = _Kind(0.3, 0.24, 0.02, 5, 3, 26, 26, 90, 20)
_SPIKE_HZ, _QRS_HZ, _BEYOND_BLURRED_HZ = 38, (12, 28), 65
_BLURRED_POWER = 0.01  # beyond that, as a share of all above _SPIKE_HZ
_MANY_LEADS = 8
_APART, _SURROUNDINGS, _PADDING = 90 * RATE // 1000, 600 * RATE // 1000, 200


def without_spikes(mv: np.ndarray, is_known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the leads with each spike bridged, and the spikes' samples. `mv` has no NaN."""
    hz, responses, fading = _responses()
    spectrum = scipy.fft.rfft(np.pad(mv, ((0, 0), (_PADDING, _PADDING)), "edge") * fading)
    power = (np.abs(spectrum) ** 2).sum(axis=0) * responses[0]
    is_blurred = power[hz > _BEYOND_BLURRED_HZ].sum() < _BLURRED_POWER * power.sum()
    # In a few leads, a narrow QRS is as sharp as a blurred spike.
    kind = _BLURRED if is_blurred and is_known.sum(axis=0).max() >= _MANY_LEADS else _NARROW
    bands = scipy.fft.irfft(spectrum * responses[:, None])[..., _PADDING:-_PADDING]
    fast, slower = np.sqrt((bands**2 * is_known).sum(axis=1) / is_known.sum(axis=0).clip(min=1))
    # What is smaller than its neighbourhood is a spike's ringing.
    least = maximum_filter1d(fast, 2 * _APART + 1).clip(min=kind.least_mv)
    peaks, _ = find_peaks(fast, height=least, distance=_APART)
    sharpness = fast[peaks] / maximum_filter1d(slower, 9)[peaks]
    peaks, sharpness = (one[sharpness > kind.least_sharpness] for one in (peaks, sharpness))
    noise = [np.median(fast[max(0, at - _SURROUNDINGS) : at + _SURROUNDINGS]) for at in peaks]
    stands_out = fast[peaks] > kind.above_noise * np.array(noise)
    if (stands_out & (sharpness > kind.sharpness)).sum() < kind.enough:
        return mv, peaks[:0]
    return _bridged(mv, peaks[stands_out], kind), peaks[stands_out]


@cache
def _responses() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Also return a window that fades the padding, so that the two ends meet without a step."""
    size = SAMPLES + 2 * _PADDING
    hz, fading = scipy.fft.rfftfreq(size, 1 / RATE), tukey(size, 2 * _PADDING / size)
    low, high = _QRS_HZ
    fast = 1 - 1 / (1 + (hz / _SPIKE_HZ) ** 12)
    slower = (1 - 1 / (1 + (hz / low) ** 4)) / (1 + (hz / high) ** 8)
    return hz, np.array([fast, slower], np.float32), fading.astype(np.float32)


def _bridged(mv: np.ndarray, spikes: np.ndarray, kind: _Kind) -> np.ndarray:
    """Hold the level until the spike, since the wave that it sets off begins only then."""
    before, after, reach, period = (ms * RATE // 1000 for ms in kind[-4:])
    calm, bridged = uniform_filter1d(mv, period), mv.copy()
    for at in spikes:
        near = slice(max(0, at - reach), at + reach)
        bridged[:, near] = calm[:, near]
    for at in spikes:
        start, stop = max(0, at - before), min(at + after, SAMPLES - 1)
        bridged[:, start:at] = calm[:, [start]]
        bridged[:, at:stop] = np.linspace(calm[:, start], calm[:, stop], stop - at, axis=1)
    return bridged
