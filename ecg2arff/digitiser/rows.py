"""Following each row of traces through the net's points, across whatever it crosses."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from ..runtime.compiling import compiled
from ..signals.signal import runs
from .maps import Maps

_MOST_POINTS = 48  # in a column
_FAINT, _SURE, _CERTAIN = 0.04, 0.4, 0.75
_LEAST_COLUMNS, _FUZZ = 300, 24  # pixels; a noisy trace shows several points close together
_REACH, _MOST_SKIPPED = 420, 5  # pixels up or down from a baseline, and across
# Costs, in units of a point's negative log-probability.
_SKIP, _LOSE, _OFF_LINE, _JUMP, _BEND, _TAKEN = 3.3, 5.0, 0.25, 10.0, 0.03, 2.0
_NONE = -1


@dataclass(frozen=True, eq=False)
class TraceRows:
    """Each has a row for each row of traces, and a value for each column of pixels.

    `y` is NaN where none was found. `strays` marks the clear points near a row that none took.
    """

    y: np.ndarray
    strength: np.ndarray
    baselines: np.ndarray
    is_shared: np.ndarray
    strays: np.ndarray


def find_rows(maps: Maps) -> TraceRows | None:
    y, strength = _points(cv2.transpose(maps.points))
    parts = cv2.connectedComponents((maps.lines > 0.3).view(np.uint8))[1]
    part = parts[np.nan_to_num(y).astype(int), np.arange(len(y))[:, None]] * np.isfinite(y)
    strength *= np.where(_are_rules(part, y, strength)[part], 0.25, 1)
    if (baselines := _baselines(y, strength)) is None:
        return None
    off_line, columns = _off_line(cv2.transpose(maps.lines)), np.arange(len(y))
    pitch = np.median(np.diff(baselines, axis=0)) if len(baselines) > 1 else _REACH
    distances = np.nan_to_num(np.abs(y - baselines[..., None]), nan=np.inf)
    chosen = np.where(distances.min(axis=2) < 0.15 * pitch, distances.argmin(axis=2), _NONE)
    own_costs = -np.log(np.maximum(strength, _FAINT))
    nearest = distances.min(axis=0)
    for row in [*range(len(baselines))] * 2:
        costs = own_costs + 0.5 * (distances[row] / pitch - 0.3).clip(0, 1.5) ** 2
        is_anothers = (nearest < 0.15 * pitch) & (distances[row] > 0.5 * pitch)
        for other in np.delete(chosen, row, axis=0):
            costs[columns, other] += _TAKEN * (other != _NONE) * (1 + is_anothers[columns, other])
        costs[distances[row] > _REACH] = np.inf
        chosen[row] = _cheapest_path(y, costs, np.minimum(distances[row] / pitch, 9), off_line)
    is_found = chosen != _NONE
    for found, sure in zip(is_found, strength[columns, chosen] * is_found, strict=True):
        _trim(found, sure)
    takers = np.zeros(y.shape, int)
    for own, found in zip(chosen, is_found, strict=True):
        takers[columns, own] += found
    strays = np.zeros(chosen.shape, bool)
    taken = np.where(is_found, y[columns, chosen], np.nan)
    is_near = (np.abs(y - taken[..., None]) < _FUZZ).any(axis=0)
    # A scribble beside a clear trace takes nothing from it.
    is_missed = np.isin(part, part[takers > 0]) | ~is_found.all(axis=0)[:, None]
    x, point = np.nonzero(is_missed & ~is_near & (strength > _SURE) & (nearest < pitch))
    strays[distances[:, x, point].argmin(axis=0), x] = True
    return TraceRows(
        taken,
        strength[columns, chosen] * is_found,
        baselines,
        (takers[columns, chosen] > 1) & is_found,
        strays,
    )


def _are_rules(part: np.ndarray, y: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Tell which marks are flat and doubtful. Scanners make some of a grid's lines very dark."""
    own = part[is_on := part > 0]
    totals, points = (
        np.bincount(own, weights, part.max() + 1) for weights in (strength[is_on], None)
    )
    top, bottom = np.full(len(points), np.inf), np.zeros(len(points))
    np.minimum.at(top, own, y[is_on])
    np.maximum.at(bottom, own, y[is_on])
    return (bottom - top < 2 + 0.01 * points) & (totals < _CERTAIN * points)


