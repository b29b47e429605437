"""Smoothing every median beat to one sharpness, so that the machine's filter does not show.

A fixed filter would add to the machine's own, and a classifier could then tell which was used. So
the QRS's power, over all leads, is made to fall with frequency along one curve.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...signals.beats import BEFORE, LENGTH, MS

_HZ = np.fft.rfftfreq(2 * LENGTH, MS / 1000)
_QRS = np.exp(-(((np.arange(LENGTH) - BEFORE) * MS / 110) ** 6))
_UNTOUCHED_HZ, _FALL_HZ, _STEEPNESS = 11, 18.5, 2.2  # nearly a Gaussian, which does not ring
_MOST_GAIN = 2
_SMOOTHING = 4  # about 2 Hz


def equalised(median: np.ndarray) -> np.ndarray:
    power = np.nansum(np.abs(np.fft.rfft(median * _QRS, 2 * LENGTH)) ** 2, axis=0)
    height = np.sqrt(gaussian_filter1d(power, _SMOOTHING)) + 1e-9
    wanted = np.exp(-((_HZ / _FALL_HZ) ** _STEEPNESS)) / height
    gain = np.where(_HZ > _UNTOUCHED_HZ, wanted / np.interp(_UNTOUCHED_HZ, _HZ, wanted), 1)
    gain = gaussian_filter1d(gain.clip(max=_MOST_GAIN), _SMOOTHING)
    mirrored = np.hstack([median, median[:, ::-1]])
    return np.fft.irfft(np.fft.rfft(mirrored) * gain)[:, :LENGTH]
