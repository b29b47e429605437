"""What fine-tuning gave."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...evaluation.data_flow import DataFlow
from ...evaluation.headline import Headline, ScoredCandidates
from ...evaluation.no_trace import Shortcuts
from ...evaluation.results import Strictness, dataset_title
from ...evaluation.splitters import Split
from ...evaluation.statistics.calibration import Calibration
from ...evaluation.statistics.intervals import Intervals, intervals
from ...evaluation.statistics.metrics import Scores
from ...modelfiles.checkpoint import Checkpoint
from ...recipe import Recipe
from ...tables.table import Table
from .settings import TuneSettings


@dataclass
class Curves:
    """One value an epoch. `kept_epoch` counts from 1; without early stopping it is the last."""

    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    kept_epoch: int = 0


@dataclass(frozen=True, eq=False)
class Fit:
    """One trained net: its test rows' probabilities, its curves and its speed."""

    probabilities: np.ndarray
    curves: Curves
    seconds_an_image: float
    device: str


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """`fits` follow `splits`, whose test rows are scored. `model` is from the fit `final`."""

    sheets: Table
    flow: DataFlow
    settings: TuneSettings
    scored_by: str
    strictness: Strictness
    splits: Sequence[Split]
    fits: Sequence[Fit]
    final: Fit
    model: Checkpoint
    shortcuts: Shortcuts | None
    versions: dict[str, str]
    key: str

    def __repr__(self) -> str:
        return f"<Tuning of {self.recipe.net} on {self.title}>"

    @property
    def recipe(self) -> Recipe:
        return self.model.recipe

    @property
    def title(self) -> str:
        assert self.sheets.provenance
        return dataset_title(self.sheets.provenance.source, self.sheets.from_synthetic_sheets)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.sheets.classes

    @property
    def scoring(self) -> str:
        return f"{self.scored_by} ({self.strictness.label})"

    @cached_property
    def test_rows(self) -> np.ndarray:
        return np.concatenate([split.test for split in self.splits] or [np.empty(0, int)])

    @cached_property
    def scores(self) -> Scores | None:
        """All test rows together, as the one fold of a Scores. None if there are none."""
        if not self.splits:
            return None
        probabilities = np.concatenate([fit.probabilities for fit in self.fits])
        return Scores([self.sheets.y[self.test_rows]], [probabilities])

    @cached_property
    def figures(self) -> Intervals:
        assert self.scores, "only a net with test rows has figures"
        return intervals(self.scores, self.pooled_splits, self.sheets.origins.groups)

    @property
    def pooled_splits(self) -> list[Split]:
        """The one split that goes with `scores`."""
        return [replace(self.splits[0], test=self.test_rows)]

    @cached_property
    def calibration(self) -> Calibration | None:
        if not self.scores:
            return None
        return Calibration.of(self.scores, self.pooled_splits, self.sheets.origins.groups)

    @cached_property
    def figures_without_confounds(self) -> Headline | None:
        if not self.scores:
            return None
        candidates = ScoredCandidates(self.sheets.origins, self.pooled_splits, [self.scores])
        rest = candidates.without_confounds(self.shortcuts)
        return rest.headline() if rest else None

    @property
    def curves(self) -> dict[str, Curves]:
        """Each fit's, by name."""
        fits = {
            f"Fold {s.fold}" if s.fold else "Training part": f
            for s, f in zip(self.splits, self.fits, strict=True)
        }
        if self.final not in self.fits:
            fits["All sheets"] = self.final
        return {name: fit.curves for name, fit in fits.items()}

    def without_weights(self) -> "Tuning":
        """Return what reports need, in far less memory."""
        return replace(self, model=replace(self.model, weights={}))

    @property
    def seconds_an_image(self) -> float:
        return float(np.median([fit.seconds_an_image for fit in (*self.fits, self.final)]))
