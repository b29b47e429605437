"""Sketches: a sheet's ink, small and blurred, level and upright; and how well two agree.

Levelling undoes any turn and shear, so that two sketches of one recording differ only in scale,
position and mirroring. It needs no grid, and a thumbnail will do. It shows no ordinary print.
"""

import itertools
import zlib
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np
import scipy.fft

from ..facts import SKETCH_SHAPE, unpacked
from ..trace.shading import resized

HEIGHT, WIDTH = SHAPE = SKETCH_SHAPE
_DARKEST, _OUTSIDE = 15, 16  # stored values
_WORKING_SIZE, _SPECTRUM_SIZE = 384, 512
_PAPER_PATCH = np.ones((15, 15), np.uint8)
_ANGLES = np.radians(np.arange(0, 180, 0.25))
_MAX_SHEAR = np.radians(45)
_MIN_INK = 0.02
_MARGIN = np.array([0.01, 0.03])
_MIN_BEAT = 0.02  # of the fullest column
_MIN_BASELINE = 0.05  # a line of text has less ink
_INTERIOR = slice(20, 180)  # without a plot's axis


@dataclass(frozen=True, eq=False)
class Sketch:
    """`ink` runs from 0 to 1. `is_known` is 0 where the picture shows nothing of the sheet."""

    ink: np.ndarray
    is_known: np.ndarray

    def packed(self) -> bytes:
        steps = np.where(self.is_known, np.rint(_DARKEST * np.sqrt(self.ink)), _OUTSIDE)
        return zlib.compress(steps.astype(np.uint8).tobytes())

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        steps = unpacked(packed, SHAPE)
        is_known = steps <= _DARKEST
        return cls((steps * is_known / np.float32(_DARKEST)) ** 2, is_known.view(np.uint8))

    def detail(self, blur: float = 1) -> np.ndarray:
        """Return the ink less its baselines, which all sheets of one layout share."""
        smooth = cv2.GaussianBlur(self.ink, (0, 0), blur)
        return smooth - cv2.GaussianBlur(smooth, (25, 1), 4)

    def baselines(self, least_ink: float = 0) -> np.ndarray:
        """Return the heights at which ink runs across the sheet."""
        smooth = cv2.GaussianBlur(self.ink, (0, 0), 1, sigmaY=1.6)
        by_row = np.median(smooth, axis=1) + 0.2 * smooth.mean(axis=1)
        places, ink = peaks(by_row, distance=6, prominence=0.15 * np.quantile(by_row, 0.95))
        return places[ink > least_ink]

    def has_rows_of_beats(self) -> bool:
        """Tell whether three neighbouring rows beat together, in every quarter of the width.

        A plot of one beat does not, even with axes and a grid. The patient's next can equal it.
        """
        lines = np.quantile(self.ink, 0.4, axis=1), np.quantile(self.ink, 0.3, axis=0)
        curved = (self.ink - 1.3 * np.maximum.outer(*lines)).clip(min=0).astype(np.float32)
        detail = Sketch(curved, self.is_known).detail()[:, _INTERIOR]
        least = _MIN_BEAT * detail.clip(min=0).sum(axis=0).max()

        def beat_together(top: float, bottom: float) -> bool:
            reach = (bottom - top) / 2
            bands = (detail[max(0, round(y - reach)) : round(y + reach)] for y in (top, bottom))
            together = np.minimum(*(band.sum(axis=0) for band in bands))
            return bool(together.reshape(4, -1).max(axis=1).min() > least)

        pairs = itertools.starmap(beat_together, itertools.pairwise(self.baselines(_MIN_BASELINE)))
        return any(map(all, itertools.pairwise(pairs)))


