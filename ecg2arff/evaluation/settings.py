"""What a sweep is asked to do."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..classes import ClassPlan
from ..errors import OptionError
from ..files import StrPath

MAX_TREES = 10_000
MAX_SIZES = 100
MAX_REPEATS = 1_000
NO_GROUPS = "none"


@dataclass(frozen=True)
class SweepSettings:
    """The options that decide a sweep's numbers. `groups` is a CSV file, or "none"."""

    trees: Sequence[int] = tuple(range(10, 101, 10))
    folds: int = 10
    repeats: int = 30
    engine: str = "sklearn"
    smote: bool = True
    neighbors: int = 3
    classes: ClassPlan = field(default_factory=ClassPlan)
    class_attribute: str | None = None
    groups: StrPath | None = None
    seed: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "trees", forest_sizes(self.trees))
        if self.folds < 2:
            raise OptionError(f"--folds must be at least 2, not {self.folds}")
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise OptionError(f"--repeats must be from 1 to {MAX_REPEATS:,}, not {self.repeats}")
        if self.neighbors < 1:
            raise OptionError(f"--neighbors must be at least 1, not {self.neighbors}")
        if not 0 <= self.seed < 2**31:
            raise OptionError(f"--seed must be from 0 to {2**31 - 1}, not {self.seed}")

    @property
    def runs(self) -> range:
        """The Experimenter's run numbers, each of which seeds its own shuffle."""
        return range(self.seed, self.seed + self.repeats)


def forest_sizes(trees: str | int | Iterable[int]) -> tuple[int, ...]:
    """Read 10..100 (in tens), 10..100:5 or 10,50, or take numbers as they are."""
    if isinstance(trees, str):
        trees = [size for piece in trees.split(",") for size in _span(piece)]
    sizes = sorted({trees} if isinstance(trees, int) else set(map(int, trees)))
    if not sizes or sizes[0] < 1 or sizes[-1] > MAX_TREES or len(sizes) > MAX_SIZES:
        raise OptionError(f"--trees takes up to {MAX_SIZES} sizes, each from 1 to {MAX_TREES:,}")
    return tuple(sizes)


def _span(text: str) -> list[int]:
    found = re.fullmatch(r"([0-9]{1,9})(?:\.\.([0-9]{1,9})(?::([0-9]{1,9}))?)?", text.strip())
    if found:
        first, last, step = int(found[1]), int(found[2] or found[1]), int(found[3] or 10)
        if first <= last and step:
            return [*range(first, last, step)[:MAX_SIZES], last]
    raise OptionError(f"cannot read --trees '{text}'; write 10..100, 10..100:5 or 10,50")
