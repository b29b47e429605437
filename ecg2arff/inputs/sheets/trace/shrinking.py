"""OpenCV's INTER_AREA for bytes, several times as fast: it mixes whole rows before single pixels."""

import numpy as np
from numba import njit, uint64


def shrunk(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Give each new pixel the mean of the area that it covers."""
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
    rows.flags.writeable = False  # as Pillow's are, or Numba would compile for both kinds
    channels = rows.shape[1] // pixels.shape[1]
    firsts, shares = _taps(pixels.shape[1], width)
    firsts = (channels * firsts[:, None] + np.arange(channels, dtype=np.uint32)).ravel()
    across = firsts, np.ascontiguousarray(shares.repeat(channels, axis=0).T)
    mixed = _mixed(rows, *_taps(len(pixels), height), *across, channels)
    return mixed.reshape(height, width, *pixels.shape[2:])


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
    result = np.empty((len(tops), len(lefts)), np.uint8)
    line, sums = np.empty(rows.shape[1], np.float32), np.empty(len(lefts), np.float32)
    for y in range(len(tops)):
        line[:], sums[:] = 0, 0
        for tap in range(down.shape[1]):
            row, share = rows[tops[y] + tap], down[y, tap]
            for x in range(len(line)):
                line[x] += share * row[x]
        for tap in range(len(across)):
            shift, shares = uint64(tap * channels), across[tap]
            for x in range(len(lefts)):
                sums[x] += shares[x] * line[lefts[x] + shift]
        for x in range(len(lefts)):
            result[y, x] = np.uint8(np.int32(np.rint(sums[x])))
    return result