def _baselines(y: np.ndarray, strength: np.ndarray) -> np.ndarray | None:
    """Most columns have one point for each row, so the rows can be counted off from the top."""
    is_sure = strength > _SURE
    counts = is_sure.sum(axis=1)
    sizes = np.bincount(counts, minlength=2)[1:]
    if sizes.sum() < _LEAST_COLUMNS:
        return None
    rows, weakest = int(sizes.argmax()) + 1, np.where(is_sure, strength, 1).min(axis=1)
    for more in np.flatnonzero(sizes >= 0.2 * sizes.sum()).tolist():  # as when a lead is blank
        rows = more + 1 if more >= rows and np.median(weakest[counts == more + 1]) > 0.6 else rows
    columns = np.flatnonzero(counts == rows)
    found = y[columns][is_sure[columns]].reshape(-1, rows).T
    smooth = (median_filter(one, 45, mode="reflect") for one in found[:, ::4])
    baselines = np.array([np.interp(np.arange(len(y)), columns[::4], one) for one in smooth])
    # A printed rule above or below the traces is dead straight, and out of step with them.
    is_straight = np.quantile(np.abs(found - baselines[:, columns]), 0.97, axis=1) < 1.5
    gaps, kept = np.diff(np.median(baselines, axis=1)), np.ones(rows, bool)
    if rows > 3:
        is_odd = np.abs(gaps / np.median(gaps) - 1) > 0.15
        kept[0], kept[-1] = ~(is_straight[[0, -1]] & is_odd[[0, -1]])
    return baselines[kept]


def _trim(is_found: np.ndarray, strength: np.ndarray) -> None:
    """Drop the scraps of a pulse or a frame that lie beyond a row's ends."""
    pieces = [
        run for run in runs(uniform_filter1d(strength, 15) > 0.2) if run.stop - run.start > 40
    ]
    if not pieces:
        is_found[:] = False
        return
    start, stop = pieces[0].start, pieces[-1].stop
    sure = start + np.flatnonzero(strength[start:stop] > 0.25)
    is_found[: sure[0] if len(sure) else stop] = False
    is_found[sure[-1] + 1 if len(sure) else stop :] = False


@compiled
def _points(heat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the middle and the height of each hill in each column. `heat` is (x, y)."""
    y = np.full((len(heat), _MOST_POINTS), np.nan, np.float32)
    strength, most = np.zeros_like(y), 1
    for x in range(len(heat)):
        column, found, at = heat[x], 0, 0
        while at < len(column) and found < _MOST_POINTS:
            if column[at] < _FAINT:
                at += 1
                continue
            start, top, valley = at, at, at
            while at < len(column) and column[at] >= 0.5 * _FAINT:
                if column[valley] < 0.7 * min(column[top], column[at]):
                    at = valley
                    break
                if column[at] > column[top]:
                    top = valley = at
                elif column[at] < column[valley]:
                    valley = at
                at += 1
            weight, moment = 1e-9, 0.0
            for near in range(start, at):
                own = max(column[near] - 0.1 * column[top], 0)
                weight, moment = weight + own, moment + own * near
            y[x, found], strength[x, found] = moment / weight, column[top]
            found += 1
        most = max(most, found)
    return y[:, :most].copy(), strength[:, :most].copy()


@compiled
def _off_line(lines: np.ndarray) -> np.ndarray:
    """Running totals, down each column, of the pixels with no trace in it or just left of it."""
    totals = np.empty_like(lines)
    for x in range(len(lines)):
        total = np.float32(0)
        for y in range(lines.shape[1]):
            total += max(
                np.float32(1) - 2 * max(lines[x, y], lines[max(x - 1, 0), y]), np.float32(0)
            )
            totals[x, y] = total
    return totals


@compiled
def _cheapest_path(
    y: np.ndarray, costs: np.ndarray, remoteness: np.ndarray, off_line: np.ndarray
) -> np.ndarray:
    """Choose a point in each column, or none. The last state of a column is being lost."""
    width, lost = y.shape
    totals, slopes = np.full((width, lost + 1), np.inf), np.zeros((width, lost + 1))
    came = np.zeros((width, lost + 1, 2), np.int32)
    totals[0, lost] = 0
    for x in range(1, width):
        best = int(np.argmin(totals[x - 1, :lost]))
        if totals[x - 1, lost] < totals[x - 1, best] + _LOSE:
            best = lost
        totals[x, lost] = totals[x - 1, best] + _SKIP + (0 if best == lost else _LOSE)
        came[x, lost] = x - 1, best
        for point in range(lost):
            if not np.isfinite(costs[x, point]):
                continue
            least = totals[x - 1, lost] + _LOSE + 30 * remoteness[x, point]
            came[x, point] = x - 1, lost
            for before in range(x - 1, max(x - 2 - _MOST_SKIPPED, -1), -1):
                for last in range(lost):
                    total = totals[before, last] + _SKIP * (x - before - 1)
                    if total >= least:
                        continue
                    slope = (y[x, point] - y[before, last]) / (x - before)
                    middle = (x + before + 1) // 2
                    off = abs(
                        off_line[middle, int(y[x, point])] - off_line[middle, int(y[before, last])]
                    )
                    total += min(_OFF_LINE * off, _JUMP + 0.08 * off) + _BEND * min(
                        abs(slope - slopes[before, last]), 80
                    )
                    if total < least:
                        least, slopes[x, point] = total, slope
                        came[x, point] = before, last
            totals[x, point] = least + costs[x, point]
    path, x, point = np.full(width, _NONE), width - 1, int(np.argmin(totals[width - 1]))
    while x > 0:
        path[x] = _NONE if point == lost else point
        x, point = came[x, point]
    return path
