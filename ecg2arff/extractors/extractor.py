"""What every extractor is: a stored recipe, named columns, and the rows that fill them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
from PIL import Image

from ..errors import WeightsError
from ..modelfiles.checkpoint import Checkpoint
from ..recipe import Recipe
from ..recordings.recording import Recording
from ..runtime.run import Hardware
from ..sheets.views import DEFAULT_VIEW, GAMMA, net_input

if TYPE_CHECKING:
    from .catalogue import NetOptions

POOL, DWT, CLASSES = LAYERS = ("pool", "dwt", "classes")
# On the usual sheet, each region is one lead or a quarter of the rhythm strip.
ROWS = COLUMNS = 4


class Columns(NamedTuple):
    names: list[str]
    X: np.ndarray

    @classmethod
    def side_by_side(cls, blocks: Sequence["Columns"]) -> "Columns":
        X = blocks[0].X if len(blocks) == 1 else np.hstack([block.X for block in blocks])
        return cls([name for block in blocks for name in block.names], X)


def numbered(block: str, width: int) -> list[str]:
    return [f"{block}_{index}" for index in range(width)]


def block_of(name: str) -> tuple[str, str]:
    """Return the net and the layer of a `numbered` column. Weka's Save keeps nothing but names."""
    return (found[1], found[2]) if (found := re.fullmatch(r"(.+)_([^_]+)_\d+", name)) else ("", "")


class Loaded(ABC):
    """An extractor that is ready for batches."""

    batch_size = 8  # on a CPU larger ones gain nothing, and cost VGG16 50 MB an image

    @abstractmethod
    def rows(self, batch: np.ndarray) -> np.ndarray:
        """Return a row for each prepared input, whatever else is in the batch."""

    def start(self, batch: np.ndarray) -> Callable[[], np.ndarray]:
        """Return what waits for the rows. Meanwhile, a GPU can be handed its next batch."""
        return partial(self.rows, batch)

    def with_each_region_evened(self, prepared: np.ndarray) -> np.ndarray:
        """Return the input's row, and if it can one more with each region evened out."""
        return self.rows(prepared[None])


@dataclass(frozen=True, eq=False)
class Extractor(ABC):
    """Its `sources` read recordings, and it makes its `columns` from their rows."""

    CLASSIFIER: ClassVar[str] = "rf"  # the one that suits its columns

    recipe: Recipe

    @classmethod
    @abstractmethod
    def named(cls, name: str, options: "NetOptions") -> Self:
        """Return what `--net name` stands for. The same call makes a stored recipe run again."""

    @property
    @abstractmethod
    def sources(self) -> "list[Direct]": ...

    @abstractmethod
    def columns(self, rows: Mapping[Recipe, np.ndarray]) -> Columns:
        """`rows` has those of each source, by its recipe."""

    def as_stored(self, recipe: Recipe) -> "Extractor":
        """Return the version of it that an earlier release may have stored as this recipe."""
        return self

    @property
    def learned(self) -> list[Checkpoint]:
        """The fine-tuned nets whose knowledge of labels is in the columns."""
        return []


@dataclass(frozen=True, eq=False)
class Direct(Extractor, Loaded):
    """Reads recordings itself: each is prepared on some thread, and `rows` takes a batch of them.

    Inputs and rows are cached by recipe, so VERSION must rise whenever either would change.
    """

    VERSION: ClassVar[int] = 1
    SIZE: ClassVar[tuple[int, int]] = (224, 224)  # height and width
    USES_DEVICE: ClassVar[bool] = False
    READS_SIGNAL: ClassVar[bool] = False

    @classmethod
    def named(cls, name: str, options: "NetOptions") -> Self:
        layer = options.layers([POOL], [POOL], name)
        view, weights = options.view or DEFAULT_VIEW, f"{name}.v{cls.VERSION}"
        return cls(Recipe(view, name, weights, layer, *cls.SIZE, options.steps or ()))

    def prepare(self, recording: Recording) -> np.ndarray:
        """By default, the recipe's view at the recipe's size, as grey bytes."""
        recipe = self.recipe
        view, gamma = recording.picture().view(recipe.view), GAMMA in recipe.preprocess
        return np.asarray(net_input(view, recipe.height, recipe.width, gamma))

    def preview(self, prepared: np.ndarray, reopened: Callable[[], Recording]) -> Image.Image:
        """Show people what it was given."""
        return Image.fromarray(prepared)

    @property
    def input_key(self) -> str:
        """Equal for extractors that prepare alike."""
        return self.recipe.key

    def names(self, width: int) -> list[str]:
        return numbered(f"{self.recipe.net}_{self.recipe.layer}", width)

    def region_shares(self) -> Mapping[str, np.ndarray]:
        """For each column that measures a known part of the sheet, its share in each region."""
        return {}

    @property
    def sources(self) -> "list[Direct]":
        return [self]

    def columns(self, rows: Mapping[Recipe, np.ndarray]) -> Columns:
        return Columns(self.names(rows[self.recipe].shape[1]), rows[self.recipe])

    # The rest is for those that load weights onto a device.

    def check(self) -> None:
        """Raise if it could not be loaded."""

    def loaded(self, hardware: Hardware) -> Loaded:
        return self

    def using_cores(self, jobs: int | None) -> AbstractContextManager[None]:
        return nullcontext()


def distinct_sources(extractors: Iterable[Extractor]) -> list[Direct]:
    return list({one.recipe: one for each in extractors for one in each.sources}.values())


def check_weights(extractors: Iterable[Extractor]) -> None:
    """Load each once, so that all missing weights are named before any long work."""
    missing: dict[str, str] = {}
    for source in distinct_sources(extractors):
        try:
            source.check()
        except WeightsError as error:
            missing |= error.missing
    if missing:
        raise WeightsError(missing)
