"""Rows that show one recording: marking them, and keeping one of each."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..files import fingerprint
from ..linking import join_groups, linked_groups, sharing_groups
from ..runtime.cache import ArrayCache
from ..sheets.copies import find_links
from ..sheets.facts import Facts
from ..signals.signal import RATE
from ..version import __version__
from .bare_table import BareTable
from .origins import Origin, Origins

logger = logging.getLogger(__name__)

_ROBOFLOW = re.compile(r"([^/]+_[a-z]{3,4})\.rf\.[0-9a-z]{20,}\.\w+$", re.IGNORECASE)
_MANY_SHEETS = 3_000


def with_copies_marked(origins: Sequence[Origin]) -> Origins:
    """Give each origin of an image its `recording` and `alike`, unless all have them."""
    if all(origin.recording for origin in origins):
        return Origins(origins)
    pixels = [origin.facts and origin.facts.pixels for origin in origins]
    identical = join_groups([o.sha256 or None for o in origins], [one or None for one in pixels])
    first, second, is_copy = _links(origins, identical)
    names = [name and name[1] for name in (_ROBOFLOW.search(o.path) for o in origins)]
    # Roboflow keeps the name of an original, but two originals may have had one name.
    have_one_name = [names[a] and names[a] == names[b] for a, b in zip(first, second, strict=True)]
    is_copy |= np.array(have_one_name, bool)
    derived = sharing_groups([filter(None, (o.sha256, *o.sources)) for o in origins])
    recordings = join_groups(
        identical, derived, linked_groups(len(origins), first[is_copy], second[is_copy])
    )
    alike = join_groups(identical, derived, linked_groups(len(origins), first, second), names)
    return Origins(origins).changed(
        recording=_keys(origins, recordings), alike=_keys(origins, alike)
    )


def _links(origins: Sequence[Origin], identical: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the rows at both ends of each link, and whether it joins copies."""
    # In the order of the images' digests, so that a renaming changes nothing.
    order = np.argsort([origin.sha256 for origin in origins], kind="stable")
    distinct = order[np.sort(np.unique(identical[order], return_index=True)[1])]
    known = {row: facts for row in distinct.tolist() if (facts := origins[row].facts)}
    cache = ArrayCache("copies", __version__)
    name = fingerprint([(origins[row].sha256, facts.pixels) for row, facts in known.items()])
    if (links := cache.get(name)) is None:
        cache.put(name, links := _picture_links(list(known.values())))
    rows = np.array(list(known), int)
    return rows[links[:, 0]], rows[links[:, 1]], links[:, 2].astype(bool)


def _picture_links(sheets: Sequence[Facts]) -> np.ndarray:
    if len(sheets) > _MANY_SHEETS:
        logger.info("Looking for copies among %s pictures", f"{len(sheets):,}")
    return np.array([link[:3] for link in find_links(sheets)], int).reshape(-1, 3)


def _keys(origins: Sequence[Origin], numbers: np.ndarray) -> list[str]:
    """Name each set after its least digest, which means the same in any file."""
    least: dict[int, str] = {}
    for row, (origin, number) in enumerate(zip(origins, numbers.tolist(), strict=True)):
        # The letter stops a spreadsheet from taking a digest for a number.
        own = f"k{origin.sha256[:15]}" if origin.sha256 else f"row{row}"
        least[number] = min(own, least.get(number, own))
    return [least[number] for number in numbers.tolist()]


def distinct_rows(origins: Origins, labels: Sequence[str | None]) -> tuple[np.ndarray, Origins]:
    """Choose the best picture of each recording under each of its labels.

    Return those rows, and their origins, which list the files left out for them.
    """
    kept: dict[str, dict[str | None, int]] = {}
    merged: dict[int, Origin] = {}
    for row in sorted(
        range(len(origins)),
        key=lambda r: (labels[r] is None, len(origins[r].sources), _flaws(origins[r])),
    ):
        origin, twins = origins[row], kept.setdefault(origins[row].recording, {})
        twin = next(iter(twins.values()), None) if labels[row] is None else twins.get(labels[row])
        if twin is None:
            twins[labels[row]], merged[row] = row, origin
        else:
            merged[twin] = merged[twin].standing_for(origin)
    rows = sorted(merged)
    return np.array(rows, int), Origins(merged[row] for row in rows)


def _flaws(origin: Origin) -> tuple[int, ...]:
    """Order pictures from the best, as the original is likely to be."""
    facts = origin.facts
    if facts is None:
        return ()
    if facts.is_signal:
        return -facts.signal.leads, -min(facts.signal.rate_hz, RATE), facts.signal.resolution_nv
    return not facts.has_grid, facts.is_altered, -facts.file[0] * facts.file[1], -facts.uprightness


def all_origins(table: BareTable) -> Origins:
    """Return those of its rows, then those of any held-out rows."""
    return (
        table.origins if table.held_out is None else Origins(table.origins + table.held_out.origins)
    )


def files_left_out(table: BareTable) -> list[tuple[str, str]]:
    """Return the path of each copy that has no row, and that of its twin."""
    return [(copy.path, origin.path) for origin in all_origins(table) for copy in origin.left_out]


@dataclass(frozen=True)
class Copies:
    paths: list[str]
    labels: list[str | None]
    is_exact: bool

    @property
    def path_of_label(self) -> dict[str, str]:
        """The first file under each label. More than one is a conflict."""
        pairs = sorted(zip(self.labels, self.paths, strict=True), key=lambda p: p[1], reverse=True)
        return {label: path for label, path in pairs if label}

    @property
    def has_conflict(self) -> bool:
        return len(self.path_of_label) > 1


def sets_of_copies(origins: Sequence[Origin], labels: Sequence[str | None]) -> list[Copies]:
    """Return each recording that has several files, those under different labels first."""
    rows_by_recording = defaultdict(list)
    for row, origin in enumerate(origins):
        rows_by_recording[origin.recording].append(row)
    found = [
        Copies(
            [origins[row].path for row in rows],
            [labels[row] for row in rows],
            len({origins[row].sha256 for row in rows}) == 1,
        )
        for rows in rows_by_recording.values()
        if len(rows) > 1
    ]
    return sorted(found, key=lambda copies: not copies.has_conflict)
