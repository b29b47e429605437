"""Millimetres from pixels, by the grid.

A tenth of a percent in the time scale moves the last beat by a third of its QRS. So the grid's
phase is followed over the whole sheet, which also undoes any tilt, perspective and curl.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter

SQUARE_MM = 5
_BAND, _WINDOW, _PADDED = 48, 384, 4096  # pixels
_HARMONICS = np.arange(1, SQUARE_MM + 1)
_LEAST_PROMINENCE, _LEAST_COHERENCE, _LEAST_DARKNESS = 0.8, 0.55, 0.25
_POWERS = [(along, across) for along in range(5) for across in range(4) if along + across <= 4]

_IS_LINEAR, _WORTH_BENDING = np.sum(_POWERS, axis=1) <= 1, 0.015


@dataclass(frozen=True, eq=False)
class Axis:
    """Millimetres along one side of the canvas: even steps, and a polynomial for the rest."""

    pixels_per_mm: float
    size: tuple[int, int] = (1, 1)
    bends: np.ndarray | None = None

    @property
    def is_from_grid(self) -> bool:
        return self.bends is not None

    def mm(self, along: np.ndarray, across: np.ndarray) -> np.ndarray:
        even = along / self.pixels_per_mm
        return even if self.bends is None else even + _terms(along, across, self.size) @ self.bends


def ruled_axes(
    darkness: np.ndarray, lines: np.ndarray, expected: float
) -> tuple[Axis | None, Axis | None]:
    """Return the axes across and down, where a grid shows with about `expected` pixels a mm."""
    marks = _without_traces(darkness, lines)
    across = _axis(marks, expected, 0.1)
    down = _axis(cv2.transpose(marks), across.pixels_per_mm if across else expected, 0.07)
    # What repeats only across, and at another scale than the traces', may be a fast heart.
    return (
        across if down or (across and abs(across.pixels_per_mm / expected - 1) < 0.02) else None
    ), down


def _without_traces(darkness: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Paint the traces over in the paper's own mean shade.

    Any other shade would leave their outline, and the beats of a fast, steady heart repeat as
    evenly as a grid's lines do.
    """
    marks = cv2.min(darkness, float(np.quantile(darkness[::7, ::7], 0.97)))
    is_trace = cv2.dilate((lines > 0.2).view(np.uint8), np.ones((5, 5), np.uint8))
    paper = marks[::7, ::7][is_trace[::7, ::7] == 0]
    np.putmask(marks, is_trace, round(paper.mean()) if paper.size else 0)
    return marks


