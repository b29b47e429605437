"""OpenCV's INTER_AREA for bytes, exactly but faster: whole rows are mixed before pixels."""

from functools import lru_cache

import numpy as np
from numba import uint64

from ...runtime.compiling import compiled

_SLIVER = 1e-3  # of a pixel, which OpenCV ignores
_NEARLY_HALF = np.float32(0.4997)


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
    covered = np.diff(covered)
    return firsts, (covered * (covered > _SLIVER) * new / old).astype(np.float32)


@compiled
def _mixed(
    rows: np.ndarray,
    tops: np.ndarray,
    down: np.ndarray,
    lefts: np.ndarray,
    across: np.ndarray,
    channels: int,
) -> np.ndarray:
    def in_opencvs_order(y: int, x: int, channel: int) -> np.floating:
        total = np.float32(0)
        for row in range(down.shape[1]):
            own = np.float32(0)
            for tap in range(across.shape[1]):
                own += across[x, tap] * np.float32(
                    rows[tops[y] + row, (lefts[x] + tap) * channels + channel]
                )
            total += down[y, row] * own
        return total

    result = np.empty((len(tops), len(lefts) * channels), np.uint8)
    line, sums = np.empty(rows.shape[1], np.float32), np.empty(result.shape[1], np.float32)
    for y in range(len(tops)):
        line[:] = 0
        for tap in range(down.shape[1]):
            row, share = rows[tops[y] + tap], down[y, tap]
            for x in range(len(line)):
                line[x] += share * row[x]
        for x in range(len(lefts)):
            at, place = uint64(lefts[x] * channels), uint64(x * channels)
            first = second = third = np.float32(0)
            for tap in range(across.shape[1]):
                first += across[x, tap] * line[at]
                if channels > 1:
                    second += across[x, tap] * line[at + uint64(1)]
                    third += across[x, tap] * line[at + uint64(2)]
                at += uint64(channels)
            sums[place] = first
            if channels > 1:
                sums[place + uint64(1)], sums[place + uint64(2)] = second, third
        mixed, ties = result[y], 0
        for x in range(len(sums)):
            mixed[x] = np.int32(np.rint(sums[x]))
            ties += abs(sums[x] - np.rint(sums[x])) > _NEARLY_HALF
        # The order of the sums decides a tie, and one grey level can move a sheet's thresholds.
        for x in range(len(sums) if ties else 0):
            if abs(sums[x] - np.float32(mixed[x])) > _NEARLY_HALF:
                mixed[x] = np.int32(np.rint(in_opencvs_order(y, x // channels, x % channels)))
    return result
