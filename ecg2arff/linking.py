"""Groups that form when things are linked in pairs."""

import numpy as np
from numpy.typing import ArrayLike


def linked_groups(size: int, firsts: ArrayLike, seconds: ArrayLike) -> np.ndarray:
    """Number `size` things so that any chain of links gives one number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(np.size(firsts)), (firsts, seconds)), shape=(size, size))
    return connected_components(links, directed=False)[1]
