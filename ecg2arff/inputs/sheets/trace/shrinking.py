"""OpenCV's INTER_AREA for bytes, but faster, by mixing whole rows before single pixels."""

from functools import lru_cache

import numpy as np
from numba import njit, uint64


def shrunk(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Give each new pixel, grey or of three colours, the mean of the area that it covers."""
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
    rows.flags.writeable = False  # as Pillow's are, or Numba would compile for both kinds
    channels = rows.shape[1] // pixels.shape[1]
    mixed = _mixed(rows, *_taps(len(pixels), height), *_taps(pixels.shape[1], width), channels)
    return mixed.reshape(height, width, *pixels.shape[2:])


@lru_cache(maxsize=64)
def _taps(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each new pixel's first old one, and the shares of that and of those after it."""
    edges = np.arange(new + 1) * old / new
    taps = int((np.ceil(edges[1:]) - np.floor(edges[:-1])).max())
    firsts = np.minimum(edges[:-1].astype(np.uint32), old - taps)
    covered = (firsts[:, None] + np.arange(taps + 1)).clip(edges[:-1, None], edges[1:, None])
    return firsts, (np.diff(covered) * new / old).astype(np.float32)


@njit(cache=True, nogil=True)
def _mixed(
    rows: np.ndarray,
    tops: np.ndarray,
    down: np.ndarray,
    lefts: np.ndarray,
    across: np.ndarray,
    channels: int,
) -> np.ndarray:
    result = np.empty((len(tops), len(lefts) * channels), np.uint8)
    line = np.empty(rows.shape[1], np.float32)
    for y in range(len(tops)):
        line[:] = 0
        for tap in range(down.shape[1]):
            row, share = rows[tops[y] + tap], down[y, tap]
            for x in range(len(line)):
                line[x] += share * row[x]
        mixed = result[y]
        for x in range(len(lefts)):
            at, first = uint64(lefts[x] * channels), np.float32(0.5)  # a half, so as to round
            second = third = first
            for tap in range(across.shape[1]):
                first += across[x, tap] * line[at]
                if channels > 1:
                    second += across[x, tap] * line[at + uint64(1)]
                    third += across[x, tap] * line[at + uint64(2)]
                at += uint64(channels)
            place = uint64(x * channels)
            mixed[place] = np.int32(first)
            if channels > 1:
                mixed[place + uint64(1)], mixed[place + uint64(2)] = (
                    np.int32(second),
                    np.int32(third),
                )
    return result
