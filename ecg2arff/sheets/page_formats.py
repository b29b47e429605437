"""Page formats: sheets of like shape, grid position and colours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .facts import Facts

_MAX_FORMATS = 8
_MIN_SHEETS = 3
# Sheets within two steps of each other, in every respect, chain into one format.
_ASPECT_STEP, _POSITION_STEP, _COLOUR_STEP, _REACH = 0.025, 1.5, 6, 2.5
_APART = 6  # steps between sheets that differ in kind
_OF_THE_PAGE, _OF_THE_PAPER = 7, 9  # a place's coordinates
_SIGNAL_STEP = 0.02  # in the logarithms of rate, resolution and length


@dataclass(frozen=True, eq=False)
class Format:
    """`rows` index the facts that were clustered; `example` is the most typical of them."""

    name: str
    description: str
    rows: np.ndarray
    example: int


@dataclass(frozen=True, eq=False)
class RevealingFormats:
    """The formats that gave a label away in training: their `places`, and the `rows` in them."""

    places: np.ndarray
    rows: np.ndarray

    @classmethod
    def none(cls) -> "RevealingFormats":
        return cls(np.empty((0, 0)), np.empty(0, np.int64))

    def include(self, facts: Facts | None, nearest_rows: np.ndarray) -> bool:
        """Judge by the page, or else by the company, since a photo changes shape and colours."""
        if np.isin(nearest_rows, self.rows).mean() > 0.5:
            return True
        if facts is None or not len(self.places):
            return False
        return bool((np.nanmax(np.abs(self.places - places([facts])), axis=1) <= _REACH).any())

    def fits(self) -> bool:
        """Tell whether arrays from a file have the right shapes."""
        return self.rows.ndim == 1 and self.places.shape[1:] in (
            (0,),
            (_OF_THE_PAGE + _OF_THE_PAPER,),
        )


def find_formats(facts: Sequence[Facts]) -> list[Format]:
    """Return the formats, largest first. Rare ones are gathered into a last, mixed one."""
    where = places(facts)
    cluster_of_row = clusters(where)
    sizes = np.bincount(cluster_of_row)
    named = [c for c in np.argsort(-sizes, kind="stable")[:_MAX_FORMATS] if sizes[c] >= _MIN_SHEETS]
    formats = []
    for letter, cluster in enumerate(named, start=ord("A")):
        rows = np.flatnonzero(cluster_of_row == cluster)
        example = int(rows[most_typical(where[rows])])
        formats.append(Format(chr(letter), describe(facts[example]), rows, example))
    if len(rest := np.flatnonzero(~np.isin(cluster_of_row, named))):
        formats.append(Format("Other", "mixed", rest, int(rest[0])))
    return formats


def places(facts: Sequence[Facts], paper_only: bool = False) -> np.ndarray:
    """Return each sheet's coordinates, in steps. What is left out of account is NaN."""
    where = np.rint([_place(one) for one in facts])
    if paper_only:
        where[:, :_OF_THE_PAGE] = np.nan
    return where


def clusters(where: np.ndarray) -> np.ndarray:
    from sklearn.cluster import DBSCAN

    distinct, place_of_row = np.unique(np.nan_to_num(where), axis=0, return_inverse=True)
    found = DBSCAN(_REACH, min_samples=1, metric="chebyshev").fit_predict(distinct)
    return found[place_of_row.ravel()]


def most_typical(where: np.ndarray) -> int:
    known = np.nan_to_num(where)
    return int(np.abs(known - np.median(known, axis=0)).sum(axis=1).argmin())


def _place(facts: Facts) -> np.ndarray:
    if facts.is_signal:  # apart from every sheet, and from signals that are stored otherwise
        kind, *sizes, stored, _ = facts.signal
        own = [-_APART * kind, _APART * stored, *(np.log1p(sizes) / _SIGNAL_STEP)]
        return np.r_[np.zeros(_OF_THE_PAGE), own, np.zeros(_OF_THE_PAPER - len(own))]
    (width, height, *_), paper = facts.file, np.array(facts.paper)
    page = [np.log(width / height) / _ASPECT_STEP, _APART * facts.quarter_turns]
    kind = _APART * np.array([facts.has_grid, facts.is_negative, bool(facts.inkprint)])
    colours = paper[5:] / _COLOUR_STEP
    return np.r_[page, paper[1:5] / _POSITION_STEP, colours[-1], kind, colours[:-1]]


def common_kinds(facts: Sequence[Facts], least: int) -> list[list[float]]:
    """Return the places, with the rows of traces, of the formats that have `least` sheets."""
    if not facts:
        return []
    where = _with_layouts(facts)
    cluster_of_row = clusters(where)
    return np.unique(where[np.bincount(cluster_of_row)[cluster_of_row] >= least], axis=0).tolist()


def is_of_kinds(facts: Facts, kinds: Sequence[Sequence[float]]) -> bool:
    return bool(kinds) and bool(
        (np.abs(kinds - _with_layouts([facts])).max(axis=1) <= _REACH).any()
    )


def _with_layouts(facts: Sequence[Facts]) -> np.ndarray:
    return np.column_stack([places(facts), [_APART * one.trace_rows for one in facts]])


def describe(facts: Facts) -> str:
    if facts.is_signal:
        return str(facts.signal)
    (width, height, *_), (_, left, top, right, bottom, *_) = facts.file, facts.paper
    grid = f"grid on {(right - left) * (bottom - top) / 100:.0f}%" if facts.has_grid else "no grid"
    return f"{width}x{height}, {grid}"