def _terms(along: np.ndarray, across: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    first, second = (
        np.polynomial.polynomial.polyvander((2 * at / side - 1).clip(-1.02, 1.02), 4)
        for at, side in zip(np.broadcast_arrays(along, across), size, strict=True)
    )
    return np.stack([first[..., a] * second[..., b] for a, b in _POWERS], axis=-1)


def _axis(marks: np.ndarray, expected: float, leeway: float) -> Axis | None:
    height, width = marks.shape
    if width < _WINDOW or height < 2 * _BAND:
        return None
    bands = marks[: height // _BAND * _BAND].reshape(-1, _BAND, width).sum(
        axis=1, dtype=np.uint16
    ) / np.float32(_BAND)
    bands = bands.clip(max=np.quantile(bands[::2], 0.98))  # a separator is no darker than a line
    bands -= cv2.blur(bands, (81, 1))
    tried = (
        _followed(bands, (width, height), *one)
        for one in _pitches(bands, SQUARE_MM * expected, leeway)
    )
    return next(filter(None, tried), None)


def _followed(
    bands: np.ndarray, size: tuple[int, int], pitch: float, prominence: np.ndarray
) -> Axis | None:
    width, height = size
    if prominence.max() < _LEAST_PROMINENCE:
        return None
    # The coarsest clear ruling cannot be miscounted, and the clearest places the lines best.
    first = _HARMONICS[(prominence > 0.6 * prominence.max()).argmax()]
    last = _HARMONICS[prominence.argmax()]
    half = round(pitch)
    if len(starts := np.arange(0, width - 2 * half, half)) < 3:
        return None
    terms = _terms(
        starts + half, (np.arange(len(bands))[:, None] + 0.5) * _BAND - 0.5, (width, height)
    )
    windows = (
        sliding_window_view(bands, 2 * half + 1, axis=1)[:, starts]
        * np.hanning(2 * half + 1)
        / half
    )
    bends = None
    for harmonic in dict.fromkeys((first, last)):
        turn = -2j * np.pi * harmonic / pitch
        waves = windows @ np.exp(turn * np.arange(2 * half + 1)) * np.exp(turn * starts)
        per_mm = 2 * np.pi * harmonic / SQUARE_MM
        is_dark = np.quantile(np.abs(waves), 0.7) > _LEAST_DARKNESS
        waves /= np.maximum(np.abs(waves), np.quantile(np.abs(waves), 0.5) + 1e-6)
        fits = []
        for is_used in (_IS_LINEAR, True):
            own = terms * per_mm * is_used
            fits.append(
                _refined(waves, own, _from_slopes(waves, own) if bends is None else bends * is_used)
            )
        # A curve that explains little more than a flat sheet would only add its own errors.
        fitted, coherence = fits[1] if fits[1][1] > fits[0][1] + _WORTH_BENDING else fits[0]
        if coherence > _LEAST_COHERENCE and is_dark:
            bends = fitted
    return None if bends is None else Axis(pitch / SQUARE_MM, (width, height), bends)


def _pitches(bands: np.ndarray, expected: float, leeway: float) -> list[tuple[float, np.ndarray]]:
    """Return likely pixels of a large square, with the log of how far each harmonic stands out."""
    windows = sliding_window_view(bands[::2], _WINDOW, axis=1)[:, :: _WINDOW * 2 // 3] * np.hanning(
        _WINDOW
    ).astype(np.float32)
    power = (np.abs(scipy.fft.rfft(windows, _PADDED)) ** 2).mean(axis=(0, 1))[: _PADDED // 4] + 1e-3
    floor = np.interp(
        np.arange(len(power)), np.arange(0, len(power), 4), median_filter(power[::4], 31)
    )
    offsets = np.linspace(-1, 1, 2001)
    pitches = expected * np.exp(offsets)
    prominence, between = (
        np.interp(
            _PADDED * multiples / pitches[:, None],
            np.arange(len(power)),
            np.log(power / floor),
            right=0,
        )
        for multiples in (_HARMONICS, _HARMONICS - 0.5)
    )
    # Half the true pitch has its harmonics too, but more between them. Far off the expected
    # pitch, as when half a sheet is shown, only a full set of them counts.
    evidence = (
        prominence.clip(0, 3).sum(axis=1)
        + 0.05 * prominence.sum(axis=1)
        - between.clip(0, 3).sum(axis=1)
    )
    surprise = 0.5 * (offsets / leeway) ** 2
    best = dict.fromkeys((evidence - cost).argmax() for cost in (surprise.clip(max=4), surprise))
    return [(float(pitches[at]), prominence[at]) for at in best]


def _solved(terms: np.ndarray, phases: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = terms.T * weights
    return np.linalg.solve(weighted @ terms + 1e-3 * np.eye(terms.shape[1]), weighted @ phases)


def _from_slopes(waves: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Fit the steps between neighbours, which need no counting of whole turns."""
    steps = np.r_[
        (waves[:, 1:] * waves[:, :-1].conj()).ravel(), (waves[1:] * waves[:-1].conj()).ravel()
    ]
    changes = np.vstack([np.diff(terms, axis=axis).reshape(-1, terms.shape[2]) for axis in (1, 0)])
    return _refined(steps, changes, np.zeros(terms.shape[2]), is_free=False)[0]


def _refined(
    waves: np.ndarray, terms: np.ndarray, bends: np.ndarray, is_free: bool = True
) -> tuple[np.ndarray, float]:
    """Return a better fit, and how well it explains the phases, whose origin may be free."""
    waves, terms = waves.ravel(), terms.reshape(waves.size, -1)
    for _ in range(6):
        left = waves * np.exp(-1j * (terms @ bends))
        phases = np.angle(left * left.sum().conj() if is_free else left)
        bends = bends + _solved(terms, phases, np.abs(waves) ** 2 / (1 + (phases / 0.5) ** 2))
    return bends, float(abs((left * np.abs(left)).sum()) / ((np.abs(left) ** 2).sum() + 1e-9))
