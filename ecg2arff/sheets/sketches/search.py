"""Finding the few pairs of sketches that are worth overlaying, without trying every pair.

A frame is the box between two beats and two neighbouring baselines. Cropping and scaling move a
frame but do not change what it holds, so copies have frames with nearly equal content. Each sketch
files a few frames, mirrored every way, and looks up many.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
import scipy.fft

from .sketch import WIDTH, Sketch, peaks

_FILED, _LOOKED_UP, _GUESSES = 6, 40, 4  # frames a sketch; then the best hits among them
_MOST_BEATS = 20
_SPANS, _FILED_SPANS = (0.18, 0.42), (0.23, 0.34)  # of the width; filed ones survive any crop
_MIRRORINGS = [(0, 1, 2, 3), (1, 0, 2, 3), (0, 1, 3, 2), (1, 0, 3, 2)]
_ACROSS, _DOWN = np.linspace(-0.2, 1.2, 48), np.linspace(-0.45, 1.45, 16)  # samples of a frame
_WAVES_ACROSS, _WAVES_DOWN = (
    scipy.fft.dct(np.eye(len(samples), dtype=np.float32), axis=0, norm="ortho")[kept]
    for samples, kept in ((_ACROSS, slice(2, 34)), (_DOWN, slice(0, 8)))
)
_AXES, _AXES_SAMPLE = 64, 300
_CELL_COPIES = 3  # cells in which a frame is filed
_BLOCK = 4_096


class Guess(NamedTuple):
    """`mapping` takes the pixels of sketch `first` to those of sketch `second`."""

    first: int
    second: int
    mapping: np.ndarray


class _Frames(NamedTuple):
    """`boxes` are (left, right, top, bottom). `codes` have length 1."""

    owners: np.ndarray
    boxes: np.ndarray
    codes: np.ndarray


class Index:
    """Frames are filed in cells round typical ones, and compared only within a cell."""

    def __init__(self, packed: Sequence[bytes]) -> None:
        sample = packed[:: len(packed) // _AXES_SAMPLE + 1]
        contents = np.concatenate([_framed(one)[0][1] for one in sample])
        self._mean, self._axes = _whitening(contents)
        filed: list[_Frames] = []
        looked_up: list[_Frames] = []
        for owner, one in enumerate(packed):
            for frames, (boxes, held) in zip((filed, looked_up), _framed(one), strict=True):
                frames.append(_Frames(np.full(len(boxes), owner), boxes, self._encoded(held)))
        self._filed, self._looked_up = (
            _Frames(*map(np.concatenate, zip(*frames, strict=True)))
            for frames in (filed, looked_up)
        )
        centres = _typical(self._filed.codes)
        self._cells_of_filed = _nearest(self._filed.codes, centres, _CELL_COPIES)
        self._cell_of_looked_up = _nearest(self._looked_up.codes, centres, 1)[:, 0]

    def _encoded(self, contents: np.ndarray) -> np.ndarray:
        return _unit((contents - self._mean) @ self._axes)

    def guesses(self, sets: np.ndarray, asking: np.ndarray) -> Iterator[Guess]:
        """Yield, for each sketch marked in `asking`, its best hits outside its own set."""
        mine, theirs = self._looked_up, self._filed
        asked = np.flatnonzero(asking[mine.owners])
        hits, closeness = np.zeros(len(mine.owners), int), np.full(len(mine.owners), -np.inf)
        filed_in = _by_value(self._cells_of_filed.ravel())
        for cell, members in _by_value(self._cell_of_looked_up[asked]).items():
            filed = filed_in.get(cell, np.empty(0, int)) // self._cells_of_filed.shape[1]
            for start in range(0, len(members) if len(filed) else 0, _BLOCK):
                frames = asked[members[start : start + _BLOCK]]
                cosines = mine.codes[frames] @ theirs.codes[filed].T
                cosines[sets[mine.owners[frames], None] == sets[theirs.owners[filed]]] = -np.inf
                hits[frames], closeness[frames] = filed[cosines.argmax(axis=1)], cosines.max(axis=1)
        answered = np.flatnonzero(np.isfinite(closeness))
        for owner, members in _by_value(mine.owners[answered]).items():
            frames = answered[members]
            for frame in frames[np.argsort(-closeness[frames])[:_GUESSES]]:
                mapping = _mapping(mine.boxes[frame], theirs.boxes[hits[frame]])
                yield Guess(owner, int(theirs.owners[hits[frame]]), mapping)


def _framed(packed: bytes) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the boxes and contents of the frames to file, and of those to look up."""
    sketch = Sketch.unpacked(packed)
    detail = sketch.detail() * cv2.erode(sketch.is_known, np.ones((3, 7), np.uint8))
    boxes, strength = _boxes(detail, sketch.baselines())
    span, middle = (boxes[:, 1] - boxes[:, 0]) / WIDTH, boxes[:, :2].mean(axis=1) / WIDTH
    is_safe = (span > _FILED_SPANS[0]) & (span < _FILED_SPANS[1])
    worth = strength * np.where(is_safe, 1, 0.3) * (1 - np.abs(middle - 0.5))
    filed = boxes[np.argsort(-worth)[:_FILED]][:, _MIRRORINGS].reshape(-1, 4)
    looked_up = boxes[np.argsort(-strength)[:_LOOKED_UP]]
    return [(some, _contents(detail, some)) for some in (filed, looked_up)]


