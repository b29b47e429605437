"""Where the median beat's waves begin and end, by a small net that sees all leads together.

It treats every lead alike, so any may be missing. It runs on NumPy, so that signals never need
torch. scripts/train_boundaries.py trained it.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from ...signals.beats import MS
from .median import MIDDLE, SPAN

WEIGHTS = "boundaries_v2.safetensors"
KERNEL, LEAD_MAPS, MAPS = 5, 12, 24
DILATIONS = (1, 2, 4, 8, 16, 2)
SMALL_MV = 0.1  # larger waves are compressed, or the QRS would drown the P wave


class Boundaries(NamedTuple):
    """In samples of the median beat, with fractions. Those of P count only if it is present."""

    p_onset: float
    p_end: float
    qrs_onset: float
    qrs_end: float
    t_end: float
    p_presence: float


def find_boundaries(median: np.ndarray, neighbours: np.ndarray) -> Boundaries:
    """Mark an equalised beat. `neighbours` has the samples to the beat before and the one after."""
    weights, leads = _weights(), median[np.isfinite(median[:, 0])]
    maps = _convolved(_convolved(net_input(leads), "lead0", 1), "lead1", 2)
    maps = np.hstack([maps.mean(axis=0), maps.max(axis=0), clock(neighbours)])
    maps = np.maximum(maps @ weights["joined.weight"] + weights["joined.bias"], 0)
    for layer, dilation in enumerate(DILATIONS):
        maps += _convolved(maps, f"beat{layer}", dilation)
    scores = maps @ weights["marks.weight"]
    shares = np.exp(scores - scores.max(axis=0))
    shares /= shares.sum(axis=0)
    odds = shares[:, 0] @ maps @ weights["presence.weight"] + weights["presence.bias"]
    return Boundaries._make([*map(_peak, shares.T), float(0.5 + 0.5 * np.tanh(odds.item() / 2))])


def net_input(leads: np.ndarray) -> np.ndarray:
    """Give each sample its height and its slope, on a last axis."""
    heights = leads - np.median(leads, axis=-1, keepdims=True)
    both = np.stack([heights, 8 * np.gradient(heights, axis=-1)], axis=-1)
    return np.arcsinh(both / SMALL_MV).astype(np.float32)


def clock(neighbours: np.ndarray) -> np.ndarray:
    """Tell the net which of several beats in view is meant, and where those beside it lie."""
    time = (np.arange(SPAN) - MIDDLE) * MS / 400
    since_last, until_next = neighbours[:, None] * MS / 400 + np.array([time, -time])
    hands = [time, np.tanh(8 * time), np.tanh(1.5 * (since_last - 1)), np.tanh(3 * until_next)]
    return np.column_stack(hands).astype(np.float32)


def _convolved(maps: np.ndarray, layer: str, dilation: int) -> np.ndarray:
    weights, reach = _weights(), dilation * (KERNEL // 2)
    padded = np.zeros((*maps.shape[:-2], SPAN + 2 * reach, maps.shape[-1]), np.float32)
    padded[..., reach:-reach, :] = maps
    taps = np.concatenate(
        [padded[..., at : at + SPAN, :] for at in range(0, 2 * reach + 1, dilation)], axis=-1
    )
    return np.maximum(taps @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"], 0)


def _peak(shares: np.ndarray) -> float:
    """The mean near the median, since one between two rival places would be neither."""
    places = np.arange(SPAN)
    near = shares * (np.abs(places - np.searchsorted(shares.cumsum(), 0.5)) <= 20)
    return float(near @ places / near.sum())


@cache
def _weights() -> dict[str, np.ndarray]:
    return safetensors.numpy.load((files(__package__) / "weights" / WEIGHTS).read_bytes())
