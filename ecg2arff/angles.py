"""Angles in degrees, which wrap round: 170 and -175 are neighbours."""

from collections.abc import Sequence

import numpy as np

Places = Sequence[int] | np.ndarray
"""The indices of the columns that hold angles."""


def wrapped(degrees: np.ndarray) -> np.ndarray:
    """Bring them between -180 and 180."""
    return (degrees + 180) % 360 - 180


def mean_angle(degrees: np.ndarray) -> np.ndarray:
    """Return the mean direction of each column, whatever gaps it has."""
    return np.degrees(np.angle(np.nansum(np.exp(1j * np.radians(degrees)), axis=0)))


def as_directions(X: np.ndarray, angles: Places) -> np.ndarray:
    """Put each angle's cosine in its place, and add the sines as further columns."""
    if not len(angles):
        return X
    radians = np.radians(X[:, angles])
    both = np.hstack([X, np.sin(radians)])
    both[:, angles] = np.cos(radians)
    return both
