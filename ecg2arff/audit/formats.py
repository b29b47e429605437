"""Page formats: sheets of like shape, grid position and colours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import DBSCAN

from ..images.facts import Facts

_MAX_FORMATS = 8
_MIN_SHEETS = 3
# Sheets within one step of each other, in every respect, chain into one format.
_ASPECT_STEP, _POSITION_STEP, _COLOUR_STEP = 0.05, 3, 12


@dataclass(frozen=True, eq=False)
class Format:
    """`rows` index the facts that were clustered; `example` is the most typical of them."""

    name: str
    description: str
    rows: np.ndarray
    example: int


def find_formats(facts: Sequence[Facts]) -> list[Format]:
    """Return the formats, largest first. Rare ones are gathered into a last, mixed one."""
    places = np.array(list(map(_place, facts)))
    distinct, place_of_row = np.unique(np.rint(2 * places), axis=0, return_inverse=True)
    clusters = DBSCAN(2.5, min_samples=1, metric="chebyshev").fit_predict(distinct)
    cluster_of_row = clusters[place_of_row.ravel()]
    sizes = np.bincount(cluster_of_row)
    named = [c for c in np.argsort(-sizes, kind="stable")[:_MAX_FORMATS] if sizes[c] >= _MIN_SHEETS]
    formats = []
    for letter, cluster in enumerate(named, start=ord("A")):
        rows = np.flatnonzero(cluster_of_row == cluster)
        example = rows[np.abs(places[rows] - np.median(places[rows], axis=0)).sum(axis=1).argmin()]
        formats.append(Format(chr(letter), _describe(facts[example]), rows, int(example)))
    if len(rest := np.flatnonzero(~np.isin(cluster_of_row, named))):
        formats.append(Format("Other", "mixed", rest, int(rest[0])))
    return formats


def _place(facts: Facts) -> np.ndarray:
    (width, height, *_), paper = facts.file, np.array(facts.paper)
    shape = [np.log(width / height) / _ASPECT_STEP, 3 * facts.has_grid]
    return np.r_[shape, paper[1:5] / _POSITION_STEP, paper[5:] / _COLOUR_STEP]


def _describe(facts: Facts) -> str:
    (width, height, *_), (_, left, top, right, bottom, *_) = facts.file, facts.paper
    grid = f"grid on {(right - left) * (bottom - top) / 100:.0f}%" if facts.has_grid else "no grid"
    return f"{width}x{height}, {grid}"
