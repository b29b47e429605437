"""Undoing a photo's tilt and perspective, from the directions of the ruled lines."""

from functools import cache

import cv2
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

_TILE = 128
_MAX_TILT = 30
_ANGLES = np.radians(np.arange(-_MAX_TILT, _MAX_TILT + 0.1, 0.5))
_FREQUENCIES = np.arange(8, 44, dtype=np.float32)  # cycles a tile
_MIN_CLARITY = 1.5
_AGREEMENT = np.radians(1.2)
_MIN_TILES = 4
_TRIES = 200
# A scan this close to square is left as it is, since the estimate is no better.
_NEGLIGIBLE = np.radians(0.3)


def straightening(marks: np.ndarray) -> np.ndarray:
    """Return the homography that makes the ruling level and upright, and keeps the centre."""
    if min(marks.shape) < _TILE:
        return np.eye(3)
    height, width = marks.shape
    half = max(height, width) / 2
    centring = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, half]]) / half
    corners, spectra = _tile_spectra(marks)
    points = np.column_stack([corners + _TILE / 2, np.ones(len(corners))]) @ centring.T
    (across, level_clarity), (down, upright_clarity) = (
        _directions(spectra, turn) for turn in (0, np.pi / 2)
    )
    is_ruled = np.minimum(level_clarity, upright_clarity) > _MIN_CLARITY
    if is_ruled.sum() < _MIN_TILES:
        return np.eye(3)
    points, across, down = points[is_ruled], across[is_ruled], down[is_ruled]
    axes = [_vanishing_point(points, angles, axis) for axis, angles in enumerate((across, down))]
    to_photo = np.column_stack([*axes, [0, 0, 1]])
    if np.abs(to_photo[2, :2]).sum() > 0.7:  # the horizon would be in or near the picture
        return np.eye(3)
    return np.linalg.inv(centring) @ np.linalg.inv(to_photo) @ centring


def _tile_spectra(marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each tile's (x, y) corner, and its amplitudes with frequency zero in the middle."""
    ys, xs = (
        np.linspace(0, side - _TILE, max(2, side // _TILE + 1)).astype(int) for side in marks.shape
    )
    tiles = sliding_window_view(marks, (_TILE, _TILE))[np.ix_(ys, xs)].reshape(-1, _TILE, _TILE)
    tiles = (tiles - tiles.mean(axis=(1, 2), keepdims=True)) * _window()
    spectra = np.abs(scipy.fft.fftshift(scipy.fft.fft2(tiles), axes=(1, 2)))
    return np.array([(x, y) for y in ys for x in xs]), spectra


@cache
def _window() -> np.ndarray:
    return cv2.createHanningWindow((_TILE, _TILE), cv2.CV_32F)


def _directions(spectra: np.ndarray, turn: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the angle near `turn` of each tile's lines, and how far it stands out."""
    normals = (_ANGLES + turn + np.pi / 2).astype(np.float32)[:, None]
    x, y = (_TILE // 2 + _FREQUENCIES * wave(normals) for wave in (np.cos, np.sin))
    rays = np.array([cv2.remap(spectrum, x, y, cv2.INTER_CUBIC) for spectrum in spectra])
    strength = np.sqrt((rays**2 * _FREQUENCIES).sum(axis=2))
    # The middle of the peak, which is finer than its highest step.
    peak = (strength - 0.8 * strength.max(axis=1, keepdims=True)).clip(min=0)
    peak *= np.abs(_ANGLES - _ANGLES[strength.argmax(axis=1), None]) < np.radians(4)
    angles = peak @ _ANGLES / np.maximum(peak.sum(axis=1), 1e-9)
    return angles + turn, strength.max(axis=1) / (np.median(strength, axis=1) + 1e-3)


def _vanishing_point(points: np.ndarray, angles: np.ndarray, axis: int) -> np.ndarray:
    """Return where most of the lines through `points` meet, as a direction of length 1."""
    lines = np.cross(points, np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))
    pairs = np.random.default_rng(0).integers(len(lines), size=(2, _TRIES))
    guesses = np.cross(lines[pairs[0]], lines[pairs[1]])
    guesses = np.vstack([np.eye(3)[axis], guesses[np.abs(guesses[:, axis]) > 1e-9]])
    misses = np.abs(lines @ (guesses / guesses[:, [axis]]).T)
    agreeing = lines[misses[:, np.minimum(misses, _AGREEMENT).sum(axis=0).argmin()] < _AGREEMENT]
    free = [1 - axis, 2]
    meeting = np.eye(3)[axis]
    # The ridge keeps a narrow strip, which shows little perspective, from inventing some.
    normal = agreeing[:, free].T @ agreeing[:, free] + np.diag([1e-6, 0.02])
    meeting[free] = np.linalg.solve(normal, -agreeing[:, free].T @ agreeing[:, axis])
    if np.abs(agreeing[:, free] @ meeting[free]).max(initial=0) < _NEGLIGIBLE:
        return np.eye(3)[axis]
    return meeting / np.hypot(*meeting[:2])
