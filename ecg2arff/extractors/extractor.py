"""What every extractor is: a stored recipe, declared columns, and the rows that fill them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
from PIL import Image

from ..errors import OptionError, WeightsError
from ..modelfiles.checkpoint import Checkpoint
from ..recipe import SIGNAL, Recipe
from ..recordings.reading import Reading
from ..recordings.recording import Recording
from ..runtime.run import Hardware
from ..sheets.views import DEFAULT_VIEW, GAMMA, PREPROCESSING, TRACE, net_input
from ..signals.signal import Signal
from ..signals.stated import Stated
from ..signals.verdict import Verdict
from .columns import Column, Features, Measurements, numbered
from .options import POOL, NetOptions

if TYPE_CHECKING:
    from ..sheets.sheet import Sheet

# On the usual sheet, each region is one lead or a quarter of the rhythm strip.
REGION_ROWS = REGION_COLUMNS = 4

Cite = Callable[[str], str]
"""Returns the mark of the reference for a subject, such as ' [3]'."""


class Input(NamedTuple):
    """What an extractor takes from a recording. Only a reading of the signal has a `verdict`."""

    values: np.ndarray
    verdict: Verdict | None = None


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
    """Its `sources` read recordings, and it makes its `features` from their rows."""

    recipe: Recipe

    @property
    @abstractmethod
    def sources(self) -> "list[SingleExtractor]": ...

    @abstractmethod
    def features(self, rows: Mapping[Recipe, np.ndarray]) -> Features:
        """`rows` has those of each source, by its recipe."""

    def as_stored(self, recipe: Recipe) -> "Extractor":
        """Return the version of it that an earlier release may have stored as this recipe."""
        return self

    @property
    def learned(self) -> list[Checkpoint]:
        """The fine-tuned nets whose knowledge of labels is in the columns."""
        return []


@dataclass(frozen=True, eq=False)
class SingleExtractor(Extractor, Loaded):
    """Reads recordings itself: each gives an `input`, and `rows` takes a batch of those.

    VERSION is in the recipe, and rises when the columns come to mean something else. REVISION only
    keys the cache, and rises when the same things are measured better: stored models then gain.
    """

    METHODS: ClassVar[str]  # its sentence for a paper's methods
    LEARNT_FROM: ClassVar[str] = ""  # the data behind any weights that it ships with
    CLASSIFIER: ClassVar[str] = "rf"  # the one that suits its columns
    STEPS: ClassVar[tuple[str, ...]] = ()  # what it takes from --preprocess
    VERSION: ClassVar[int] = 1
    REVISION: ClassVar[int] = 1
    USES_DEVICE: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def named(cls, name: str, options: NetOptions) -> Self:
        """Return what `--net name` stands for. The same call makes a stored recipe run again."""

    @classmethod
    def declared(cls) -> Sequence[Column]:
        """Return every column of its own that a file may hold. Numbered ones need no entry."""
        return ()

    @classmethod
    def methods(cls, recipe: Recipe, cite: Cite) -> Iterator[str]:
        yield cls.METHODS
        if cls.LEARNT_FROM:
            yield f"The weights used for this had been learned from {cls.LEARNT_FROM}."

    @abstractmethod
    def input(self, recording: Recording) -> Input: ...

    @abstractmethod
    def preview(self, values: np.ndarray, reopened: Callable[[], Recording]) -> Image.Image:
        """Show people what it was given."""

    @property
    def input_key(self) -> str:
        """Equal for extractors whose inputs are."""
        return self.recipe.key

    def names(self, width: int) -> list[str]:
        declared = [column.name for column in self.declared()]
        return declared or numbered(f"{self.recipe.net}_{self.recipe.layer}", width)

    def region_shares(self) -> Mapping[str, np.ndarray]:
        """For each column that measures a known part of the sheet, its share in each region."""
        return {}

    @property
    def sources(self) -> "list[SingleExtractor]":
        return [self]

    def features(self, rows: Mapping[Recipe, np.ndarray]) -> Features:
        return Features(self.names(rows[self.recipe].shape[1]), rows[self.recipe])

    # The rest is for those that load weights onto a device.

    def check(self) -> None:
        """Raise if it could not be loaded."""

    def loaded(self, hardware: Hardware) -> Loaded:
        return self

    def using_cores(self, jobs: int | None) -> AbstractContextManager[None]:
        return nullcontext()


class PictureExtractor(SingleExtractor):
    """Is shown a sheet. A signal file is drawn as one."""

    SIZE: ClassVar[tuple[int, int]] = (224, 224)  # height and width
    STEPS = PREPROCESSING

    @classmethod
    def named(cls, name: str, options: NetOptions) -> Self:
        layer = options.layers([POOL], [POOL], name)
        view, weights = options.view or DEFAULT_VIEW, f"{name}.v{cls.VERSION}"
        return cls(Recipe(view, name, weights, layer, *cls.SIZE, options.steps_among(cls.STEPS)))

    def prepare(self, sheet: "Sheet") -> np.ndarray:
        """By default, the recipe's view at the recipe's size, as grey bytes."""
        recipe = self.recipe
        view, gamma = sheet.view(recipe.view), GAMMA in recipe.preprocess
        return np.asarray(net_input(view, recipe.height, recipe.width, gamma))

    def input(self, recording: Recording) -> Input:
        return Input(self.prepare(recording.picture()))

    def preview(self, values: np.ndarray, reopened: Callable[[], Recording]) -> Image.Image:
        return Image.fromarray(values)


class SignalExtractor(SingleExtractor):
    """Is given the trusted leads of a signal. A sheet is digitised for it.

    Its input is already its row, since signals would fill the cache a hundred times as fast.
    """

    COLUMNS: ClassVar[Sequence[Column]]

    @classmethod
    def named(cls, name: str, options: NetOptions) -> Self:
        if options.view not in (None, TRACE):
            raise OptionError(f"--net {name} reads the signal; leave out --view")
        layer, steps = options.layers([POOL], [POOL], name), options.steps_among(cls.STEPS)
        stated = options.stated().record()
        return cls(
            Recipe(SIGNAL, name, f"{name}.v{cls.VERSION}", layer, 0, 0, steps, stated=stated)
        )

    @classmethod
    def declared(cls) -> Sequence[Column]:
        return cls.COLUMNS

    @abstractmethod
    def measure(self, signal: Signal) -> Measurements: ...

    @property
    def stated(self) -> Stated:
        return Stated(**self.recipe.stated)

    def names(self, width: int = 0) -> list[str]:
        return [column.name for column in self.COLUMNS]

    def input(self, recording: Recording) -> Input:
        return self.input_of(recording.reading(self.stated))

    def input_of(self, reading: Reading) -> Input:
        values, remarks = self.measure(reading.signal)
        # Four digits are more than is known, and a tree's thresholds then read well.
        row = np.array([f"{values.get(name, np.nan):.4g}" for name in self.names()], np.float32)
        return Input(row, reading.verdict.and_also(Verdict(remarks=remarks)))

    def rows(self, batch: np.ndarray) -> np.ndarray:
        return batch

    def preview(self, values: np.ndarray, reopened: Callable[[], Recording]) -> Image.Image:
        return self.drawn(reopened().reading(self.stated).signal)

    def drawn(self, signal: Signal) -> Image.Image:
        """By default, its preview is the signal as a sheet."""
        from ..signals.drawing import draw_what_is_known

        return draw_what_is_known(signal)


def distinct_sources(extractors: Iterable[Extractor]) -> list[SingleExtractor]:
    return list({one.recipe.key: one for each in extractors for one in each.sources}.values())


def stated_by(extractors: Iterable[Extractor]) -> set[Stated]:
    """Return each way in which they have sheets digitised."""
    return {one.stated for one in distinct_sources(extractors) if isinstance(one, SignalExtractor)}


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
