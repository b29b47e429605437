"""Sheets that show one recording."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ..evaluation.groups import join_groups
from ..images.inkprint import copy_groups, likeness
from ..tables.table import Origin


@dataclass(frozen=True)
class Copies:
    """`likeness` is that of the first sheet's inkprint to the least like of the others."""

    paths: list[str]
    labels: list[str | None]
    is_exact: bool
    likeness: float

    @property
    def has_conflict(self) -> bool:
        return len(set(filter(None, self.labels))) > 1


def find_copies(origins: Sequence[Origin], labels: Sequence[str | None]) -> list[Copies]:
    """Return each set of identical files or equal ink, those under different labels first."""
    groups = join_groups([o.sha256 for o in origins], copy_groups([o.inkprint for o in origins]))
    rows_by_group = defaultdict(list)
    for row, group in enumerate(groups):
        rows_by_group[group].append(row)
    found = []
    for rows in rows_by_group.values():
        first, *others = (origins[row] for row in rows)
        differing = [other for other in others if other.sha256 != first.sha256]
        least = min((likeness(first.inkprint, other.inkprint) for other in differing), default=1.0)
        if others:
            paths = [origins[row].path for row in rows]
            found.append(Copies(paths, [labels[row] for row in rows], not differing, least))
    return sorted(found, key=lambda copies: not copies.has_conflict)