def _boxes(detail: np.ndarray, baselines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every frame, and the height of the lesser of its two beats."""
    found = [np.empty((0, 5))]
    for top, bottom in pairwise(baselines):
        reach = 0.4 * (bottom - top)
        by_column = detail[max(0, round(top - reach)) : round(bottom + reach) + 1].sum(axis=0)
        beats, heights = peaks(by_column.clip(min=0), 4, 0.15 * by_column.max())
        tallest = np.argsort(-heights)[:_MOST_BEATS]
        beats, heights = beats[tallest], heights[tallest]
        spans = (beats - beats[:, None]) / WIDTH
        left, right = np.nonzero((spans > _SPANS[0]) & (spans < _SPANS[1]))
        sides = beats[left], beats[right], top, bottom, np.minimum(heights[left], heights[right])
        found.append(np.column_stack(np.broadcast_arrays(*sides)))
    frames = np.concatenate(found)
    return frames[:, :4], frames[:, 4]


def _contents(detail: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    if not len(boxes):
        return np.empty((0, len(_WAVES_DOWN) * len(_WAVES_ACROSS)), np.float32)
    left, right, top, bottom = boxes.T[:, :, None, None]
    places = np.broadcast_arrays(
        left + _ACROSS * (right - left), top + _DOWN[:, None] * (bottom - top)
    )
    x, y = (one.reshape(-1, len(_ACROSS)).astype(np.float32) for one in places)
    patches = cv2.remap(detail, x, y, cv2.INTER_LINEAR).reshape(places[0].shape)
    return _unit((_WAVES_DOWN @ patches @ _WAVES_ACROSS.T).reshape(len(boxes), -1))


def _mapping(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    scales = (target[1::2] - target[::2]) / (source[1::2] - source[::2])
    return np.column_stack([np.diag(scales), target[::2] - scales * source[::2]])


def _whitening(contents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a mean and axes that play down what all these sheets have in common."""
    mean = contents.sum(axis=0) / max(len(contents), 1)
    variances, axes = np.linalg.eigh((contents - mean).T @ (contents - mean))
    scales = np.maximum(variances[-_AXES:], 1e-3 * variances[-1] + 1e-9) ** 0.25
    return mean, axes[:, -_AXES:] / scales


def _typical(codes: np.ndarray) -> np.ndarray:
    """Return cell centres: evenly spaced codes, after two rounds of k-means."""
    spacing = max(1, round(len(codes) ** 0.5))
    centres, sample = codes[::spacing], codes[:: max(1, spacing // 40)]
    for _ in range(2):
        sums = centres.copy()
        np.add.at(sums, _nearest(sample, centres, 1)[:, 0], sample)
        centres = _unit(sums)
    return centres


def _nearest(codes: np.ndarray, centres: np.ndarray, wanted: int) -> np.ndarray:
    nearest = np.zeros((len(codes), wanted), int)
    for start in range(0, len(codes) if len(centres) else 0, _BLOCK):
        cosines = codes[start : start + _BLOCK] @ centres.T
        for column in nearest[start : start + _BLOCK].T:
            column[:] = cosines.argmax(axis=1)
            cosines[np.arange(len(column)), column] = -np.inf
    return nearest


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def _by_value(values: np.ndarray) -> dict[int, np.ndarray]:
    """Return the indices at which each value stands."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))
