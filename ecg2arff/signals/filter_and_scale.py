"""What a signal shows of the machine's filter and gain, for the baseline without the trace."""

import numpy as np

from .beats import known_median, known_quantile
from .signal import LEADS, RATE, Signal

_HEIGHT_SECONDS = 2.5
_WINDOW = 64  # samples, which gives steps of about 8 Hz
_BAND_STARTS = [3, 5, 7, 9, 13, 20]  # in those steps
_QUIET_SHARE = 0.08  # of the windows; these lie between the waves, and hold only noise
_LEAST_MV = 1e-4
# By how much each of the values may differ without meaning another setting.
SLIGHT_CHANGES = (10, 10, 10, 20, 20, 20, 20, 20)


def filter_and_scale(signal: Signal) -> tuple[int, ...]:
    """Return, in hundredths of a doubling: the heights of the limb and of the chest leads, the
    noise at about 45 Hz, and how the noise changes from each band of frequencies to the next.
    """
    stretches = signal.mv.reshape(len(LEADS), -1, round(_HEIGHT_SECONDS * RATE))
    spans = np.fmax.reduce(stretches, axis=2) - np.fmin.reduce(stretches, axis=2)
    # On a sheet, a lead may reach a few samples into the next stretch.
    spans[np.isfinite(stretches).mean(axis=2) < 0.5] = np.nan
    heights = np.log2(known_median(spans, axis=1) + _LEAST_MV).reshape(2, -1)
    known = np.isfinite(heights).sum(axis=1)

    steps = np.diff(signal.mv)
    windows = steps[:, : steps.shape[1] // _WINDOW * _WINDOW].reshape(-1, _WINDOW)
    windows = windows[np.isfinite(windows).all(axis=1)]
    windows = (windows - windows.mean(axis=1, keepdims=True)) * np.hanning(_WINDOW)
    bands = np.add.reduceat(np.abs(np.fft.rfft(windows)) ** 2, _BAND_STARTS, axis=1)
    noise = np.log2(known_quantile(bands, 0, _QUIET_SHARE) + _LEAST_MV**2) / 2

    doublings = np.r_[np.nansum(heights, axis=1) / known.clip(min=1), noise[1], np.diff(noise)]
    return tuple(np.rint(100 * np.nan_to_num(doublings)).astype(int).tolist())
