"""Laying one sketch over another, and measuring how well they agree."""

from typing import NamedTuple

import cv2
import numpy as np

from .sketch import HEIGHT, SHAPE, WIDTH, Sketch

_STEPS, _SETTLED = 10, 0.05  # of the alignment; pixels
_PROMISING = 0.8
_STRIP = 12  # columns; about one beat
_MIN_COVERED = (0.3, 0.5)
_DOWN, _ACROSS = np.indices(SHAPE, np.float32)
_CORNERS = np.array([(0, WIDTH, 0, WIDTH), (0, 0, HEIGHT, HEIGHT), (1, 1, 1, 1)])


class Overlay(NamedTuple):
    """`likeness` is 1 for equal sketches. `shift` is how far the furthest corner had to move."""

    likeness: float
    shift: float


def overlay(
    first: Sketch, second: Sketch, guess: np.ndarray, promising: float = _PROMISING
) -> Overlay:
    """Compare where they agree least. `guess` roughly maps the first's pixels to the second's.

    Two recordings of one patient can agree in all but a beat or two, which a mean would hide.
    A guess whose correlation is not `promising` is dropped at once.
    """
    laid = _laid(second, guess)
    shared = _shared(first, laid)
    if _correlation(first.detail() * shared, laid.detail() * shared) < promising:
        return Overlay(0, 0)
    mapping = _aligned(first, second, guess)
    laid = _laid(second, mapping)
    shared = _shared(first, laid)
    # Shares of each sketch, since the mapping may shrink one to a corner of the other.
    stretch = abs(np.linalg.det(mapping[:, :2]))
    covered = shared.sum() / first.is_known.sum(), stretch * shared.sum() / second.is_known.sum()
    if min(covered) < _MIN_COVERED[0] or max(covered) < _MIN_COVERED[1]:
        return Overlay(0, 0)
    mine, theirs = first.detail(0.7), laid.detail(0.7)
    pairs = [(a * shared, _imitation(a, b, shared)) for a, b in ((mine, theirs), (theirs, mine))]
    likeness = _worst_strip(*max(pairs, key=lambda pair: _correlation(*pair)))
    return Overlay(likeness, _largest_move(mapping - np.eye(2, 3)))


def _warped(picture: np.ndarray, mapping: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.warpAffine(picture, mapping, (WIDTH, HEIGHT), flags=how | cv2.WARP_INVERSE_MAP)


def _laid(sketch: Sketch, mapping: np.ndarray) -> Sketch:
    return Sketch(_warped(sketch.ink, mapping, cv2.INTER_CUBIC), _warped(sketch.is_known, mapping))


def _shared(first: Sketch, second: Sketch) -> np.ndarray:
    both = first.is_known & second.is_known
    return cv2.erode(both, np.ones((5, 9), np.uint8), borderValue=(0,)) > 0


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    lengths = np.sqrt(np.vdot(first, first) * np.vdot(second, second))
    return float(np.vdot(first, second) / max(lengths, 1e-9))


def _largest_move(change: np.ndarray) -> float:
    return float(np.abs(change @ _CORNERS).max())


def _aligned(first: Sketch, second: Sketch, mapping: np.ndarray) -> np.ndarray:
    """Refine an affine mapping by Gauss and Newton's steps."""
    # Some of the baselines are kept, since they fix the tilt.
    mine, theirs = (s.detail() + 0.3 * cv2.GaussianBlur(s.ink, (0, 0), 1) for s in (first, second))
    down, across = np.gradient(mine)
    slopes = np.array([g * t for g in (across, down) for t in (_ACROSS, _DOWN, 1)]).reshape(6, -1)
    shared = _shared(first, _laid(second, mapping))
    slopes *= shared.ravel()
    inverse, mine = np.linalg.pinv((slopes @ slopes.T).astype(float)), mine * shared
    for _ in range(_STEPS):
        laid = _warped(theirs, mapping) * shared
        laid *= np.sqrt(np.vdot(mine, mine) / max(np.vdot(laid, laid), 1e-9))
        step = (inverse @ (slopes @ (mine - laid).ravel())).reshape(2, 3)
        mapping = mapping @ np.vstack([np.eye(2, 3) + step, [0, 0, 1]])
        if _largest_move(step) < _SETTLED:
            break
    return mapping


def _imitation(target: np.ndarray, other: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Return `other` with the contrast and blur that bring it nearest to `target`."""
    curvatures = (cv2.Sobel(other, -1, *orders, ksize=1) for orders in ((2, 0), (0, 2)))
    blurs = (cv2.GaussianBlur(other, (0, 0), sigma) for sigma in (1.2, 2.4))
    basis = (np.array([other, *curvatures, *blurs]) * shared).reshape(5, -1)
    weights = np.linalg.lstsq((basis @ basis.T).astype(float), basis @ target.ravel(), None)[0]
    return (weights.astype(np.float32) @ basis).reshape(SHAPE)


def _worst_strip(first: np.ndarray, second: np.ndarray) -> float:
    def by_strip(values: np.ndarray) -> np.ndarray:
        return np.convolve(values.sum(axis=0), np.ones(_STRIP), "same")

    second = second * np.sqrt(np.vdot(first, first) / max(np.vdot(second, second), 1e-9))
    energy, error = by_strip(first**2 + second**2), by_strip((first - second) ** 2)
    # The floor keeps noise in a strip without beats from counting as a difference.
    return 1 - float((error / (energy + 0.3 * energy.mean())).max()) if energy.any() else 0
