"""Which pictures show one recording, and which are too alike to be told apart.

A copy is left out, so it takes strong evidence: two recordings of one patient, a minute apart, can
agree in nearly every beat. Pictures that are only alike are all kept, and share a fold.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..linking import linked_groups
from . import inkprint
from .facts import Facts


class Limits(NamedTuple):
    """Pictures of one size, whose ink lies in the same place, must agree better to be copies."""

    alike: float
    copy: float
    copy_in_place: float


BY_SKETCH = Limits(0.88, 0.93, 0.96)
BY_INKPRINT = Limits(inkprint.MIN_LIKENESS, 0.72, 0.85)
_IN_PLACE = 3  # pixels of a sketch
_SIMILAR_SIZE = 0.1  # a plot that is cut to its labels varies by less


class Link(NamedTuple):
    """Two pictures that are alike at least."""

    first: int
    second: int
    is_copy: bool


def links_by_inkprint(sheets: Sequence[Facts]) -> Iterator[Link]:
    """These survive a photo's perspective, which a sketch does not."""
    prints = [sheet.inkprint for sheet in sheets]
    for first, second in inkprint.matching_pairs(prints, prints).tolist():
        if first < second:
            pair = sheets[first], sheets[second]
            likeness = inkprint.likeness(prints[first], prints[second])
            yield Link(first, second, _are_copies(pair, likeness, BY_INKPRINT, is_unmoved=True))


def links_by_sketch(sheets: Sequence[Facts], sets: np.ndarray) -> list[Link]:
    """Sheets with the same number in `sets` are not compared with each other."""
    sketched = np.flatnonzero([bool(sheet.sketch) for sheet in sheets])
    if len(set(sets[sketched])) < 2:
        return []
    with threadpool_limits(1):  # the products are small, and results must not depend on the cores
        links = list(_sketch_links([sheets[row] for row in sketched.tolist()], sets[sketched]))
    return [Link(int(sketched[a]), int(sketched[b]), is_copy) for a, b, is_copy in links]


def are_like_any(sheets: Sequence[Facts], sketches: Sequence[bytes]) -> np.ndarray:
    """Mark the sheets that are alike to one of these sketches, or to a sheet that is."""
    if not sketches:
        return np.zeros(len(sheets), bool)
    known = [Facts((0, 0), (0,), b"", b"", sketch=sketch) for sketch in sketches]
    sets = np.arange(len(sheets) + len(known)).clip(max=len(sheets))  # the known ones are one set
    links = np.array(links_by_sketch([*sheets, *known], sets), int).reshape(-1, 3)
    linked = linked_groups(len(sheets) + 1, *sets[links[:, :2]].T)
    return linked[:-1] == linked[-1]


def _sketch_links(sheets: Sequence[Facts], sets: np.ndarray) -> Iterator[Link]:
    """A sheet's nearest copies hide its others, so sets that grew look again beyond themselves."""
    from .sketches.likeness import overlay
    from .sketches.search import Index
    from .sketches.sketch import Sketch

    index, asking = Index([sheet.sketch for sheet in sheets]), np.ones(len(sheets), bool)
    sets = np.unique(sets, return_inverse=True)[1]
    while asking.any():
        joined: set[tuple[int, int]] = set()
        for first, second, guess in index.guesses(sets, asking):
            both = min(sets[first], sets[second]), max(sets[first], sets[second])
            if both in joined:
                continue
            pair = sheets[first], sheets[second]
            found = overlay(Sketch.unpacked(pair[0].sketch), Sketch.unpacked(pair[1].sketch), guess)
            is_copy = _are_copies(pair, found.likeness, BY_SKETCH, found.shift < _IN_PLACE)
            if found.likeness >= BY_SKETCH.alike:
                yield Link(first, second, is_copy)
            if is_copy:
                joined.add(both)
        grown = np.array(sorted(joined), int).reshape(-1, 2)
        asking, sets = np.isin(sets, grown), linked_groups(len(sheets), *grown.T)[sets]


def _are_copies(
    pair: tuple[Facts, Facts], likeness: float, limits: Limits, is_unmoved: bool
) -> bool:
    """What one machine or script drew has one size and frame, whichever recording it shows."""
    sizes = [sheet.file[:2] for sheet in pair]
    if likeness < (limits.copy_in_place if is_unmoved and sizes[0] == sizes[1] else limits.copy):
        return False
    if is_unmoved and np.allclose(sizes[0], sizes[1], rtol=_SIMILAR_SIZE):
        return any(map(_has_rows_of_beats, pair))
    return all(sheet.sketch or sheet.has_grid for sheet in pair)


def _has_rows_of_beats(sheet: Facts) -> bool:
    from .sketches.sketch import Sketch

    if not sheet.pixels:  # from a side file of version 2, which has no sketches
        return sheet.has_grid
    return bool(sheet.sketch) and Sketch.unpacked(sheet.sketch).has_rows_of_beats()
