"""ECG-BiCoNet's fusion: each net's pooled features, reduced to wavelet approximations."""

import numpy as np
import pywt

from ..errors import OptionError

MEMBERS = ("resnet50", "densenet201", "inception_v3", "xception", "inception_resnet_v2")
DEFAULT_WAVELET = "haar"
# The paper's text says 3, but its 300 coefficients come from these 9,600 values only at 5.
DEFAULT_LEVEL = 5
_MAX_LEVEL = 12


def check_wavelet(wavelet: str, level: int) -> None:
    if wavelet not in pywt.wavelist(kind="discrete"):
        raise OptionError(f"PyWavelets has no discrete wavelet '{wavelet}'; try haar, db2 or sym4")
    if not 1 <= level <= _MAX_LEVEL:
        raise OptionError(f"--level must be from 1 to {_MAX_LEVEL}, not {level}")


def approximation(pooled: np.ndarray, wavelet: str, level: int) -> np.ndarray:
    """Halve each row `level` times. Net by net, so that no coefficient mixes two nets."""
    for _ in range(level):
        pooled = pywt.dwt(pooled, wavelet, mode="periodization", axis=1)[0]
    return pooled
