"""Noticing a sheet that may not be at 25 mm/s, from the shape of its beats and from its pulses.

Read as 25 mm/s, a sheet at 50 makes every wave twice as long. No single interval tells that from a
sick heart, since a fast narrow beat then looks like a bundle branch block. So a small net weighs
the whole median beat against the rate. scripts/train_speed.py trained it, on PTB-XL's signals.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
import safetensors.numpy
from scipy.ndimage import gaussian_filter1d

from ..signals.beats import BEFORE, MS, Beats
from ..signals.layout import MM_PER_SECOND
from ..signals.stated import SPEEDS
from .traces import Pulse

OTHER_SPEEDS = {
    12.5: "its beats are so narrow that it may be at 12.5 mm/s; give --speed 12.5 or --speed 25",
    50: "its beats are so wide that it may be at 50 mm/s; give --speed 50 or --speed 25",
}
WEIGHTS = "speed_v1.safetensors"
# Where the median beat is sampled, from the middle of its QRS.
_TIMES_MS = np.r_[-392:-130:24, -128:128:12, 128:600:24]
_SMOOTHING_MS = 8  # hides how a machine filtered, and how thick its pen was
_SMALL_LEAD_MV = 0.3  # a lead below this counts for less, since it is mostly noise
_RR_MS = (250, 2000)  # a slower heart says no more about the paper

# Log-odds against 25 mm/s above which a sheet is refused. 12.5 mm/s is rare, so it takes more.
_SUSPECT = {50: 3.0, 12.5: 7.5}
# Beats that come sooner are not judged. At 50 mm/s they would be over 250 a minute, and at 12.5
# they look just like a true tachycardia.
_LEAST_RR_MS = {50: 480, 12.5: 350}
# What pulses up to each width, in mm with the pen, add to the log-odds of 50 mm/s. They last 200 ms
# on most machines, and 100 ms on some.
_PULSE_ODDS = {3.8: -8.0, 8.5: -1.5, np.inf: 6.0}


def suspected_speed(beats: Beats, median: np.ndarray, pulses: Sequence[Pulse]) -> float | None:
    """Return the other speed that a sheet which was read as 25 mm/s may have, if there is one."""
    odds = log_odds(net_input(beats, median))
    if pulses:
        width = np.median([pulse.width_mm for pulse in pulses])
        odds[50] += next(added for widest, added in _PULSE_ODDS.items() if width < widest)
    speed = max(_SUSPECT, key=odds.__getitem__)
    return speed if odds[speed] > _SUSPECT[speed] and _rr_ms(beats) > _LEAST_RR_MS[speed] else None


def net_input(beats: Beats, median: np.ndarray) -> np.ndarray:
    """Return how large and how steep the median beat is over time, and lastly the log of RR."""
    leads = gaussian_filter1d(np.nan_to_num(median), _SMOOTHING_MS / MS)
    leads /= np.ptp(leads, axis=1, keepdims=True) + _SMALL_LEAD_MV
    curves = np.linalg.norm([leads, np.gradient(leads, axis=1)], axis=1)
    curves /= curves.max(axis=1, keepdims=True) + 1e-9
    sampled = np.sqrt(curves[:, BEFORE + _TIMES_MS // MS])
    return np.r_[sampled.ravel(), np.log(_rr_ms(beats) / 1000)]


def _rr_ms(beats: Beats) -> float:
    intervals = beats.intervals_ms
    return float(np.clip(np.median(intervals) if len(intervals) else np.inf, *_RR_MS))


def log_odds(inputs: np.ndarray) -> dict[float, float]:
    """Return those of each speed against 25 mm/s, if all were equally common."""
    weights = _weights()
    hidden = np.maximum(inputs @ weights["0.weight"] + weights["0.bias"], 0)
    scores = hidden @ weights["1.weight"] + weights["1.bias"]
    return dict(zip(SPEEDS, (scores - scores[SPEEDS.index(MM_PER_SECOND)]).tolist(), strict=True))


@cache
def _weights() -> dict[str, np.ndarray]:
    return safetensors.numpy.load((files(__package__) / "weights" / WEIGHTS).read_bytes())
