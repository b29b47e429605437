"""Which pictures show one recording, and which are too alike to be told apart.

A copy is left out, so it takes strong evidence: two recordings of one patient, a minute apart, can
agree in nearly every beat. Pictures that are only alike are all kept, and share a fold.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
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
_SIGNAL_COPY = 0.9
_MOST_RIVALS = 20  # pictures of one size in a set that are compared pair by pair
_IN_PLACE = 3  # pixels of a sketch
_SIMILAR_SIZE = 0.1  # a plot that is cut to its labels varies by less


class Link(NamedTuple):
    """Two pictures that are alike at least."""

    first: int
    second: int
    is_copy: bool
    likeness: float


def find_links(sheets: Sequence[Facts]) -> list[Link]:
    links = list(_links_by_inkprint(sheets))
    links += _links_by_sketch(sheets, _recordings(len(sheets), links))
    return _without_bridges(sheets, links)


def _ends(links: Sequence[Link]) -> np.ndarray:
    return np.array([link[:2] for link in links], int).reshape(-1, 2).T


def _recordings(size: int, links: Sequence[Link]) -> np.ndarray:
    return linked_groups(size, *_ends([link for link in links if link.is_copy]))


def _without_bridges(sheets: Sequence[Facts], links: list[Link]) -> list[Link]:
    """A copy may fit two recordings that differ only in what it lost. It joins the nearer."""
    from scipy.cluster.hierarchy import DisjointSet

    recordings, originals = _recordings(len(sheets), links).tolist(), defaultdict(list)
    for row, sheet in enumerate(sheets):
        if sheet.sketch and not sheet.is_altered:
            originals[recordings[row], sheet.file[:2]].append(row)
    rivals: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for (recording, _), rows in originals.items():
        pairs = combinations(rows[:_MOST_RIVALS], 2)
        rivals[recording] += [(a, b) for a, b in pairs if _differ_in_place(sheets[a], sheets[b])]
    joined, checked = DisjointSet(range(len(sheets))), []
    for link in sorted(links, key=lambda link: -link.likeness):
        ends = {joined[link.first], joined[link.second]}
        if any({joined[a], joined[b]} == ends for a, b in rivals[recordings[link.first]]):
            link = link._replace(is_copy=False)
        if link.is_copy:
            joined.merge(link.first, link.second)
        checked.append(link)
    return checked


def _differ_in_place(first: Facts, second: Facts) -> bool:
    from .sketches.sketch import Sketch, overlay

    found = overlay(
        Sketch.unpacked(first.sketch), Sketch.unpacked(second.sketch), np.eye(2, 3), promising=0
    )
    return found.shift < _IN_PLACE and BY_SKETCH.alike <= found.likeness < BY_SKETCH.copy_in_place


def _links_by_inkprint(sheets: Sequence[Facts]) -> Iterator[Link]:
    """These survive a photo's perspective, which a sketch does not."""
    prints = [sheet.inkprint for sheet in sheets]
    pairs = inkprint.matching_pairs(prints, prints)
    are_sheets = np.array(list(map(_may_be_a_sheet, sheets)), bool)[pairs].all(axis=1)
    for first, second in pairs[are_sheets & (pairs[:, 0] < pairs[:, 1])].tolist():
        likeness = inkprint.likeness(prints[first], prints[second])
        is_copy = _are_copies(
            (sheets[first], sheets[second]), likeness, BY_INKPRINT, is_unmoved=True
        )
        yield Link(first, second, is_copy, likeness)
    # Thousands of one patient's beats can all be alike, so each gets one link and not thousands.
    groups = linked_groups(len(sheets), *pairs[~are_sheets].T)
    for row, first in enumerate(np.unique(groups, return_index=True)[1][groups].tolist()):
        if first != row:
            yield Link(first, row, False, BY_INKPRINT.alike)


def _links_by_sketch(sheets: Sequence[Facts], sets: np.ndarray) -> list[Link]:
    """Sheets with the same number in `sets` are not compared with each other."""
    sketched = np.flatnonzero([bool(sheet.sketch) for sheet in sheets])
    if len(set(sets[sketched])) < 2:
        return []
    rows = sketched.tolist()
    with threadpool_limits(1):  # the products are small, and results must not depend on the cores
        links = list(_sketch_links([sheets[row] for row in rows], sets[sketched]))
    return [one._replace(first=rows[one.first], second=rows[one.second]) for one in links]


def are_like_any(sheets: Sequence[Facts], sketches: Sequence[bytes]) -> np.ndarray:
    """Mark the sheets that are alike to one of these sketches, or to a sheet that is."""
    if not sketches:
        return np.zeros(len(sheets), bool)
    known = [Facts((0, 0), (0,), b"", b"", sketch=sketch) for sketch in sketches]
    sets = np.arange(len(sheets) + len(known)).clip(max=len(sheets))  # the known ones are one set
    linked = linked_groups(len(sheets) + 1, *sets[_ends(_links_by_sketch([*sheets, *known], sets))])
    return linked[:-1] == linked[-1]


def _sketch_links(sheets: Sequence[Facts], sets: np.ndarray) -> Iterator[Link]:
    """A sheet's nearest copies hide its others, so sets that grew look again beyond themselves."""
    from .sketches.search import Index
    from .sketches.sketch import Sketch, overlay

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
                yield Link(first, second, is_copy, found.likeness)
            if is_copy:
                joined.add(both)
        grown = np.array(sorted(joined), int).reshape(-1, 2)
        asking, sets = np.isin(sets, grown), linked_groups(len(sheets), *grown.T)[sets]


def _are_copies(
    pair: tuple[Facts, Facts], likeness: float, limits: Limits, is_unmoved: bool
) -> bool:
    """What one machine or script drew has one size and frame, whichever recording it shows."""
    if pair[0].is_signal or pair[1].is_signal:
        return likeness >= _SIGNAL_COPY
    sizes = [sheet.file[:2] for sheet in pair]
    if likeness < (limits.copy_in_place if is_unmoved and sizes[0] == sizes[1] else limits.copy):
        return False
    if is_unmoved and np.allclose(sizes[0], sizes[1], rtol=_SIMILAR_SIZE):
        return any(map(_has_rows_of_beats, pair))
    return all(map(_may_be_a_sheet, pair))


def _may_be_a_sheet(picture: Facts) -> bool:
    return bool(picture.sketch) or picture.has_grid or picture.is_signal


def _has_rows_of_beats(sheet: Facts) -> bool:
    from .sketches.sketch import Sketch

    if not sheet.pixels:  # from a side file of version 2, which has no sketches
        return sheet.has_grid
    return bool(sheet.sketch) and Sketch.unpacked(sheet.sketch).has_rows_of_beats()
