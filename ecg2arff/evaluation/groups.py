"""Rows that must not be split between training and test: copies, and the user's groups."""

from collections.abc import Hashable, Sequence

import numpy as np

from ..images.inkprint import copy_groups
from ..linking import linked_groups
from ..tables.named_groups import has_recorded_groups
from ..tables.overlap import row_keys
from ..tables.table import Table


def copy_keys(table: Table) -> list[bytes]:
    """Return keys that are equal for rows with equal features, whatever their class."""
    if has_recorded_groups(table):
        # Recorded before selection, after which different rows may look alike.
        return [origin.group.encode() for origin in table.origins or ()]
    return row_keys(table.X)


def near_copy_keys(table: Table) -> np.ndarray:
    """Return keys that are equal for sheets with the same ink."""
    return copy_groups([origin.inkprint for origin in table.origins or ()])


def join_groups(*keyings: Sequence[Hashable | None] | np.ndarray) -> np.ndarray:
    """Number the groups that form when rows with the same key, in any keying, are joined."""
    rows, firsts = [], []
    for keys in keyings:
        first_with: dict[Hashable, int] = {}
        for row, key in enumerate(keys):
            rows.append(row)
            firsts.append(row if key is None else first_with.setdefault(key, row))
    return linked_groups(len(keyings[0]), rows, firsts)


def rows_in_company(groups: np.ndarray) -> int:
    """Count the rows that share their group with another."""
    sizes = np.unique(groups, return_counts=True)[1]
    return int(sizes[sizes > 1].sum())
