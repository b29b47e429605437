"""Telling an upright sheet from a turned one, by a net of 30,000 weights.

It reads what a person would: the calibration pulse, the lead names and the order of a beat's waves.
It runs on NumPy, so that reading sheets never needs torch. scripts/train_upright.py trained it.
"""

from functools import cache
from importlib.resources import files

import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view

from .shading import resized

WEIGHTS = "upright_v1.safetensors"
LAYERS = ((12, 5, 2), (24, 3, 2), (32, 3, 2), (32, 3, 1), (32, 3, 2))  # maps, kernel and stride
_SIZE, _LEAST_SIDE = 512, 64


def net_input(trace: np.ndarray) -> np.ndarray:
    """Return ink from 0 to 1, with thin pens made to look more like thick ones."""
    ink = resized(255 - trace, _SIZE / max(trace.shape)).astype(np.float32)
    return np.sqrt(ink / max(ink.max(), 1))


def uprightness(trace: np.ndarray) -> tuple[float, float]:
    """Score ink on white as it lies, and turned by 180 degrees. Differences are log-odds."""
    ink = net_input(trace)
    ink = np.pad(ink, [(max(0, _LEAST_SIDE - side + 1) // 2,) * 2 for side in ink.shape])
    return _score(ink), _score(ink[::-1, ::-1])


def _score(ink: np.ndarray) -> float:
    weights, maps = _weights(), ink[None]
    for layer, (_, kernel, stride) in enumerate(LAYERS):
        windows = sliding_window_view(maps, (kernel, kernel), axis=(1, 2))[:, ::stride, ::stride]
        maps = np.tensordot(weights[f"{layer}.weight"], windows, ((1, 2, 3), (0, 3, 4)))
        maps += weights[f"{layer}.bias"][:, None, None]
        np.maximum(maps, 0, out=maps)
    # The means speak for the many beats, and the maxima for the few pulses and names.
    return float(np.r_[maps.mean(axis=(1, 2)), maps.max(axis=(1, 2))] @ weights["score"])


@cache
def _weights() -> dict[str, np.ndarray]:
    return safetensors.numpy.load((files(__package__) / "weights" / WEIGHTS).read_bytes())
