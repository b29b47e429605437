"""A seeded sample of each class."""

from collections import Counter
from collections.abc import Sequence

from ..errors import OptionError
from ..files import fingerprint


def sample(paths: Sequence[str], labels: Sequence[str | None], size: int, seed: int) -> list[bool]:
    """Mark up to `size` images a class, chosen by file name so that folder names do not matter."""
    if size < 1:
        raise OptionError(f"--per-class must be at least 1, not {size}")
    lots = [fingerprint(seed, path.rpartition("/")[2]) for path in paths]
    taken: Counter[str | None] = Counter()
    chosen = [False] * len(paths)
    for index in sorted(range(len(paths)), key=lots.__getitem__):
        taken[labels[index]] += 1
        chosen[index] = taken[labels[index]] <= size
    return chosen
