"""Inkprints: what two pictures of one recording share, and two recordings from one machine do not.

A print is the signs of the ink's cosine transform, at the scale of beats. It is taken twice: framed
by the grid, and framed by the ink itself, which survives a crop into the grid.
"""

from collections.abc import Sequence

import numpy as np

PRINT_BYTES = 512
MIN_LIKENESS = 0.66  # the correlation of the signs

_DOWN, _ACROSS = slice(0, 32), slice(16, 80)
_MIN_INK = 0.001
_ALIKE_SHEETS, _TURNED_GAIN = 5, 0.08
_BLOCK_PAIRS = 10_000_000
# Every fourth byte rules out nearly all pairs, at a quarter of the cost.
_SAMPLE, _SAMPLE_SLACK = 4, 0.15


def inkprint(trace: np.ndarray) -> bytes:
    """Return the print of ink on white, or nothing if there is hardly any."""
    import cv2

    ink = 255 - trace
    if ink.mean() < 255 * _MIN_INK:
        return b""
    left, right = _quantiles(ink.sum(axis=0), 0.002)
    first, last = _quantiles(ink.sum(axis=1), 0.1)  # the outermost baselines
    top, height = first - (last - first) / 5, 1.4 * (last - first)
    framing = np.array([[(right - left) / 1024, 0, left], [0, height / 512, top]])
    reframed = cv2.warpAffine(
        ink, framing, (1024, 512), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    small = (cv2.resize(one, (256, 128), interpolation=cv2.INTER_AREA) for one in (ink, reframed))
    signs = [cv2.dct(one.astype(np.float32))[_DOWN, _ACROSS] > 0 for one in small]
    return np.packbits(signs).tobytes()


def _quantiles(amounts: np.ndarray, tail: float) -> np.ndarray:
    running = amounts.cumsum()
    return np.searchsorted(running / running[-1], [tail, 1 - tail])


def likeness(first: bytes, second: bytes) -> float:
    """Return 1 for equal prints, and about 0 for unrelated ones."""
    mine, theirs = (_framings([one]) for one in (first, second))
    return float((1 - 2 * np.unpackbits(mine ^ theirs, axis=2).mean(axis=2)).max())


def matching_pairs(these: Sequence[bytes], those: Sequence[bytes]) -> np.ndarray:
    """Return the (this, that) indices of every two prints of one recording."""
    mine, theirs = (np.flatnonzero([bool(one) for one in prints]) for prints in (these, those))
    found = [np.empty((0, 2), int)]
    if not len(mine) or not len(theirs):
        return found[0]
    step = max(1, _BLOCK_PAIRS // len(theirs))
    for a, b in zip(_framings(these), _framings(those), strict=True):
        sample = _signs(b[:, ::_SAMPLE])
        least = (MIN_LIKENESS - _SAMPLE_SLACK) * sample.shape[1]
        for start in range(0, len(a), step):
            block = a[start : start + step]
            close = np.flatnonzero((_signs(block[:, ::_SAMPLE]) @ sample.T > least).any(axis=0))
            rows, columns = _matches(block, b, close)
            found.append(np.column_stack([mine[start + rows], theirs[columns]]))
    return np.unique(np.concatenate(found), axis=0)


def _matches(
    these: np.ndarray, those: np.ndarray, close: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    signs = _signs(these)
    rows, columns = np.nonzero(signs @ _signs(those[close]).T >= MIN_LIKENESS * signs.shape[1])
    return rows, close[columns]


def are_turned(prints: Sequence[bytes], known: Sequence[bytes]) -> np.ndarray:
    """Mark the prints that would be far more like the known ones if turned over or mirrored.

    Dataset of one machine share their lead names and baselines. Mirroring flips every other sign.
    """
    is_turned = np.zeros(len(prints), bool)
    if not any(prints) or not known:
        return is_turned
    shape = (_DOWN.stop - _DOWN.start, _ACROSS.stop - _ACROSS.start)
    down, across = ((-1) ** index.ravel().astype(np.float32) for index in np.indices(shape))
    best = np.zeros((4, sum(map(bool, prints))))
    for mine, theirs in zip(_framings(prints), _framings(known), strict=True):
        signs, others = _signs(mine), _signs(theirs)
        for way, flips in enumerate((1, down, across, down * across)):
            alike = np.sort((signs * flips) @ others.T / others.shape[1])[:, -_ALIKE_SHEETS:]
            best[way] = np.maximum(best[way], alike.mean(axis=1))
    is_turned[[bool(one) for one in prints]] = best[1:].max(axis=0) > best[0] + _TURNED_GAIN
    return is_turned


def _framings(prints: Sequence[bytes]) -> np.ndarray:
    """Return the prints that are not empty, as (framing, print, byte)."""
    packed = np.frombuffer(b"".join(prints), np.uint8)
    return packed.reshape(-1, 2, PRINT_BYTES // 2).swapaxes(0, 1)


def _signs(packed: np.ndarray) -> np.ndarray:
    return np.unpackbits(packed, axis=1).astype(np.float32) * 2 - 1
