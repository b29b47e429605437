"""Cutting rows into columns, and sampling each piece in time."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from ..signals.signal import RATE, SAMPLES, SECONDS
from .traces import BORDER_STEP, USUAL_MM, Row, Traces

# In mm. What is trimmed at a border may be the next lead's.
_TRIM, _EXACT_TRIM, _EDGE, _BRIDGED = 0.25, 0.04, 1.5, 3


@dataclass(frozen=True, eq=False)
class Piece:
    """A lead or a strip: millimetres up at each sample, and how much each is in doubt.

    Both are NaN where it is not printed. It lies from `left` to `right` on `row`, in millimetres
    across.
    """

    row: int
    left: float
    right: float
    samples: slice
    up: np.ndarray
    doubt: np.ndarray


def likely_edges(traces: Traces, columns: int) -> list[np.ndarray]:
    """Return where each column begins and the last ends: as the net sees it, and else evenly."""
    even = traces.length / columns
    if columns == 1:
        return [np.array([0, traces.length])]
    starts = np.arange(-4 - np.clip(USUAL_MM - traces.length, 0, 25), 4.01, BORDER_STEP)[:, None]
    widths = even + np.arange(-4, 6.01, BORDER_STEP / 2) if columns > 2 else np.array([even])
    edges = starts[..., None] + widths[:, None] * np.arange(columns + 1)
    seen = np.interp(
        edges[..., 1:-1] / BORDER_STEP, np.arange(len(traces.borders)), traces.borders
    ).sum(axis=2)
    unevenness = np.abs(edges[..., 0]).clip(max=1.5) + np.abs(edges[..., -1] - traces.length).clip(
        max=1.5
    )
    score = (
        seen
        - 0.25 * unevenness
        - 0.03 * (np.abs(edges[..., 0]) + np.abs(edges[..., -1] - traces.length))
    )
    best = edges[np.unravel_index(score.argmax(), score.shape)]
    evenly = even * np.arange(columns + 1)
    return (
        [best] if traces.is_exact or np.abs(best - evenly)[1:-1].max() < _TRIM else [best, evenly]
    )


def cut(
    traces: Traces, rows: int, edges: np.ndarray, speed: float
) -> tuple[list[Piece], list[Piece]]:
    """Return the leads, down each column in turn, and the strips."""
    columns = len(edges) - 1
    if _is_whole_but_short(traces, edges):
        speed *= traces.length / USUAL_MM
    width, usual = edges[1] - edges[0], speed * SECONDS / columns
    start = edges[0] if columns > 2 and abs(width - usual) < 0.15 and not traces.is_exact else 0
    # Some printers leave room between columns that holds no time.
    is_spaced = width > usual + 0.5 and _gap(traces.rows[:rows], edges[1]) > 0.6 * (width - usual)
    leads = []
    for column in range(columns):
        left = edges[column] if column else start
        right = edges[column + 1] if column < columns - 1 else traces.length
        origin = (
            _resumption(traces.rows[:rows], left) - column * usual
            if is_spaced and column
            else start
        )
        trim = _EXACT_TRIM if traces.is_exact else _TRIM
        trims = (trim if column else 0, trim if column < columns - 1 else 0)
        leads += [_piece(traces, row, left, right, origin, speed, trims) for row in range(rows)]
    strips = [
        _piece(traces, row, start, traces.length, start, speed, (0, 0))
        for row in range(rows, len(traces.rows))
    ]
    return leads, strips


def _is_whole_but_short(traces: Traces, edges: np.ndarray) -> bool:
    """Equal columns show that nothing is cut off. Then the grid was drawn a little too large."""
    if len(edges) < 3 or not 0.985 < traces.length / USUAL_MM < 0.995:
        return False
    near = np.linspace(0, traces.length, len(edges))[1:-1, None] + np.linspace(-0.4, 0.4, 9)
    return bool(traces.borders[np.rint(near / BORDER_STEP).astype(int)].max(axis=1).mean() > 0.5)


def _gap(rows: list[Row], place: float) -> float:
    near = (row.across[np.abs(row.across - place) < 12] for row in rows)
    return float(np.median([np.diff(one).max(initial=0) for one in near]))


def _resumption(rows: list[Row], place: float) -> float:
    return float(
        np.median([row.across[row.across >= place].min(initial=place + 9) for row in rows])
    )


def _piece(
    traces: Traces,
    index: int,
    left: float,
    right: float,
    origin: float,
    speed: float,
    trims: tuple[float, float],
) -> Piece:
    row = traces.rows[index]
    first, last = (
        int(np.clip(round((end - origin) / speed * RATE), 0, SAMPLES)) for end in (left, right)
    )
    up, doubt = np.full((2, SAMPLES), np.nan, np.float32)
    is_own = (row.across >= left + trims[0] - 1e-3) & (row.across <= right - trims[1])
    if is_own.sum() > 10:
        x, across, heights = row.x[is_own], row.across[is_own], row.up[is_own]
        places = origin + np.arange(first, last) * speed / RATE
        after = np.searchsorted(across, places).clip(1, len(across) - 1)
        gaps, inside = across[after] - across[after - 1], places.clip(across[0], across[-1])
        values = np.interp(places, across, heights)
        if not traces.is_exact:
            even = np.interp(np.arange(x[0], x[-1] + 1), x, heights)
            even -= np.pad(np.diff(even, 2), 1) / 24  # which a column's mean has lost
            values = map_coordinates(even, [np.interp(places, across, x - x[0])], mode="nearest")
        is_printed = ((gaps < _BRIDGED) | traces.is_exact) & (np.abs(places - inside) < _EDGE)
        is_guessed = ((gaps * traces.pixels_per_mm > 2.5) & (not traces.is_exact)) | (
            places != inside
        )
        up[first:last] = np.where(is_printed, values - np.median(values), np.nan)
        doubt[first:last] = np.where(
            is_printed & ~is_guessed, np.interp(places, across, row.doubt[is_own]), 1
        )
    return Piece(index, left, right, slice(first, last), up, doubt)
