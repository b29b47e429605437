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
_OF_THE_PAGE = 7  # a place begins with these; the rest is of the paper alone


@dataclass(frozen=True, eq=False)
class Format:
    """`rows` index the facts that were clustered; `example` is the most typical of them."""

    name: str
    description: str
    rows: np.ndarray
    example: int


@dataclass(frozen=True, eq=False)
class TelltaleFormats:
    """The formats that gave a label away in training: their `places`, and the `rows` in them."""

    places: np.ndarray
    rows: np.ndarray

    @classmethod
    def none(cls) -> "TelltaleFormats":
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
        return self.rows.ndim == 1 and self.places.shape[1:] in ((0,), (_OF_THE_PAGE + 9,))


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
    (width, height, *_), paper = facts.file, np.array(facts.paper)
    page = [np.log(width / height) / _ASPECT_STEP, _APART * facts.quarter_turns]
    kind = _APART * np.array([facts.has_grid, facts.is_negative, bool(facts.inkprint)])
    colours = paper[5:] / _COLOUR_STEP
    return np.r_[page, paper[1:5] / _POSITION_STEP, colours[-1], kind, colours[:-1]]


def describe(facts: Facts) -> str:
    (width, height, *_), (_, left, top, right, bottom, *_) = facts.file, facts.paper
    grid = f"grid on {(right - left) * (bottom - top) / 100:.0f}%" if facts.has_grid else "no grid"
    return f"{width}x{height}, {grid}"
