"""Finding the ruled part of a sheet, and its tilt and perspective, from the lines that repeat."""

from functools import cache, reduce

import cv2
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from .area import Area, from_shares

_PITCHES = range(9, 70)  # pixels between like lines
_ALONG = 4  # pixels averaged into one along a line
_BENDING = 0.15  # how far the pitch may stray on paper that is not flat
_MIN_LIKENESS = 0.35
_MIN_CONTRAST = 0.0015
_MIN_AREA = 0.05
_MIN_SQUARES = 5


def find_grid(marks: np.ndarray) -> Area | None:
    """Return the largest area that is ruled both ways, given a picture's faint marks."""
    homography, size = _on_canvas(straightening(marks), *marks.shape)
    is_level = np.allclose(homography, np.eye(3), atol=1e-12)
    level = marks if is_level else cv2.warpPerspective(marks, homography, size)
    (upright, pitch_x), (lying, pitch_y) = _ruling(level), _ruling(cv2.transpose(level))
    across, down = _repeats(upright, pitch_x), _repeats(lying, pitch_y).T
    patch = _largest_patch(across, down)
    if patch.sum() * _ALONG**2 < _MIN_AREA * marks.size:
        return None
    # Lines of text repeat downwards too, so only upright lines can vouch for a row.
    columns, rows = _extent((patch * down).sum(axis=0)), _extent((patch * across).sum(axis=1))
    if (
        min((columns.stop - columns.start) / pitch_x, (rows.stop - rows.start) / pitch_y)
        < _MIN_SQUARES
    ):
        return None
    top, bottom = _edges(level[:, columns], rows, pitch_y)
    left, right = _edges(level[rows].T, columns, pitch_x)

    corner, extent = np.array([left, top]), np.array([right - left, bottom - top])
    from_square = from_shares(*extent[::-1])
    from_square[:2, 2] += corner
    # Grown to take in the box's corners, which the search rounds off.
    borders, _ = cv2.findContours(patch, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = _grown(_ALONG * cv2.convexHull(np.vstack(borders)), 3 * max(pitch_x, pitch_y))
    return Area(
        np.linalg.inv(homography @ from_shares(*marks.shape)) @ from_square,
        float(extent[0] / extent[1]),
        ((outline - corner) / extent).clip(0, 1),
        is_grid=True,
    )


def _on_canvas(
    homography: np.ndarray, height: int, width: int
) -> tuple[np.ndarray, tuple[int, int]]:
    """Shift the straightened picture into view. Return the homography, and the size needed."""
    frame = np.array([[(0, 0), (width, 0), (width, height), (0, height)]], float)
    corners = cv2.perspectiveTransform(frame, homography)[0]
    corners = corners.clip((-width / 2, -height / 2), (1.5 * width, 1.5 * height))
    low, high = corners.min(axis=0).round(), corners.max(axis=0).round()
    shift = np.array([[1, 0, -low[0]], [0, 1, -low[1]], [0, 0, 1]])
    return shift @ homography, (int(high[0] - low[0]), int(high[1] - low[1]))


def _across_lines(marks: np.ndarray) -> np.ndarray:
    """Keep what changes within a few pixels along each row."""
    return cv2.GaussianBlur(marks, (5, 1), 0.9) - cv2.blur(marks, (13, 1))


def _ruling(marks: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the upright lines, in fewer rows, and the distance at which they repeat best."""
    height, width = marks.shape
    rows = cv2.resize(marks, (width, height // _ALONG), interpolation=cv2.INTER_AREA)
    lines = _across_lines(cv2.blur(rows, (1, 5)))
    padded = scipy.fft.next_fast_len(width + _PITCHES.stop)
    power = (np.abs(scipy.fft.rfft(lines[::2], padded)) ** 2).sum(axis=0)
    likeness = scipy.fft.irfft(power, padded)[_PITCHES.start : _PITCHES.stop]
    # Multiples of the pitch repeat as well, and the nearest gives the sharpest outline.
    is_peak = likeness >= np.maximum(np.roll(likeness, 1), np.roll(likeness, -1))
    return lines, _PITCHES[int((is_peak & (likeness >= 0.75 * likeness.max())).argmax())]


def _repeats(lines: np.ndarray, pitch: int) -> np.ndarray:
    """Mark, on a picture _ALONG times smaller, where lines have a like neighbour."""

    def local_mean(values: np.ndarray) -> np.ndarray:
        small = cv2.resize(
            values, (len(values.T) // _ALONG, len(values)), interpolation=cv2.INTER_AREA
        )
        return cv2.blur(small, (max(9, 2 * pitch // _ALONG) | 1, 5))

    def shared_at(lag: int) -> np.ndarray:
        products, first = np.zeros_like(lines), lag - lag // 2
        overlap = max(0, lines.shape[1] - lag)
        np.multiply(lines[:, :overlap], lines[:, lag:], out=products[:, first : first + overlap])
        return local_mean(products)

    slack = round(_BENDING * pitch)
    shared = reduce(np.maximum, map(shared_at, range(pitch - slack, pitch + slack + 1)))
    power = local_mean(lines**2)
    is_periodic = (shared > _MIN_LIKENESS * power) & (shared > _MIN_CONTRAST**2)
    # JPEG's blocks repeat too, but far more faintly than the grid beside them.
    return is_periodic & (
        shared > 0.05 * np.median(shared[is_periodic] if is_periodic.any() else 0)
    )


def _largest_patch(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Return the mask of the largest area that repeats both ways, bridging traces and creases."""
    border = 16
    both = np.pad((across & down).astype(np.uint8), border)
    # Beside thick traces, a faint grid often shows one way only.
    density = cv2.blur(both + 0.3 * np.pad(across ^ down, border).astype(np.float32), (7, 7))
    joined = cv2.morphologyEx(
        (density > 0.5).view(np.uint8), cv2.MORPH_CLOSE, np.ones((21, 21), np.uint8)
    )
    patches, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = cv2.fillPoly(np.zeros_like(both), sorted(patches, key=cv2.contourArea)[-1:], (1,))
    is_solid = (both * largest).sum() > 0.4 * largest.sum()
    return largest[border:-border, border:-border] * is_solid


def _extent(widths: np.ndarray) -> slice:
    """Return the pixels from the first to the last line of a patch that is no mere spur."""
    wide = np.flatnonzero(widths > 0.35 * widths.max())
    return slice(_ALONG * wide[0], _ALONG * (wide[-1] + 1))


def _edges(marks: np.ndarray, rough: slice, pitch: int) -> tuple[int, int]:
    """Move the rough first and last rows to where the upright lines begin and end."""
    reach = min(max(24, pitch), (rough.stop - rough.start) // 4)
    first = len(marks) - _end(marks[::-1], len(marks) - rough.start, reach)
    return first, _end(marks, rough.stop, reach)


def _end(marks: np.ndarray, rough: int, reach: int) -> int:
    start = rough - reach
    lines = _across_lines(np.ascontiguousarray(marks[start - 2 * reach : rough + 2 * reach]))
    inner, outer = lines[: 2 * reach], lines[2 * reach :]
    # Measured on other rows than the pattern's own, or their noise would count as ruling.
    pattern = inner[:reach].mean(axis=0) + inner[reach:].mean(axis=0)
    full = 2 * inner[:reach].mean(axis=0) @ inner[reach:].mean(axis=0)
    presence = outer @ pattern / max(full, 0.2 * pattern @ pattern, 1e-12)
    return start + 1 + int(np.cumsum(presence.clip(-0.2, 1) - 0.35).argmax())


def _grown(polygon: np.ndarray, margin: float) -> np.ndarray:
    steps = margin * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    points = (polygon.reshape(-1, 1, 2) + steps).reshape(-1, 2).astype(np.float32)
    return cv2.convexHull(points).reshape(-1, 2).astype(float)


_TILE = 128
_MAX_TILT = 30
_ANGLES = np.radians(np.arange(-_MAX_TILT, _MAX_TILT + 0.1, 0.5))
_FREQUENCIES = np.arange(8, 44, dtype=np.float32)  # cycles a tile
_REACH = 46  # those, with room to interpolate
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
    # Only the frequencies that are looked at. The left half of a spectrum mirrors the right.
    half = scipy.fft.fft(scipy.fft.rfft(tiles)[..., : _REACH + 1], axis=1)
    half = np.abs(half[:, np.arange(-_REACH, _REACH + 1)])
    spectra = np.concatenate([half[:, ::-1, :0:-1], half], axis=2)
    return np.array([(x, y) for y in ys for x in xs]), spectra


@cache
def _window() -> np.ndarray:
    return cv2.createHanningWindow((_TILE, _TILE), cv2.CV_32F)


def _directions(spectra: np.ndarray, turn: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the angle near `turn` of each tile's lines, and how far it stands out."""
    normals = (_ANGLES + turn + np.pi / 2).astype(np.float32)[:, None]
    x, y = (_REACH + _FREQUENCIES * wave(normals) for wave in (np.cos, np.sin))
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
