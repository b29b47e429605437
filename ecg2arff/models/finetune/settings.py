"""How a net is trained. A paper's preset is one value of TuneSettings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...errors import OptionError, count
from ...evaluation.settings import PAPER_HOLDOUT, check_choice, check_step_options
from ...evaluation.splitters import Folds, HoldOut, Splitter

MAX_EPOCHS = 1_000
MAX_BATCH = 4_096

Span = tuple[float, float]
"""The least and the greatest size of a change, which goes either way."""


@dataclass(frozen=True)
class Augmentation:
    """Rotation and shear are in degrees; scale and shift in shares of the picture.

    With `copies_only`, real sheets stay as they are, and each copy that balances the classes gets
    one kind of change. Otherwise every picture gets all kinds.
    """

    rotation: Span = (0, 0)
    scale: Span = (0, 0)
    shift: Span = (0, 0)
    shear: Span = (0, 0)
    flips: bool = False
    copies_only: bool = False


@dataclass(frozen=True)
class TuneSettings:
    """`validation` is the share of each training part that decides when to stop.

    With `patience` 0, every epoch runs and the last one is kept.
    """

    tune: str = "full"
    optimizer: str = "adam"
    rate: float = 3e-4
    batch_size: int = 16
    epochs: int = 15
    patience: int = 4
    validation: float = 0.1
    dropout: float = 0.2
    balance: bool = True
    # No flips, and little else: an ECG upside down or stretched is another diagnosis.
    augmentation: Augmentation = Augmentation((0, 2), (0, 0.04), (0, 0.04))
    seed: int = 1

    def __post_init__(self) -> None:
        check_choice("tune", self.tune, "full", "head")
        check_choice("optimizer", self.optimizer, "adam", "sgd")
        check_step_options(self.seed, 0)
        for option, value, low, high in (
            ("rate", self.rate, 1e-9, 10),
            ("batch-size", self.batch_size, 1, MAX_BATCH),
            ("epochs", self.epochs, 1, MAX_EPOCHS),
            ("patience", self.patience, 0, MAX_EPOCHS),
            ("validation", self.validation, 0, 0.5),
            ("dropout", self.dropout, 0, 0.9),
        ):
            if math.isnan(value) or not low <= value <= high:
                raise OptionError(f"--{option} must be from {low:g} to {high:,}, not {value:g}")

    @property
    def is_full(self) -> bool:
        return self.tune == "full"

    def describe(self) -> str:
        optimizer = "Adam" if self.optimizer == "adam" else "SGD with momentum"
        stopping = f", patience {self.patience}" if self.patience and self.validation else ""
        return (
            f"{'all layers' if self.is_full else 'the last layer'}, {optimizer} at {self.rate:g}, "
            f"batches of {self.batch_size}, up to {self.epochs} epochs{stopping}"
        )


@dataclass(frozen=True)
class Preset:
    """`view` None is the default view."""

    settings: TuneSettings
    view: str | None = None
    preprocess: tuple[str, ...] = ()


PRESETS = {
    "biconet": Preset(
        TuneSettings(
            optimizer="sgd",
            rate=3e-4,
            batch_size=4,
            epochs=30,
            patience=0,
            dropout=0,
            balance=False,
            augmentation=Augmentation(
                scale=(0, 0.1), shift=(0, 30 / 224), shear=(0, 45), flips=True
            ),
        ),
        view="page",
    ),
    "cov-ecgnet": Preset(
        TuneSettings(
            rate=1e-3,
            batch_size=16,
            epochs=15,
            patience=8,
            dropout=0.2,
            augmentation=Augmentation((5, 10), (0.025, 0.1), (0.05, 0.2), copies_only=True),
        ),
        view="page",
        preprocess=("gamma", "zscore"),
    ),
}
_HEAD = TuneSettings("head", rate=1e-3, batch_size=64, epochs=100, patience=10)


def preset(name: str | None, changes: Mapping[str, Any]) -> Preset:
    """Return a paper's preset, or ours, with those of its settings in `changes` that are set."""
    if name is not None:
        check_choice("recipe", name, *PRESETS)
    start = (
        PRESETS[name]
        if name
        else Preset(_HEAD if changes.get("tune") == "head" else TuneSettings())
    )
    given = {key: changes[key] for key in vars(start.settings) if changes.get(key) is not None}
    return replace(start, settings=replace(start.settings, **given))


@dataclass(frozen=True)
class Testing:
    """Which sheets are kept from the net: each of `folds` in turn, or a `holdout` share.

    With folds, the model comes from one more fit on all sheets, unless only the `first_folds`
    are run: then it is the first fold's.
    """

    folds: int | None = None
    first_folds: int | None = None
    holdout: float | None = None

    def __post_init__(self) -> None:
        if self.folds is None and self.holdout is None:
            object.__setattr__(self, "holdout", PAPER_HOLDOUT)
        check_step_options(0, self.holdout)
        if self.folds is not None and (self.folds < 2 or self.holdout):
            raise OptionError("--folds must be at least 2, and does not go with --holdout")
        if self.first_folds is not None and not 1 <= self.first_folds <= (self.folds or 0):
            raise OptionError("--first-folds must be from 1 to the number of --folds")

    def splitter(self, seed: int) -> Splitter | None:
        if self.folds:
            return Folds(self.folds, 1, seed)
        return HoldOut(self.holdout, seed) if self.holdout else None

    def describe(self, rows: int) -> str:
        if not self.folds:
            return f"Hold-out, {count(rows, 'sheet')}" if rows else "Not scored"
        part = f"{self.first_folds} of " if self.first_folds not in (None, self.folds) else ""
        return f"Cross-validation, {part}{self.folds} folds, {count(rows, 'sheet')}"