def peaks(values: np.ndarray, distance: int, prominence: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of peaks, to a fraction of a step, and their heights."""
    from scipy.signal import find_peaks

    padded = np.concatenate([[0], values, [0]])
    found, _ = find_peaks(padded, distance=distance, prominence=max(prominence, 1e-6))
    before, top, after = padded[found - 1], padded[found], padded[found + 1]
    offsets = (before - after) / np.minimum(2 * (before - 2 * top + after), -1e-9)
    return found - 1 + offsets.clip(-0.5, 0.5), top


def sketch_of(grey: np.ndarray) -> tuple[Sketch, float] | None:
    """Return the sketch and the angle of its rows, unless the picture has fewer than two."""
    if min(grey.shape) < max(32, max(grey.shape) / 8):
        return None
    ink, is_paper = _ink(resized(grey, _WORKING_SIZE / max(grey.shape)))
    if ink.max() < _MIN_INK:
        return None
    angles = _directions(ink * cv2.blur(is_paper, (17, 17), borderType=cv2.BORDER_CONSTANT) ** 4)
    to_level = np.linalg.inv([np.cos(angles), np.sin(angles)])
    y, x = np.nonzero(ink > 0.4 * np.quantile(ink[ink > 0], 0.98))
    low, high = np.quantile(to_level @ [x, y], [0.002, 0.998], axis=1)
    low, high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
    # Twice the size first, since a warp alone would skip thin strokes.
    size = 2 * np.array([WIDTH, HEIGHT])
    framing = (size / np.maximum(high - low, 1))[:, None] * np.column_stack([to_level, -low])
    level, paper = (cv2.warpAffine(one, framing, size) for one in (ink, is_paper))
    level, paper = (
        cv2.resize(one, SHAPE[::-1], interpolation=cv2.INTER_AREA)
        for one in (_without_grid(level, paper), paper)
    )
    level = (level / max(np.quantile(level, 0.995), 1e-6)).clip(max=1)
    # Beyond the ink may lie a white fill, where the original has more ink.
    is_known = (paper > 0.99) * cv2.dilate(_hull(level > 0.23), np.ones((5, 3), np.uint8))
    sketch = Sketch(level * is_known, is_known)
    return (sketch, float(angles[0])) if len(sketch.baselines(_MIN_BASELINE)) > 1 else None


def _ink(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of the paper's light that is missing, and where there is paper."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.8)
    paper = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, _PAPER_PATCH)
    # The black that fills the corners of a turned copy: solid, or a wedge's tip near what is solid.
    is_light = smooth >= 0.3 * paper.max()
    solid = cv2.erode((~is_light).view(np.uint8), np.ones((5, 5), np.uint8), borderValue=(0,))
    is_clear = is_light | (cv2.dilate(solid, np.ones((61, 61), np.uint8)) == 0)
    is_paper = cv2.erode(_hull(is_light) * is_clear, np.ones((7, 7), np.uint8), borderValue=(0,))
    is_paper = is_paper.astype(np.float32)
    return is_paper * (paper - smooth) / np.maximum(paper, 32), is_paper


def _without_grid(level: np.ndarray, paper: np.ndarray) -> np.ndarray:
    """Take off what runs the whole way, but no more than the upright lines: baselines must stay."""

    def usual(values: np.ndarray, is_known: np.ndarray) -> np.ndarray:
        ranks = (0.2 * is_known.sum(axis=1)).astype(int)
        in_order = np.sort(np.where(is_known, values, np.inf), axis=1)
        return np.nan_to_num(in_order[np.arange(len(ranks)), ranks], posinf=0)

    is_known = paper > 0.99
    columns = usual(level.T, is_known.T)
    level = level - np.minimum(columns, np.quantile(columns, 0.9))
    rows = usual(level, is_known)
    darkest = np.quantile(columns, 0.9) - np.quantile(columns, 0.3)
    level -= np.minimum(rows, darkest + np.quantile(rows, 0.3))[:, None]
    return (level - np.quantile(level[::2, ::2], 0.6)).clip(min=0) * is_known


def _hull(mask: np.ndarray) -> np.ndarray:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = np.zeros(mask.shape, np.uint8)
    return cv2.fillConvexPoly(hull, cv2.convexHull(np.vstack(outlines)), (1,)) if outlines else hull


def _directions(ink: np.ndarray) -> np.ndarray:
    """Return the angles of the rows and of the steep strokes.

    Lines that run one way put the spectrum's energy on the ray across them.
    """
    power = np.abs(scipy.fft.rfft2(ink - ink.mean(), (_SPECTRUM_SIZE,) * 2)) ** 2
    cycles, angles = np.arange(5, 80, dtype=np.float32), _ANGLES.astype(np.float32)[:, None]
    x, y = cycles * np.sin(angles), _SPECTRUM_SIZE // 2 - cycles * np.cos(angles)
    rays = cv2.remap(scipy.fft.fftshift(power, axes=0), x, y, cv2.INTER_LINEAR)
    # Baselines are few and far apart. Beats are many, and show at finer scales.
    along = _ANGLES[rays[:, cycles < 26].sum(axis=1).argmax()]
    is_steep = np.abs(np.sin(_ANGLES - along)) > np.cos(_MAX_SHEAR)
    return np.array([along, _ANGLES[((rays @ cycles) * is_steep).argmax()]])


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
