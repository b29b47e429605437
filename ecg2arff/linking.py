"""Groups that form when things are linked in pairs."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike


def linked_groups(size: int, firsts: ArrayLike, seconds: ArrayLike) -> np.ndarray:
    """Number `size` things so that any chain of links gives one number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(np.size(firsts)), (firsts, seconds)), shape=(size, size))
    return connected_components(links, directed=False)[1]


def join_groups(*keyings: Sequence[Hashable | None] | np.ndarray) -> np.ndarray:
    """Number the groups that form when rows with the same key, in any keying, are joined."""
    rows, firsts = [], []
    for keys in keyings:
        first_with: dict[Hashable, int] = {}
        for row, key in enumerate(keys):
            rows.append(row)
            firsts.append(row if key is None else first_with.setdefault(key, row))
    return linked_groups(len(keyings[0]), rows, firsts)


def sharing_groups(keys: Sequence[Iterable[Hashable]]) -> np.ndarray:
    """Number the rows so that those with any of their keys in common are equal."""
    first_with: dict[Hashable, int] = {}
    pairs = [(row, first_with.setdefault(key, row)) for row, own in enumerate(keys) for key in own]
    return linked_groups(len(keys), *np.array(pairs, int).reshape(-1, 2).T)


def rows_in_company(groups: np.ndarray) -> int:
    """Count the rows that share their group with another."""
    sizes = np.unique(groups, return_counts=True)[1]
    return int(sizes[sizes > 1].sum())
