"""Smoother copies of the median beat, at one sample every MS milliseconds."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...signals.beats import LOWPASS_HZ, MS, STEP
from .median import MIDDLE, SPAN

_HZ = np.fft.rfftfreq(2 * SPAN, MS / 1000)
_QRS = np.exp(-(((np.arange(SPAN) - MIDDLE) * MS / 110) ** 6))
_UNTOUCHED_HZ, _FALL_HZ, _STEEPNESS = 11, 18.5, 2.2  # nearly a Gaussian, which does not ring
_MOST_GAIN = 2
_SMOOTHING = 1.95 / _HZ[1]  # about 2 Hz


def lowpassed(median: np.ndarray) -> np.ndarray:
    """Remove hum and muscle noise. P, ST and T are too slow to be changed by this."""
    spectrum = np.fft.rfft(np.hstack([median, median[:, ::-1]]))[:, : len(_HZ)]
    return np.fft.irfft(spectrum / (1 + (_HZ / LOWPASS_HZ) ** 8) / STEP)[:, :SPAN]


def equalised(smooth: np.ndarray) -> np.ndarray:
    """Smooth a lowpassed beat to one sharpness, so that the machine's filter does not show.

    A fixed filter would add to the machine's own. So the QRS's power, over all leads, is made to
    fall with frequency along one curve. This costs R and S about a fifth of their height.
    """
    power = np.nansum(np.abs(np.fft.rfft(smooth * _QRS, 2 * SPAN)) ** 2, axis=0)
    height = np.sqrt(gaussian_filter1d(power, _SMOOTHING)) + 1e-9
    wanted = np.exp(-((_HZ / _FALL_HZ) ** _STEEPNESS)) / height
    gain = np.where(_HZ > _UNTOUCHED_HZ, wanted / np.interp(_UNTOUCHED_HZ, _HZ, wanted), 1)
    gain = gaussian_filter1d(gain.clip(max=_MOST_GAIN), _SMOOTHING)
    mirrored = np.hstack([smooth, smooth[:, ::-1]])
    return np.fft.irfft(np.fft.rfft(mirrored) * gain)[:, :SPAN]
