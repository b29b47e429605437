"""Bringing a sheet's columns into step, so that one which lies off does not widen the QRS."""

import numpy as np

from ...signals.beats import MS, STEP
from .boundaries import find_boundaries
from .smoothing import equalised, lowpassed

_LEAST_SHIFT = 6 / MS  # the leads of one heart differ by this much


def in_step(median: np.ndarray, groups: list[list[int]], neighbours: np.ndarray) -> np.ndarray:
    """Move each group of leads whose QRS both begins and ends early, or late, against the others.

    A QRS that is only shorter or longer in some leads stays where it is.
    """
    groups = [group for group in groups if np.isfinite(median[group]).any()]
    if len(groups) < 2:
        return median
    smooth, moved = equalised(lowpassed(median)), median.copy()
    marks = [find_boundaries(smooth[group], neighbours) for group in groups]
    ends = np.array([(one.qrs_onset, one.qrs_end) for one in marks])
    for group, off in zip(groups, ends - np.median(ends, axis=0), strict=True):
        if off.min() > _LEAST_SHIFT or off.max() < -_LEAST_SHIFT:
            places = np.arange(median.shape[1]) + round(STEP * off.mean())
            moved[group] = median[group].take(places, axis=1, mode="clip")
    return moved
